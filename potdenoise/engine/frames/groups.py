"""How a stack divides into groups of frames, and its frames into cells.

Motion is found over a whole cell, so the result depends on the cells. They follow from the stack's
shape alone, and no division into chunks or among threads changes them.
"""

import math
from itertools import pairwise

from potdenoise.arrays import Region
from potdenoise.noise.colour import GROUP

HOP = GROUP // 2  # from one group to the next
LARGEST_CELL, CELL_PERIOD = 1280, 64


def groups_over(frames: range, count: int) -> list[range]:
    """Those that hold any of `frames`, in a stack of `count`."""
    last = max(0, count - GROUP)
    starts = [*range(max(0, frames.start // HOP - 1) * HOP, min(last, frames.stop), HOP), last]
    return [range(start, min(count, start + GROUP)) for start in starts if _meets(start, frames)]


def _meets(start: int, frames: range) -> bool:
    return frames.start - GROUP < start < frames.stop


def cell_edges(extent: int) -> list[int]:
    count = math.ceil(extent / LARGEST_CELL)
    return [extent * at // count // CELL_PERIOD * CELL_PERIOD for at in range(count)] + [extent]


def cells_over(region: Region, shape: tuple[int, ...]) -> list[Region]:
    rows, columns = (
        [slice(a, b) for a, b in pairwise(cell_edges(extent)) if a < side.stop and side.start < b]
        for side, extent in zip(region, shape, strict=False)
    )
    return [(down, across) for down in rows for across in columns]
