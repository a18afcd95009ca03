"""From stored pixels to the centred float32 planes that filters work on."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel
from potdenoise.noise.colour import opponent_matrix
from potdenoise.noise.stabilising import LARGEST_VALUE


def to_planes(pixels: Array, channels: int, centre: float, unit: float) -> Array:
    """Native (height, width, samples) to (channels, height, width)."""
    planes = np.empty((channels, *pixels.shape[:2]), np.float32)
    _load(pixels, mixing(channels, pixels.shape[2]) / unit, centre, planes)
    return planes


def mixing(channels: int, stored: int) -> Array:
    """Grey stored as RGB has one plane, whose change goes to its three channels alike."""
    return opponent_matrix(channels) if channels == stored else np.full((1, stored), 1 / stored)


def mixed(matrix: Array, planes: Array) -> Array:
    """`matrix` times the planes. BLAS's rounding would depend on the size of the tile."""
    result = np.zeros((len(matrix), *planes.shape[1:]), np.float32)
    _mix(matrix.astype(np.float32, order="C"), np.ascontiguousarray(planes), result)
    return result


@kernel
def _mix(matrix: Array, planes: Array, result: Array) -> None:
    for y in range(planes.shape[1]):
        for row in range(len(matrix)):
            target = result[row, y]
            for column in range(len(planes)):
                weight, source = matrix[row, column], planes[column, y]
                for x in range(len(target)):
                    target[x] += weight * source[x]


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
            elif stored != 3:
                for x in range(width):
                    total = 0.0
                    for sample in range(stored):
                        total += (row[stored * x + sample] - centre) * weights[sample]
                    plane[x] = _limited(total)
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
