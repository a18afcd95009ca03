"""Denoising across the bands of a cube: fit, whiten, denoise the component images, map back."""
