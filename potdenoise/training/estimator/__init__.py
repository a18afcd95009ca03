"""Fitting the noise estimator."""
