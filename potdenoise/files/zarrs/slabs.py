"""Reading a region of all the pages that share chunks at once, so as to decode those once."""

import math
from typing import Any

from potdenoise.arrays import Array, Region
from potdenoise.image.axes import Axes
from potdenoise.image.image import (
    SMALL_PAGE_BYTES,
)
from potdenoise.image.tiles import corners, relative, sides, whole

CACHE_BYTES = 2**29


class Slabs:
    def __init__(self) -> None:
        self._group: object = None
        self._recent: dict[object, Array] = {}

    def read(self, array: Any, axes: Axes, index: tuple[int, ...], region: Region) -> Array:
        depths = [array.chunks[axis] for axis in axes.stack_axes]
        height, width, samples = axes.page_shape
        pixel_bytes = math.prod(depths) * samples * array.dtype.itemsize
        small = height * width * pixel_bytes <= SMALL_PAGE_BYTES
        outer = whole(axes.page_shape) if small else region
        size = math.prod(sides(outer)) * pixel_bytes
        if not small and (math.prod(depths) == 1 or size > CACHE_BYTES):
            box = axes.box([slice(at, at + 1) for at in index], region)
            return axes.arranged(array[box])[(0,) * len(index)]

        pages = [_chunk_around(at, depth) for at, depth in zip(index, depths, strict=True)]
        if self._group != (id(array), pages):
            self._group, self._recent = (id(array), pages), {}
        if (key := corners(outer)) not in self._recent:
            while sum(slab.nbytes for slab in self._recent.values()) + size > CACHE_BYTES:
                del self._recent[next(iter(self._recent))]
            self._recent[key] = axes.arranged(array[axes.box(pages, outer)])
        within = (at % depth for at, depth in zip(index, depths, strict=True))
        return self._recent[key][(*within, *relative(region, outer))]


def _chunk_around(index: int, depth: int) -> slice:
    return slice(index // depth * depth, (index // depth + 1) * depth)
