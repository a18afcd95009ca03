"""Pixels that are fetched or computed a region at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.image.tiles import relative


@dataclass(frozen=True)
class LazyPixels:
    """Stands in for an array that is only ever indexed by a region."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Region], Array]

    def __getitem__(self, region: Region) -> Array:
        return self.read(region)


def placed(block: Array, region: Region, shape: tuple[int, ...]) -> LazyPixels:
    """A picture of `shape` of which only `block`, at `region`, is at hand."""
    return LazyPixels(
        (*shape[:2], *block.shape[2:]), block.dtype, lambda part: block[relative(part, region)]
    )
