"""Fitting a cascade to the denoising error."""
