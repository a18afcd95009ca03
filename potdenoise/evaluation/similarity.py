"""The structural similarity of Wang, Bovik, Sheikh and Simoncelli (2004), window by window."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

WINDOW, GAUSSIAN_WIDTH = 11, 1.5
# The paper's C₁ and C₂, for a peak of 1. They keep dark and flat windows from dividing by zero.
DARK, FLAT = 0.01**2, 0.03**2

_bell = np.exp(-0.5 * ((np.arange(WINDOW) - WINDOW // 2) / GAUSSIAN_WIDTH) ** 2)
WEIGHTS = _bell / _bell.sum()


@kernel
def similarities(first: Array, second: Array, channels: int, peak: float) -> Array:
    """Of every whole window of two float64 pictures (height, width * channels)."""
    (height, length), scale = first.shape, 1 / peak**2
    result = np.empty((height - WINDOW + 1, length - (WINDOW - 1) * channels))
    # Of x, y, x² + y² and x y, the means down a window's columns.
    ones, twos = np.empty(length), np.empty(length)
    squares, products = np.empty(length), np.empty(length)
    for y in range(len(result)):
        for x in range(length):
            one, two, square, product = 0.0, 0.0, 0.0, 0.0
            for down in range(WINDOW):
                left, right = first[y + down, x], second[y + down, x]
                one += WEIGHTS[down] * left
                two += WEIGHTS[down] * right
                square += WEIGHTS[down] * (left * left + right * right)
                product += WEIGHTS[down] * left * right
            ones[x], twos[x], squares[x], products[x] = one, two, square, product
        for x in range(result.shape[1]):
            one, two, square, product = 0.0, 0.0, 0.0, 0.0
            for across in range(WINDOW):
                at = np.uint64(x + across * channels)
                one += WEIGHTS[across] * ones[at]
                two += WEIGHTS[across] * twos[at]
                square += WEIGHTS[across] * squares[at]
                product += WEIGHTS[across] * products[at]
            shared, apart = 2 * scale * one * two, scale * (one * one + two * two)
            covariance, variance = 2 * scale * product - shared, scale * square - apart
            result[y, x] = (
                (shared + DARK) * (covariance + FLAT) / ((apart + DARK) * (variance + FLAT))
            )
    return result
