"""Denoising across the bands of a cube: fit, whiten, denoise the component images, map back."""

from potdenoise.pipeline.bands.denoise import DenoisedCube, denoise_bands, denoise_cube

__all__ = ["DenoisedCube", "denoise_bands", "denoise_cube"]
