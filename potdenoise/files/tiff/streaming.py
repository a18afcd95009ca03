"""Passing a page that may not fit in memory to the TIFF writer."""

import math
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.files.pyramids import boxes, shrink
from potdenoise.image.image import Page
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.tiles import sides

BAND_BYTES = 2**28
BLOCK_SAMPLES = 2**24
LEVEL_BLOCK = 1024


def tiles(page: Page, tile: tuple[int, int], separate: bool, scratch: Path) -> Iterator[Array]:
    """The page's tiles in TIFF's order: by rows, and a sample at a time if they are `separate`."""
    parts = [slice(at, at + 1) for at in range(page.shape[2])] if separate else [slice(None)]
    pixels = _spooled(page.open(), scratch) if separate else page.open()
    for samples in parts:
        for band in _bands(pixels, tile[0]):
            yield from (band[box][..., samples].copy() for box in boxes(band.shape, tile))
            del band


def with_rebuilt_levels(pages: list[Page], levels: Sequence[bool], scratch: Path) -> Iterator[Page]:
    """`pages`, with those that are `levels` made anew from the denoised page above them."""
    upper: Any = None
    # Masks and thumbnails may lie between the levels.
    chain = [number for number, page in enumerate(pages) if levels[number] or not page.preview]
    needed = {number for number, below in pairwise(chain) if levels[below]}
    for number, page in enumerate(pages):
        if not page.preview:
            upper = None
        if levels[number] and upper is not None and _lies_above(upper, page):
            lower = LazyPixels(page.shape, page.dtype, partial(_shrink_in_parts, upper, page))
            page = _holding(page, lower)
        if number in needed and page.denoised:
            upper = _spooled(page.open(), scratch)
            page = _holding(page, upper)
        yield page


def _lies_above(upper: Sliceable, page: Page) -> bool:
    return upper.shape[1] > page.shape[1] and upper.shape[2] == page.shape[2]


def _holding(page: Page, pixels: Sliceable) -> Page:
    return replace(page, open=lambda: pixels, denoised=True)


def _spooled(pixels: Sliceable, folder: Path) -> LazyPixels:
    """`pixels` computed once into a nameless file, which goes when the window does."""
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    for band in _bands(pixels, 1):
        file.write(band.data)
        del band
    file.flush()
    shape, dtype = pixels.shape, pixels.dtype
    # Mapped anew for each read, so that what was read does not stay in memory.
    window = LazyPixels(
        shape, dtype, lambda at: np.array(np.memmap(file, dtype, "r", shape=shape)[at])
    )
    weakref.finalize(window, file.close)
    return window


def _bands(pixels: Sliceable, unit: int) -> Iterator[Array]:
    """Bands of whole rows, a multiple of `unit` tall, each gathered from blocks."""
    height, width, samples = pixels.shape
    fitting = min(
        BAND_BYTES // (width * samples * pixels.dtype.itemsize), math.isqrt(BLOCK_SAMPLES)
    )
    tall = max(1, fitting // unit) * unit
    wide = max(1, BLOCK_SAMPLES // (min(tall, height) * samples))
    for (rows,) in boxes([height], [tall]):
        band = np.empty((rows.stop - rows.start, width, samples), pixels.dtype)
        for (columns,) in boxes([width], [wide]):
            band[:, columns] = pixels[rows, columns]
        yield band
        del band


def _shrink_in_parts(upper: Sliceable, level: Page, region: Region) -> Array:
    shape, alpha = level.shape, None if level.premultiplied else level.alpha
    result = np.empty((*sides(region), shape[2]), upper.dtype)
    side = max(1, 2 * LEVEL_BLOCK * shape[1] // upper.shape[1])
    for part in boxes(sides(region), (side, side)):
        box = tuple(
            slice(outer.start + inner.start, outer.start + inner.stop)
            for outer, inner in zip(region, part, strict=True)
        )
        result[part] = shrink(upper, shape, box, level.nodata, alpha)
    return result
