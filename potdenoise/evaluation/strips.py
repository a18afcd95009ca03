"""Whole rows of a picture, which unlike tiles lie together in memory."""

import math

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.image.pixels import as_stored
from potdenoise.image.tiles import CACHED_GRAIN
from potdenoise.threads import for_each

# For work as light as a copy or a sum, fewer would take less time than starting a thread.
SAMPLES_FOR_A_THREAD = 2**21


def strips(shape: tuple[int, ...], size: int) -> list[Region]:
    """As nearly alike as can be, each with up to about `size` of the values in `shape`."""
    step = math.ceil(shape[0] / math.ceil(math.prod(shape) / size))
    tops = range(0, shape[0], step)
    return [(slice(top, min(top + step, shape[0])), slice(0, shape[1])) for top in tops]


def saved(picture: Array, dtype: np.dtype, threads: int | None) -> Array:
    """A copy that is rounded and clipped, as a file of `dtype` would hold it."""
    result = np.empty(picture.shape, dtype)

    def fill(share: Region) -> None:
        for strip in strips(result[share].shape, CACHED_GRAIN):
            result[share][strip] = as_stored(picture[share][strip], dtype)

    for_each(fill, strips(picture.shape, SAMPLES_FOR_A_THREAD), threads)
    return result
