"""Rebuilding a pyramid's lower levels from the denoised level above."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from potdenoise.arrays import Array, Sliceable
from potdenoise.image.axes import Box
from potdenoise.image.holes import holes
from potdenoise.image.pixels import as_stored


def shrink(
    upper: Sliceable,
    shape: Sequence[int],
    box: Box,
    nodata: float | None = None,
    alpha: int | None = None,
) -> Array:
    """`box` of the level of `shape`, each value the mean of the data that it covers in `upper`.

    `alpha` is a sample on the last axis. Colours do not count where it is 0.
    """
    edges = [_edges(*axis) for axis in zip(upper.shape, shape, box, strict=False)]
    values = np.asarray(upper[tuple(slice(int(edge[0]), int(edge[-1])) for edge in edges)])
    known = np.isfinite(values)
    if nodata is not None:
        known &= ~holes(values, nodata)
    if alpha is not None:
        known &= (values[..., [alpha]] != 0) | (np.arange(values.shape[-1]) == alpha)
    if known.all():
        means, shares = _means(values, edges), np.ones((), np.float32)
    else:
        means, shares = _means(np.where(known, values, 0), edges), _means(known, edges)
    result = as_stored(means / np.where(shares > 0, shares, 1), upper.dtype)
    if nodata is not None:  # values on both sides of the marker can average to it
        landed = (result == nodata) & (shares > 0)
        result[landed] += np.spacing(result[landed]) if result.dtype.kind == "f" else 1
    first = values[np.ix_(*(edge[:-1] - edge[0] for edge in edges))]
    return np.where(shares > 0, result, first)


def _means(values: Array, edges: list[Array]) -> Array:
    exact = np.promote_types(values.dtype, np.float32)
    for axis, edge in enumerate(edges):
        if edge[-1] - edge[0] >= len(edge):
            counts = np.diff(edge).astype(exact).reshape(-1, *[1] * (values.ndim - axis - 1))
            values = np.add.reduceat(values, edge[:-1] - edge[0], axis, exact) / counts
    return values.astype(exact, copy=False)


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
