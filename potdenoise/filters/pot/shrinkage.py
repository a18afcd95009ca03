"""The closed-form filter of equation 13, for filters at right angles, white noise and W = I."""

import math
from functools import partial

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.pot.experts import Experts
from potdenoise.filters.pot.windows import Solver
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import PANEL, multiply, panel


def decouples(experts: Experts, covariance: Array) -> bool:
    """Whether equation 10 falls apart into one cubic for each filter."""
    pixels, count = experts.filters.shape
    if experts.pooling is not None or experts.beta != 2 or count > pixels:
        return False
    noise = experts.filters.T @ covariance @ experts.filters
    deviations = np.sqrt(noise.diagonal())
    return np.allclose(noise / np.outer(deviations, deviations), np.eye(count), rtol=0, atol=1e-4)


def shrinkage(experts: Experts, covariance: Array) -> Solver:
    """The exact minimum of equation 10, for experts and noise that `decouples` accepts."""
    spread = covariance @ experts.filters
    variances = np.sum(experts.filters * spread, axis=0)
    analysis = np.array(experts.filters.T, np.float32, order="C")
    synthesis = np.array(spread / variances, np.float32, order="C")
    return partial(_solve, analysis, synthesis, variances * experts.alpha)


@kernel
def shrink(noisy: float, strength: float) -> float:
    """The z that minimises ½(z - v)² + s log(1 + ½z²), for a `noisy` v and a `strength` s = σ²α.

    It solves z³ - vz² + 2(1 + s)z - 2v = 0. With z = t + v/3 that is t³ + 3pt - 2q = 0.
    """
    if strength == 0:
        return noisy
    third = noisy / 3
    p = 2 * (1 + strength) / 3 - third**2
    q = third * (third**2 + 2 - strength)
    discriminant = q**2 + p**3
    if discriminant >= 0:
        cube_root = math.copysign(np.cbrt(abs(q) + math.sqrt(discriminant)), q)
        return third + (cube_root - p / cube_root if cube_root else 0.0)
    # Of three roots the middle one is a maximum, so the least energy is at one of the others.
    radius = math.sqrt(-p)
    angle = math.acos(min(max(q / radius**3, -1.0), 1.0)) / 3
    high = third + 2 * radius * math.cos(angle)
    low = third + 2 * radius * math.cos(angle + 2 * math.pi / 3)
    misfit = ((high - noisy) ** 2 - (low - noisy) ** 2) / 2
    return high if misfit + strength * math.log((2 + high**2) / (2 + low**2)) < 0 else low


@kernel
def _solve(
    analysis: Array, synthesis: Array, strengths: Array, windows: Array, levels: Array
) -> None:
    responses = panel(len(analysis))
    for index in range(len(windows)):
        multiply(analysis, windows[index], responses)
        for row in range(len(responses)):
            for lane in range(PANEL):
                noisy = np.float64(responses[row, lane])
                responses[row, lane] = shrink(noisy, strengths[row] * levels[index, lane]) - noisy
        multiply(synthesis, responses, windows[index])
