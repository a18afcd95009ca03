"""The noise model, its estimation and its simulation."""
