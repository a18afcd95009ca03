"""Rebuilding a pyramid's lower levels from the denoised level above."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from potdenoise.arrays import Array, Sliceable
from potdenoise.files.axes import Box
from potdenoise.pixels import as_stored


def shrink(upper: Sliceable, shape: Sequence[int], box: Box) -> Array:
    """`box` of the level of `shape`, each value the mean of those that it covers in `upper`."""
    edges = [_edges(*axis) for axis in zip(upper.shape, shape, box, strict=False)]
    values = np.asarray(upper[tuple(slice(int(edge[0]), int(edge[-1])) for edge in edges)])
    exact = np.promote_types(values.dtype, np.float32)
    for axis, edge in enumerate(edges):
        if edge[-1] - edge[0] >= len(edge):
            counts = np.diff(edge).astype(exact).reshape(-1, *[1] * (values.ndim - axis - 1))
            values = np.add.reduceat(values, edge[:-1] - edge[0], axis, exact) / counts
    return as_stored(values, upper.dtype)


def boxes(shape: Sequence[int], block: Sequence[int]) -> Iterator[Box]:
    """An array of `shape` in blocks, in the order of its axes."""
    return product(
        *(
            [slice(start, min(start + step, side)) for start in range(0, side, step)]
            for side, step in zip(shape, block, strict=False)
        )
    )


def _edges(upper: int, lower: int, part: slice) -> Array:
    # A side that was halved is rounded up or down, but its pixels still pair off from the start.
    factor = upper / lower
    if abs(upper / round(factor) - lower) < 1:
        factor = round(factor)
    return np.minimum(np.arange(part.start, part.stop + 1) * factor + 1e-6, upper).astype(int)
