"""The white noise of the benchmark protocol."""

from dataclasses import replace

import numpy as np
from numpy.random import RandomState

from potdenoise.arrays import Array
from potdenoise.evaluation.strips import saved, strips
from potdenoise.image.holes import keep_holes
from potdenoise.image.image import Image, Page
from potdenoise.image.samples import straightened
from potdenoise.image.tiles import CACHED_GRAIN


def add_noise(clean: Array, sigma: float, seed: int = 0) -> Array:
    """Float64, neither rounded nor clipped, from a stream that starts anew for each seed."""
    noisy = clean.astype(np.float64)
    _add(noisy, slice(None), sigma, RandomState(seed))
    return noisy


def noisy_image(clean: Image, sigma: float, seed: int, clip: bool, threads: int | None) -> Image:
    """Its pages draw from one stream, or neighbouring frames would all have the same noise."""
    stream = RandomState(seed)

    def noisy_page(page: Page) -> Page:
        pixels = page.load()
        noisy = saved(pixels, np.dtype(np.float64), threads)
        _add(noisy, slice(None) if page.alpha is None else page.bands, sigma, stream)
        if clip:
            noisy = saved(noisy.clip(max=page.maximum or np.inf, out=noisy), page.dtype, threads)
        else:
            # Floats have no range of their own, and inks and Lab mean nothing without one.
            ranged = page.colour in ("CMYK", "Lab") and page.dtype.kind != "f"
            page = replace(page, dtype=noisy.dtype, maximum=int(page.white) if ranged else None)
        if page.nodata is not None:
            keep_holes(noisy, pixels, page.nodata)
        return page.holding(noisy)

    return replace(clean, pages=[noisy_page(straightened(page)) for page in clean.main_pages])


def _add(pixels: Array, bands: slice | list[int], sigma: float, stream: RandomState) -> None:
    for strip in strips(pixels.shape, CACHED_GRAIN):
        values = pixels[strip][..., bands]
        values += stream.normal(0, sigma, values.shape)
        pixels[strip][..., bands] = values  # a list of bands gave a copy
