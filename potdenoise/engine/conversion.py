"""Between stored pixels and the centred float32 opponent planes that filters work on."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.pixels import storable_range
from potdenoise.kernels.compiled import kernel
from potdenoise.noise.colour import opponent_matrix
from potdenoise.noise.model import NoiseModel, interpolate

# In deviations of the noise. Squares of it still fit in float32.
LARGEST_VALUE = 1e12


def to_planes(pixels: Array, channels: int, centre: float, unit: float) -> Array:
    """(height, width, stored) to (channels, height, width)."""
    pixels = _native(pixels)
    planes = np.empty((channels, *pixels.shape[:2]), np.float32)
    _load(pixels, _mixing(channels, pixels.shape[2]) / unit, centre, planes)
    return planes


def to_pixels(pixels: Array, change: Array, unit: float, noise: NoiseModel) -> Array:
    """`pixels` plus the filter's `change` to their planes, less the bias that clipping left.

    Adding the change keeps whatever digits of the pixels float32 could not hold.
    """
    native = _native(pixels)
    result = np.empty_like(native)
    _store(
        native,
        np.ascontiguousarray(change),
        np.linalg.pinv(_mixing(len(change), pixels.shape[2])) * unit,
        noise.bias.astype(np.float64) if noise.bias.any() else np.empty(0),
        (float(noise.darkest), float(noise.brightest)),
        storable_range(pixels.dtype),
        native.dtype.kind != "f",
        result,
    )
    return result.astype(pixels.dtype, copy=False)


def _mixing(channels: int, stored: int) -> Array:
    """Grey stored as RGB has one plane, whose change goes to its three channels alike."""
    return opponent_matrix(channels) if channels == stored else np.full((1, stored), 1 / stored)


def _native(pixels: Array) -> Array:
    """The one layout that the kernels are compiled for. Numba has no 16- or 128-bit floats."""
    dtype = pixels.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.require(pixels, dtype, ["C", "A", "W"])


@kernel
def _load(pixels: Array, mixing: Array, centre: float, planes: Array) -> None:
    height, width, stored = pixels.shape
    for y in range(height):
        row = pixels[y].reshape(-1)
        for channel in range(len(planes)):
            plane, weights = planes[channel, y], mixing[channel]
            if stored == 1:
                weight = weights[0]
                for x in range(width):
                    plane[x] = _limited((row[x] - centre) * weight)
            else:
                red, green, blue = weights[0], weights[1], weights[2]
                for x in range(width):
                    plane[x] = _limited(
                        (row[3 * x] - centre) * red
                        + (row[3 * x + 1] - centre) * green
                        + (row[3 * x + 2] - centre) * blue
                    )


@kernel
def _limited(value: float) -> float:
    return min(max(value, -LARGEST_VALUE), LARGEST_VALUE)


@kernel
def _store(
    pixels: Array,
    change: Array,
    unmixing: Array,
    bias: Array,
    span: tuple[float, float],
    limits: tuple[float, float],
    whole: bool,
    result: Array,
) -> None:
    height, width, stored = pixels.shape
    values = np.empty(width * stored)
    knots_per_unit = (len(bias) - 1) / (span[1] - span[0])
    for y in range(height):
        row, target = pixels[y].reshape(-1), result[y].reshape(-1)
        if len(change) == 3:
            first, second, third = change[0, y], change[1, y], change[2, y]
            for x in range(width):
                for channel in range(3):
                    values[3 * x + channel] = (
                        first[x] * unmixing[channel, 0]
                        + second[x] * unmixing[channel, 1]
                        + third[x] * unmixing[channel, 2]
                    )
        elif stored == 1:
            first, weight = change[0, y], unmixing[0, 0]
            for x in range(width):
                values[x] = first[x] * weight
        else:
            for x in range(len(values)):
                values[x] = change[0, y, x // 3] * unmixing[0, 0]
        for x in range(len(values)):
            values[x] += row[x]
        if len(bias):
            for x in range(len(values)):
                values[x] -= interpolate(bias, (values[x] - span[0]) * knots_per_unit)
        for x in range(len(values)):
            value = np.rint(values[x]) if whole else values[x]
            target[x] = min(max(value, limits[0]), limits[1])
