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
def similarities(first: Array, second: Array) -> Array:
    """Of every whole window of two float64 planes whose peak is 1."""
    height, width = first.shape
    result = np.empty((height - WINDOW + 1, width - WINDOW + 1))
    # Of x, y, x² + y² and x y: the means down a window's columns, and then over all of it.
    columns, means = np.empty((4, width)), np.empty((4, result.shape[1]))
    for y in range(len(result)):
        for x in range(width):
            one, two, squares, product = 0.0, 0.0, 0.0, 0.0
            for down in range(WINDOW):
                left, right = first[y + down, x], second[y + down, x]
                one += WEIGHTS[down] * left
                two += WEIGHTS[down] * right
                squares += WEIGHTS[down] * (left * left + right * right)
                product += WEIGHTS[down] * (left * right)
            columns[0, x], columns[1, x], columns[2, x], columns[3, x] = one, two, squares, product
        for moment in range(4):
            for x in range(result.shape[1]):
                total = 0.0
                for across in range(WINDOW):
                    total += WEIGHTS[across] * columns[moment, x + across]
                means[moment, x] = total
        for x in range(result.shape[1]):
            shared, apart = 2 * means[0, x] * means[1, x], means[0, x] ** 2 + means[1, x] ** 2
            covariance, variance = 2 * means[3, x] - shared, means[2, x] - apart
            result[y, x] = (
                (shared + DARK) * (covariance + FLAT) / ((apart + DARK) * (variance + FLAT))
            )
    return result
