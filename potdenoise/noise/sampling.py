"""The part of an image that its noise and range are read from."""

import numpy as np

from potdenoise.arrays import Region

PATCH_SIDE = 64
WHOLE_PIXELS = 2**18
# Patches start on JPEG's largest block grid, so that all of them see its edges alike.
ALIGNMENT = 16


def sample_regions(height: int, width: int) -> list[Region]:
    """Regions of one size: a small image whole, or patches spread evenly over a large one.

    They depend on the image's size alone, so that tiles and chunks cannot change the estimate.
    """
    if height * width <= WHOLE_PIXELS:
        return [(slice(0, height), slice(0, width))]
    rows, columns = min(PATCH_SIDE, height), min(PATCH_SIDE, width)
    count = WHOLE_PIXELS // (rows * columns)
    down = int(np.clip(round(np.sqrt(count * height / width)), 1, min(count, height // rows)))
    across = min(count // down, width // columns)
    return [
        (slice(top, top + rows), slice(left, left + columns))
        for top in _starts(height, rows, down)
        for left in _starts(width, columns, across)
    ]


def _starts(extent: int, side: int, count: int) -> list[int]:
    centres = (np.arange(count) + 0.5) * extent / count
    return [max(0, int(centre - side / 2) // ALIGNMENT * ALIGNMENT) for centre in centres]
