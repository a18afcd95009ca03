"""Whether a band's leftover holds anything but noise."""

import math

import numpy as np
from scipy.special import ndtri

from potdenoise.arrays import Array

FALSE_ALARMS = 0.003  # for each size of window
LARGEST_WINDOW = 32
CALIBRATION_SAMPLES = 2048
FEWEST_TO_CALIBRATE = 256


def prominence(leftover: Array) -> float:
    """The largest sum over any square window, against what noise of deviation 1 would reach.

    Above 1, something is there. Windows double in side and overlap by half.
    """
    sums = np.where(np.isnan(leftover), 0, leftover)
    largest = _largest_deviation(sums)
    for _ in range(int(math.log2(min(LARGEST_WINDOW, *sums.shape)))):
        sums = sums[1:] + sums[:-1]
        sums = (sums[:, 1:] + sums[:, :-1]) / 2
        largest = max(largest, _largest_deviation(sums))
        sums = sums[::2, ::2]
    return largest / -ndtri(FALSE_ALARMS / (2 * leftover.size))


def _largest_deviation(sums: Array) -> float:
    sizes = np.abs(sums).ravel()
    deviation = 1.0
    if sizes.size >= FEWEST_TO_CALIBRATE:
        # Correlated noise grows with the window. The median absolute value is 0.6745 deviations.
        sample = sizes[:: sizes.size // CALIBRATION_SAMPLES | 1]
        deviation = max(1.0, np.partition(sample, len(sample) // 2)[len(sample) // 2] / 0.6745)
    return float(sizes.max() / deviation)
