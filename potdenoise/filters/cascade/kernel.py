"""One stage of the cascade as a fused Numba kernel, on bordered planes."""

from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import mirror_border
from potdenoise.filters.cascade.panels import (
    Covered,
    panel_count,
    place_windows,
    prefetch_windows,
    read_windows,
    subtract_windows,
)
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import VECTORS, Finished, panel, plain_product, product_then, recast


@product_then
def _responses(done: Finished) -> None:
    """z and z². The bias counts in local deviations, which are the second row of `levels`."""
    responses, squares, bias, levels = done.arrays
    (row, column), builder = done.place, done.builder
    shift = builder.fmul(bias.broadcast([row]), levels.load([row.type(1), column]))
    response = builder.fadd(done.total, shift)
    done.store(responses, response)
    done.store(squares, builder.fmul(response, response))


@product_then
def _reweighting(done: Finished) -> None:
    """Equation 11, for the level in the first row of `levels`."""
    gamma, levels = done.arrays
    row, column = done.place
    level = levels.load([row.type(0), column])
    done.store(gamma, done.builder.fdiv(level, done.builder.fadd(level, done.total)))


@product_then
def _shrunk(done: Finished) -> None:
    """(V γ + d₀) z."""
    removed, floor, responses = done.arrays
    shrinkage = done.builder.fadd(done.total, floor.broadcast(done.place[:1]))
    done.store(removed, done.builder.fmul(shrinkage, done.load(responses)))


@kernel
def run_stage(
    weights: tuple[Any, ...],
    stride: int,
    channels: int,
    covered: Covered,
    estimate: Array,
    entry: Array,
    level: Array,
    result: Array,
    kept: Array,
) -> None:
    """Step from `estimate` to `result`, with the windows that tile `covered`.

    `weights` are Jᵀ, W, V, S, b, d₀ and λ. The result is whole where four windows overlap, so up to
    a stride from the edges of `covered`. Each panel's z and γ go into `kept` (panels, filters +
    experts, PANEL), for the gradient, as far as it has room. Its type is that of the panels.

    The filters have zero mean in the first `channels` planes. So those are read as differences from
    each window's centre, which 16 bits can hold whatever the brightness.
    """
    analysis, pooling, spread, synthesis, bias, floor, fidelity = weights
    area, filters = 4 * stride**2, len(analysis)
    mirror_border(estimate, covered[0], covered[1])

    # What is written takes the place of what was read, to spare the cache.
    inputs = analysis.shape[1] // area * area  # a row of int16 ends with its step
    pixels = panel(max(inputs, len(synthesis), len(result) * area))
    read, unwritten = recast(pixels, inputs, kept), pixels[len(synthesis) : len(result) * area]
    responses, gamma, scratch = [
        recast(panel(rows), rows, kept) for rows in (filters, len(pooling), filters)
    ]
    levels, start = panel(2), (estimate, entry, fidelity)
    corners, carried = np.empty((2 * VECTORS, 2), np.int64), np.zeros(len(pixels), np.float32)
    for index in range(panel_count(covered, stride)):
        filled = place_windows(covered, stride, index, level, corners, levels)
        read_windows(estimate, corners, filled, stride, channels, read)
        prefetch_windows(estimate, corners, stride)
        _responses(analysis, read, (responses, scratch, bias, levels))
        prefetch_windows(entry, corners, stride)
        _reweighting(pooling, scratch, (gamma, levels))
        _shrunk(spread, gamma, (scratch, floor, responses))
        prefetch_windows(result, corners, stride)
        plain_product(synthesis, scratch, (pixels,))
        unwritten.fill(0)
        subtract_windows(start, pixels, carried, corners, filled, stride, result)
        if index < len(kept):
            _copy(responses.reshape(-1), kept[index, :filters].reshape(-1))
            _copy(gamma.reshape(-1), kept[index, filters:].reshape(-1))


@kernel
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]
