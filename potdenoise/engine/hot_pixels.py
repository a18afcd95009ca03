"""Single pixels that no optics could make: far beyond their neighbours, which they do not light."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.pixels import native
from potdenoise.kernels.compiled import kernel
from potdenoise.noise.model import NoiseModel

HOT_REACH = 3
# A hot pixel lies this many deviations of the noise from the median around it.
DEVIATIONS = 5.5
# The sharpest star still gives the four pixels beside it more than this share of its height.
SPILL = 0.1
TEXTURE = 0.04
BESIDE, CORNERS = [(-1, 0), (1, 0), (0, -1), (0, 1)], [(-1, -1), (-1, 1), (1, -1), (1, 1)]


def mended(pixels: Array, hidden: Array | None, noise: NoiseModel, step: int) -> Array:
    """`pixels`, hot and dead ones replaced. Pixels `step` apart have the same colour."""
    result = pixels.copy()
    for sample in range(pixels.shape[2]):
        plane = native(pixels[..., sample].astype(np.result_type(pixels.dtype, np.float32)))
        if hidden is not None:
            plane[hidden] = np.nan
        plane = np.pad(plane, HOT_REACH, "reflect")
        rows, columns = np.nonzero(_lone_extremes(plane, step))
        around, height = _heights(plane, rows, columns, step)
        deviation = noise.deviation(around)
        far = abs(height) > DEVIATIONS * deviation
        rows, columns, around, height, deviation = (
            each[far] for each in (rows, columns, around, height, deviation)
        )
        lit = np.array([_heights(plane, rows + y, columns + x, 2)[1] for y, x in BESIDE + CORNERS])
        hot = lit[:4].mean(axis=0) * height < SPILL * height**2
        # A glint lies in a texture, where light and shade beside it can cancel.
        hot &= np.sqrt(np.square(lit).mean(axis=0)) < np.hypot(TEXTURE * height, 1.8 * deviation)
        result[rows[hot] - HOT_REACH, columns[hot] - HOT_REACH, sample] = around[hot]
    return result


def _heights(plane: Array, rows: Array, columns: Array, step: int) -> tuple[Array, Array]:
    """The median of the eight pixels `step` from each place, and how far above it the place is."""
    around = np.median(
        [plane[rows + step * y, columns + step * x] for y, x in BESIDE + CORNERS], axis=0
    )
    return around, plane[rows, columns] - around


@kernel
def _lone_extremes(plane: Array, step: int) -> Array:
    """Those further beyond all eight neighbours than these are apart, which spares texture."""
    height, width = plane.shape
    lone = np.zeros((height, width), np.bool_)
    count = width - 2 * HOT_REACH
    low, high = np.empty(count, plane.dtype), np.empty(count, plane.dtype)
    for y in range(HOT_REACH, height - HOT_REACH):
        low[:], high[:] = np.inf, -np.inf
        for down in (-step, 0, step):
            for across in (-step, 0, step):
                other = plane[y + down, HOT_REACH + across :]
                for x in range(count if down or across else 0):
                    low[x] = other[x] if other[x] < low[x] else low[x]
                    high[x] = other[x] if other[x] > high[x] else high[x]
        own, marks = plane[y, HOT_REACH:], lone[y, HOT_REACH:]
        for x in range(count):
            apart = high[x] - low[x]
            marks[x] = (own[x] - high[x] > apart) | (low[x] - own[x] > apart)
    return lone
