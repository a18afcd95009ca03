"""The benchmark protocol and its reports."""
