"""One stage of the cascade as a fused Numba kernel.

Planes here have a border of `BORDER` pixels, and `SLACK` more on the right, where the last vector
of windows in a row may run over.
"""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.cascade.stage import STRIDES
from potdenoise.cascade.windows import gather, subtract
from potdenoise.compiled import kernel
from potdenoise.simd import LANES, VECTORS, Finished, panel, plain_product, product_then

BORDER = 2 * max(STRIDES)
SLACK = LANES * max(STRIDES)


@product_then
def _product_and_square(done: Finished) -> None:
    done.product.store(done.place, done.total)
    done.other.store(done.place, done.builder.fmul(done.total, done.total))


@product_then
def _reweighting(done: Finished) -> None:
    """Equation 11, for the level in the other panel's first row."""
    row, column = done.place
    level = done.other.load([row.type(0), column])
    done.product.store(done.place, done.builder.fdiv(level, done.builder.fadd(level, done.total)))


@product_then
def _product_times_other(done: Finished) -> None:
    done.product.store(done.place, done.builder.fmul(done.total, done.other.load(done.place)))


@kernel
def run_stage(
    weights: tuple[Array, ...],
    fidelity: np.float32,
    stride: int,
    covered: tuple[int, int, int, int],
    estimate: Array,
    entry: Array,
    level: Array,
    result: Array,
) -> None:
    """Step from `estimate` to `result`, with the windows that tile `covered`.

    `weights` are Jᵀ, W, V with d₀ as a last column, and S. `covered` is top, bottom, left and
    right. The result is whole where four windows overlap, so up to a stride from those edges.
    """
    analysis, pooling, spread, synthesis = weights
    top, bottom, left, right = covered
    window = 2 * stride
    _mirror_border(estimate, top, bottom)

    pixels = panel(max(analysis.shape[1], len(synthesis)))
    responses, scratch = panel(len(analysis)), panel(len(analysis))
    gamma, levels = panel(len(pooling) + 1), panel(1)
    gamma[-1] = 1
    planes_read, planes_written = analysis.shape[1] // window**2, len(synthesis) // window**2

    vectors_across = ((right - left) // stride - 2) // LANES + 1
    count = ((bottom - top) // stride - 1) * vectors_across
    corners = np.empty((VECTORS, 2), np.int64)
    ready = top
    for first in range(0, count, VECTORS):
        filled = min(VECTORS, count - first)
        for vector in range(filled):
            down, across = divmod(first + vector, vectors_across)
            y, x = top + down * stride, left + across * LANES * stride
            corners[vector, 0], corners[vector, 1] = y + BORDER, x + BORDER
            centre_row = min(max(y + stride, 0), len(level) - 1)
            for lane in range(LANES):
                centre = min(max(x + (lane + 1) * stride, 0), level.shape[1] - 1)
                levels[0, vector * LANES + lane] = level[centre_row, centre]
            for plane in range(planes_read):
                for line in range(window):
                    for half in (0, stride):
                        row = (plane * window + line) * window + half
                        place_y, place_x = y + BORDER + line, x + BORDER + half
                        gather(
                            estimate, plane, place_y, place_x, stride, pixels, row, vector * LANES
                        )
            # Rows are started just before their first window, while they are in the cache.
            if ready < y + window:
                _blend(estimate, entry, fidelity, (ready, y + window, left, right), result)
                ready = y + window

        _product_and_square(analysis, pixels, responses, scratch)
        _reweighting(pooling, scratch, gamma, levels)
        _product_times_other(spread, gamma, scratch, responses)
        plain_product(synthesis, scratch, pixels, pixels)

        for vector in range(filled):
            y, x = corners[vector, 0], corners[vector, 1]
            # Right halves first: each pixel then sums its windows in one order, whatever the tile.
            for half in (stride, 0):
                for plane in range(planes_written):
                    for line in range(window):
                        row = (plane * window + line) * window + half
                        subtract(
                            result, plane, y + line, x + half, stride, pixels, row, vector * LANES
                        )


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


@kernel
def _mirror_border(planes: Array, top: int, bottom: int) -> None:
    last_row, last_column = planes.shape[1] - BORDER - 1, planes.shape[2] - SLACK - BORDER - 1
    for plane in range(len(planes)):
        for y in range(top + BORDER, bottom + BORDER):
            source = BORDER + abs(y - BORDER) if y <= last_row else 2 * last_row - y
            if source != y:
                for x in range(planes.shape[2]):
                    planes[plane, y, x] = planes[plane, source, x]
            for step in range(1, BORDER + 1):
                planes[plane, y, BORDER - step] = planes[plane, y, BORDER + step]
                planes[plane, y, last_column + step] = planes[plane, y, last_column - step]
