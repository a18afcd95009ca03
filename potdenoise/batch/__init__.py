"""Denoising files: which, where to, and how many at once."""
