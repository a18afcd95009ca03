"""What clipping at black and white does to Gaussian noise: less variance, and a biased mean."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.model import NoiseModel

# Further than this many deviations from black and white, clipping does nothing.
REACH = 4.0
KNOTS_A_DEVIATION = 8
MOST_KNOTS = 4096


def with_clipping(noise: NoiseModel, black: float | None, white: float | None) -> NoiseModel:
    """`noise` with the bias that clipping leaves, and with its curve if it has none yet.

    A filter returns the mean of the clipped values, so both tables are indexed by that mean.
    """
    ends = [(end, side) for end, side in ((black, 1), (white, -1)) if end is not None]
    if not ends or noise.sigma == 0:
        return noise
    uniform = np.ptp(noise.curve) == 0
    known = noise.knots
    reached = [end + side * share * REACH * noise.sigma for end, side in ends for share in (0, 1)]
    covered = reached if uniform else [*reached, noise.darkest, noise.brightest]
    darkest = min(covered) if black is None else black
    brightest = max(covered) if white is None else white
    wanted = (brightest - darkest) / noise.sigma * KNOTS_A_DEVIATION
    if not 0 < wanted < 4 * MOST_KNOTS:
        # The tables cannot resolve such weak noise at both ends, and it matters more at black.
        return with_clipping(noise, black, None) if len(ends) == 2 else noise
    knots = np.linspace(darkest, brightest, int(np.clip(wanted, len(known), MOST_KNOTS)))
    curve, bias = np.interp(knots, known, noise.curve), np.zeros(len(knots))
    mean, excess, variance = _clipped_normal()
    for end, side in ends:
        # A measured curve has already been lowered by the clipping, so read it a little way in.
        level = np.interp(end + side * 1.5 * noise.sigma, known, noise.curve)
        deviation = noise.sigma * math.sqrt(level)
        distance = side * (knots - end) / deviation
        bias += side * deviation * np.interp(distance, [0, *mean], [0, *excess], right=0)
        if uniform:
            curve *= np.interp(distance, mean, variance, right=1)
    return replace(noise, darkest=darkest, brightest=brightest, curve=curve, bias=bias)


@cache
def _clipped_normal() -> tuple[Array, Array, Array]:
    """The mean of max(x + n, 0) for a standard normal n, its excess over x, and its variance."""
    x = np.linspace(0, REACH, 65)
    density = np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)
    kept = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in x])
    mean = x * kept + density
    return mean, mean - x, (x**2 + 1) * kept + x * density - mean**2
