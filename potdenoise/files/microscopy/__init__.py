"""The formats of microscopes and scanners, each through its own library."""
