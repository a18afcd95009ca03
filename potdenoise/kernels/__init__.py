"""Numba's options and cache, and products in vector registers."""
