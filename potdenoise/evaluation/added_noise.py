"""The white noise of the benchmark protocol."""

from dataclasses import replace

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.holes import keep_holes
from potdenoise.image.image import Image, Page
from potdenoise.image.pixels import as_stored
from potdenoise.image.samples import straightened


def add_noise(clean: Array, sigma: float, seed: int | np.random.RandomState = 0) -> Array:
    """Float64, neither rounded nor clipped, from a generator that starts anew for each seed."""
    generator = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    noisy = generator.normal(0, sigma, clean.shape)
    return np.add(noisy, clean, out=noisy)


def noisy_image(clean: Image, sigma: float, seed: int, clip: bool) -> Image:
    """Its pages draw from one generator, or neighbouring frames would all have the same noise."""
    generator = np.random.RandomState(seed)
    pages = [_noisy_page(straightened(page), sigma, generator, clip) for page in clean.main_pages]
    return replace(clean, pages=pages)


def _noisy_page(page: Page, sigma: float, generator: np.random.RandomState, clip: bool) -> Page:
    clean = page.load()
    if page.alpha is None:
        noisy = add_noise(clean, sigma, generator)
    else:
        noisy = clean.astype(np.float64)
        noisy[..., page.bands] = add_noise(clean[..., page.bands], sigma, generator)
    if clip:
        noisy = as_stored(noisy.clip(max=page.maximum) if page.maximum else noisy, page.dtype)
    else:
        # Floats have no range of their own, and inks and Lab mean nothing without one.
        ranged = page.colour in ("CMYK", "Lab") and page.dtype.kind != "f"
        page = replace(page, dtype=noisy.dtype, maximum=int(page.white) if ranged else None)
    if page.nodata is not None:
        keep_holes(noisy, clean, page.nodata)
    return page.holding(noisy)
