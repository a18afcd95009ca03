"""Integers of 24 bits, whose byte order no header tells.

GraphicsMagick stores them in the file's order, and GDAL in the opposite one.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PREDICTOR, TIFF

from potdenoise.arrays import Array
from potdenoise.image.image import Page

SAMPLED_SEGMENTS = 8


def has_triples(directory: Any) -> bool:
    plain = directory.predictor == PREDICTOR.NONE
    return directory.bitspersample == 24 and directory.dtype.kind == "u" and plain


@lru_cache(16)  # asked for each strip or tile
def is_low_byte_first(path: Path, directory: Any) -> bool:
    """From one pixel to the next, the lower of two bytes changes by more."""
    if directory.is_reduced and has_triples(first := directory.parent.pages.first):
        directory = first  # a small level may have too few pixels to tell
    spans = zip(directory.dataoffsets, directory.databytecounts, strict=True)
    stored = [(start, length) for start, length in spans if start and length]
    steps, sizes = np.zeros((2, 3))
    for start, length in stored[:: max(1, len(stored) // SAMPLED_SEGMENTS)]:
        triples = _triples(directory, np.fromfile(path, np.uint8, length, offset=start).tobytes())
        steps += np.abs(np.diff(triples, axis=1).view(np.int8), dtype=np.int16).sum(axis=(0, 1, 2))
        sizes += triples.sum(axis=(0, 1, 2))
    changing = steps[steps > 0]
    if len(changing) > 1:
        return bool(changing[0] > changing[-1])
    return bool((steps[0], sizes[0]) > (steps[2], sizes[2]))


def unpacked(path: Path, directory: Any, data: bytes) -> Array:
    """(height, width, joint samples) of a strip or tile."""
    weights = np.array([2**16, 2**8, 1], np.uint32)
    return _triples(directory, data) @ (
        weights[::-1] if is_low_byte_first(path, directory) else weights
    )


def in_own_order(page: Page, path: Path, directory: Any) -> Page:
    """For a writer that packs the high byte first, so that the file's own program reads it."""
    reverse = is_low_byte_first(path, directory)
    return page.mapped(lambda pixels: pixels.byteswap() >> 8) if reverse else page


def _triples(directory: Any, data: bytes) -> Array:
    row = (directory.tilewidth or directory.imagewidth, directory.shaped[-1], 3)
    stored = np.frombuffer(TIFF.DECOMPRESSORS[directory.compression](data), np.uint8)
    return stored[: len(stored) - len(stored) % np.prod(row)].reshape(-1, *row)
