"""The part of an image that its noise and range are read from: patches on a grid."""

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable

PATCH_SIDE = 64
# A picture of up to this many pixels is read whole. Of a larger one, as many are read, or a
# sixteenth up to the most, so that a finer map of its noise costs a constant share of the time.
WHOLE_PIXELS, MOST_PIXELS = 2**18, 2**20
# Patches start on JPEG's largest block grid, so that all of them see its edges alike.
ALIGNMENT = 16


def sample_spans(height: int, width: int) -> tuple[list[slice], list[slice]]:
    """Runs of rows and of columns, whose crossings make a smaller picture of patches.

    They depend on the image's size alone, so that tiles and chunks cannot change the estimate.
    """
    if height * width <= WHOLE_PIXELS:
        return [slice(0, height)], [slice(0, width)]
    rows, columns = min(PATCH_SIDE, height), min(PATCH_SIDE, width)
    pixels = min(max(WHOLE_PIXELS, height * width // 16), MOST_PIXELS)
    count = min(pixels // (rows * columns), MOST_PIXELS // PATCH_SIDE**2)
    down = int(np.clip(round(np.sqrt(count * height / width)), 1, min(count, height // rows)))
    return _spans(height, rows, down), _spans(width, columns, min(count // down, width // columns))


def read_sample(pixels: Sliceable) -> Array:
    rows, columns = sample_spans(*pixels.shape[:2])
    return read_patches(pixels, [[(down, across) for across in columns] for down in rows])


def read_patches(pixels: Sliceable, rows: list[list[Region]]) -> Array:
    return np.vstack([np.hstack([pixels[patch] for patch in row]) for row in rows])


def _spans(extent: int, side: int, count: int) -> list[slice]:
    centres = (np.arange(count) + 0.5) * extent / count
    starts = (max(0, int(centre - side / 2) // ALIGNMENT * ALIGNMENT) for centre in centres)
    return [slice(start, start + side) for start in starts]
