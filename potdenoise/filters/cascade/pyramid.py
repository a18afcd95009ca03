"""Numba kernels that move planes between scales. Their arrays have `BORDER` around them."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import BORDER, SLACK
from potdenoise.kernels.compiled import kernel

NEAR, FAR = np.float32(0.75), np.float32(0.25)


@kernel
def halve(fine: Array, coarse: Array, border: int, height: int, width: int) -> None:
    """Means of 2 x 2 blocks, for `height` x `width` coarse pixels."""
    for plane in range(len(fine)):
        for y in range(height):
            upper = fine[plane, border + 2 * y, border:]
            lower = fine[plane, border + 2 * y + 1, border:]
            target = coarse[plane, border + y, border:]
            for x in range(width):
                total = (upper[2 * x] + upper[2 * x + 1]) + (lower[2 * x] + lower[2 * x + 1])
                target[x] = total * np.float32(0.25)


@kernel
def add_doubled(after: Array, before: Array, fine: Array, result: Array) -> None:
    """`fine` plus the coarse change, enlarged bilinearly. Planes that an input lacks are zero."""
    height, width = after.shape[1] - 2 * BORDER, after.shape[2] - 2 * BORDER - SLACK
    change = np.empty(width + 2, np.float32)
    zeros = np.zeros(result.shape[2], np.float32)
    for plane in range(len(result)):
        known = plane < len(before)
        for y in range(2 * height):
            near, far = BORDER + y // 2, BORDER + min(max(y // 2 + y % 2 * 2 - 1, 0), height - 1)
            near_after, far_after = after[plane, near, BORDER:], after[plane, far, BORDER:]
            near_before = before[plane, near, BORDER:] if known else zeros
            far_before = before[plane, far, BORDER:] if known else zeros
            for x in range(width):
                change[x + 1] = NEAR * (near_after[x] - near_before[x]) + FAR * (
                    far_after[x] - far_before[x]
                )
            change[0], change[width + 1] = change[1], change[width]
            source = fine[plane, BORDER + y, BORDER:] if plane < len(fine) else zeros
            target = result[plane, BORDER + y, BORDER:]
            for x in range(width):
                middle = NEAR * change[x + 1]
                target[2 * x] = source[2 * x] + (middle + FAR * change[x])
                target[2 * x + 1] = source[2 * x + 1] + (middle + FAR * change[x + 2])


@kernel
def bounded(
    estimate: Array,
    noisy: Array,
    level: Array,
    bound: Array,
    corner: tuple[int, int],
    result: Array,
) -> None:
    """The estimate from `corner` on, held within `bound` times the root of the level of `noisy`."""
    top, left = corner
    channels, height, width = result.shape
    deviation = np.full(width, np.sqrt(level[0, 0]), np.float32)
    for y in range(height):
        if level.size > 1:
            variance = level[top + y, left:]
            for x in range(width):
                deviation[x] = np.sqrt(variance[x])
        for channel in range(channels):
            after = estimate[channel, BORDER + top + y, BORDER + left :]
            before = noisy[channel, BORDER + top + y, BORDER + left :]
            target, widest = result[channel, y], bound[channel]
            for x in range(width):
                limit = widest * deviation[x]
                target[x] = min(max(after[x], before[x] - limit), before[x] + limit)
