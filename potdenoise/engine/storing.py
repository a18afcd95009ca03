"""From a filter's change back to stored pixels: clipping's bias, the range, and rounding."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.pixels import storable_range
from potdenoise.kernels.compiled import kernel
from potdenoise.noise.model import NoiseModel, interpolate

# Plain rounding shifts the mean of an area whose values lie within a level or so of each other, and
# draws bands on a slow gradient. So a square of this side is dithered below this variance.
SQUARE, FLAT_VARIANCE = 8, 0.1
# In levels. Stronger noise leaves enough mottle to do what dithering would.
STRONGEST_DITHERED = 12
# Steps of these along a row and a column spread thresholds evenly over any area (the R2 sequence).
ACROSS, DOWN = 0.7548776662466927, 0.5698402909980532
PLAIN, DITHERED = 1, 2


def to_pixels(
    pixels: Array,
    change: Array,
    unmixing: Array,
    noise: NoiseModel,
    clipped: tuple[float, float],
    corner: tuple[int, int],
    dtype: np.dtype,
) -> Array:
    """Native `pixels` plus `unmixing` (samples, planes) times `change`, less clipping's bias.

    Adding the change keeps whatever digits of the pixels float32 could not hold. Pixels within the
    range `clipped` stay there. `corner` is their place in the picture, in whole squares.
    """
    result = np.empty_like(pixels)
    faint = noise.deviation(noise.knots).min() < STRONGEST_DITHERED
    _store(
        pixels,
        np.ascontiguousarray(change),
        np.ascontiguousarray(unmixing),
        noise.bias.astype(np.float64) if noise.bias.any() else np.empty(0),
        (float(noise.darkest), float(noise.brightest)),
        (*storable_range(dtype), *clipped),
        0 if dtype.kind == "f" else DITHERED if faint else PLAIN,
        corner,
        result,
    )
    return result.astype(dtype, copy=False)


@kernel
def _store(
    pixels: Array,
    change: Array,
    unmixing: Array,
    bias: Array,
    span: tuple[float, float],
    limits: tuple[float, float, float, float],
    rounding: int,
    corner: tuple[int, int],
    result: Array,
) -> None:
    height, width, samples = pixels.shape
    lowest, highest, black, white = limits
    values, depths = np.empty((SQUARE, width)), np.zeros(width)
    knots_per_unit = (len(bias) - 1) / (span[1] - span[0])
    for top in range(0, height, SQUARE):
        rows = min(SQUARE, height - top)
        for sample in range(samples):
            for y in range(rows):
                line, old = values[y], pixels[top + y].reshape(-1)[sample:]
                for x in range(width):
                    line[x] = old[np.uint64(x * samples)]
                for plane in range(len(change)):
                    weight, source = unmixing[sample, plane], change[plane, top + y]
                    for x in range(width):
                        line[x] += weight * source[x]
                for x in range(width if len(bias) else 0):
                    line[x] -= interpolate(bias, (line[x] - span[0]) * knots_per_unit)
                for x in range(width if black > -np.inf or white < np.inf else 0):
                    if black <= old[np.uint64(x * samples)] <= white:
                        line[x] = min(max(line[x], black), white)
            if rounding == DITHERED:
                _mark_flat(values[:rows], depths)
            for y in range(rows):
                line, new = values[y], result[top + y].reshape(-1)[sample:]
                if rounding:
                    start = (corner[0] + top + y) * DOWN % 1
                    for x in range(width):
                        turn = start + (corner[1] + x) * ACROSS
                        line[x] = np.rint(line[x] + depths[x] * (turn - np.floor(turn) - 0.5))
                for x in range(width):
                    new[np.uint64(x * samples)] = min(max(line[x], lowest), highest)


@kernel
def _mark_flat(values: Array, depths: Array) -> None:
    """`depths` of just under a level in flat squares, so that whole numbers stay as they are."""
    height, width = values.shape
    sums, squares = np.zeros(width), np.zeros(width)
    for x in range(width):
        depths[x] = values[0, x - x % SQUARE]
    for y in range(height):
        for x in range(width):
            sums[x] += values[y, x] - depths[x]
            squares[x] += (values[y, x] - depths[x]) ** 2
    for left in range(0, width, SQUARE):
        right, total, square = min(left + SQUARE, width), 0.0, 0.0
        for x in range(left, right):
            total, square = total + sums[x], square + squares[x]
        count = height * (right - left)
        for x in range(left, right):
            depths[x] = 0.998 * (square / count - (total / count) ** 2 < FLAT_VARIANCE)
