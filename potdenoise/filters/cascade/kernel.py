"""One stage of the cascade as a fused Numba kernel, on bordered planes."""

from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import BORDER, mirror_border
from potdenoise.filters.cascade.panels import (
    Covered,
    panel_count,
    place_windows,
    prefetch_below,
    read_windows,
    subtract_windows,
)
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import VECTORS, Finished, panel, plain_product, product_then


@product_then
def _responses(done: Finished) -> None:
    """z and z². The bias counts in local deviations, which are the second row of `levels`."""
    responses, squares, bias, levels = done.arrays
    (row, column), builder = done.place, done.builder
    shift = builder.fmul(bias.broadcast([row]), levels.load([row.type(1), column]))
    response = builder.fadd(done.total, shift)
    responses.store(done.place, response)
    squares.store(done.place, builder.fmul(response, response))


@product_then
def _reweighting(done: Finished) -> None:
    """Equation 11, for the level in the first row of `levels`."""
    gamma, levels = done.arrays
    row, column = done.place
    level = levels.load([row.type(0), column])
    gamma.store(done.place, done.builder.fdiv(level, done.builder.fadd(level, done.total)))


@product_then
def _shrunk(done: Finished) -> None:
    """(V γ + d₀) z."""
    removed, floor, responses = done.arrays
    shrinkage = done.builder.fadd(done.total, floor.broadcast(done.place[:1]))
    removed.store(done.place, done.builder.fmul(shrinkage, responses.load(done.place)))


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
    experts, PANEL), for the gradient, as far as it has room.

    The filters have zero mean in the first `channels` planes. So those are read as differences from
    each window's centre, which 16 bits can hold whatever the brightness.
    """
    analysis, pooling, spread, synthesis, bias, floor, fidelity = weights
    top, bottom, left, right = covered
    window, filters = 2 * stride, len(analysis)
    mirror_border(estimate, top, bottom)

    # A row of weights may end with its scale.
    read, written = panel(analysis.shape[1] // window**2 * window**2), panel(len(synthesis))
    scratch, levels, own = panel(filters), panel(2), panel(filters + len(pooling))
    corners = np.empty((VECTORS, 2), np.int64)
    ready = top
    for index in range(panel_count(covered, stride)):
        filled = place_windows(covered, stride, index, level, corners, levels)
        read_windows(estimate, corners, filled, stride, channels, read)
        # Rows are started just before their first window, while they are in the cache.
        lowest = corners[filled - 1, 0] - BORDER + window
        if ready < lowest:
            _blend(estimate, entry, fidelity, (ready, lowest, left, right), result)
            ready = lowest

        state = kept[index] if index < len(kept) else own
        responses, gamma = state[:filters], state[filters:]
        prefetch_below(estimate, corners, stride)
        _responses(analysis, read, (responses, scratch, bias, levels))
        prefetch_below(entry, corners, stride)
        _reweighting(pooling, scratch, (gamma, levels))
        _shrunk(spread, gamma, (scratch, floor, responses))
        prefetch_below(result, corners, stride)
        plain_product(synthesis, scratch, (written,))
        subtract_windows(written, corners, filled, stride, result)


@kernel
def _blend(
    estimate: Array,
    entry: Array,
    share: np.float32,
    region: tuple[int, int, int, int],
    result: Array,
) -> None:
    """x + λ (y - x). `entry` may lack the hidden planes, which are then zero."""
    top, bottom, left, right = region
    columns = slice(left + BORDER, right + BORDER)
    for plane in range(len(result)):
        for y in range(top + BORDER, bottom + BORDER):
            target = result[plane, y, columns]
            if plane < len(entry):
                current, start = estimate[plane, y, columns], entry[plane, y, columns]
                for x in range(len(target)):
                    target[x] = current[x] + share * (start[x] - current[x])
            elif plane < len(estimate):
                current = estimate[plane, y, columns]
                for x in range(len(target)):
                    target[x] = current[x] - share * current[x]
            else:
                for x in range(len(target)):
                    target[x] = 0
