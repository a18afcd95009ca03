"""Dividing a picture into tiles, as plain coordinates."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from potdenoise.arrays import Region

# Below this share of a filter's grain, another thread costs more than it saves.
SMALLEST_SHARE = 1 / 64
# Pixels in a tile whose NumPy temporaries stay in the cache.
CACHED_GRAIN = 2**16
# Filters pad a tile to whole windows and vectors, so a thinner one costs as much as this.
THINNEST_SIDE = 128


def whole(shape: tuple[int, ...]) -> Region:
    return slice(0, shape[0]), slice(0, shape[1])


def sides(region: tuple[slice, ...]) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in region)


def corners(region: tuple[slice, ...]) -> tuple[tuple[int, int], ...]:
    """`region` in a form that can key a dictionary."""
    return tuple((side.start, side.stop) for side in region)


def split(region: Region, grain: int, threads: int = 1) -> list[Region]:
    """Nearly square tiles of at most about `grain` pixels, in a number that threads can share."""
    height, width = sides(region)
    thinnest = min(THINNEST_SIDE, math.isqrt(grain))
    padded = max(height, min(width, thinnest)) * max(width, min(height, thinnest))
    busy = max(1, min(threads, int(padded / (grain * SMALLEST_SHARE))))
    count = busy * math.ceil(padded / (grain * busy))
    # Margins are paid along every cut, so take the grid with the shortest cuts.
    grids = [
        grid
        for total in range(count, count + count // 4 + 1, busy)
        for few in range(1, math.isqrt(total) + 1)
        if total % few == 0
        for grid in ((few, total // few), (total // few, few))
    ]
    down, across = min(grids, key=lambda grid: grid[0] * width + grid[1] * height)
    return [(rows, cols) for rows in _cut(region[0], down) for cols in _cut(region[1], across)]


def with_margin(region: Region, shape: tuple[int, ...], reach: int, period: int) -> Region:
    """`region` grown by `reach` to multiples of `period`, as far as a picture of `shape` goes."""
    rows, columns = (
        slice(
            max(0, (side.start - reach) // period * period),
            min(extent, math.ceil((side.stop + reach) / period) * period),
        )
        for side, extent in zip(region, shape, strict=False)
    )
    return rows, columns


def parse_region(text: str) -> Region:
    if not (found := re.fullmatch(r"(\d+),(\d+),0*([1-9]\d*),0*([1-9]\d*)", text.replace(" ", ""))):
        raise ValueError(
            f"--region must be X,Y,W,H in pixels, such as 100,100,400,300, not {text}."
        )
    left, top, width, height = map(int, found.groups())
    return slice(top, top + height), slice(left, left + width)


def scaled_region(region: Region, factor: int) -> Region:
    rows, columns = (slice(factor * side.start, factor * side.stop) for side in region)
    return rows, columns


def hull(regions: Sequence[Region]) -> Region:
    rows, columns = (
        slice(min(side.start for side in along), max(side.stop for side in along))
        for along in zip(*regions, strict=True)
    )
    return rows, columns


def overlap(region: Region, other: Region) -> Region:
    rows, columns = (
        slice(max(one.start, two.start), min(one.stop, two.stop))
        for one, two in zip(region, other, strict=True)
    )
    return rows, columns


def relative(region: Region, outer: Region) -> Region:
    """`region` in the coordinates of `outer`."""
    rows, columns = (
        slice(side.start - origin.start, side.stop - origin.start)
        for side, origin in zip(region, outer, strict=True)
    )
    return rows, columns


def _cut(side: slice, count: int) -> list[slice]:
    length = side.stop - side.start
    edges = sorted({side.start + length * index // count for index in range(count + 1)})
    return [slice(start, stop) for start, stop in pairwise(edges)]
