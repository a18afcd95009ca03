"""Whether a band's leftover holds anything but noise."""

import math
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from potdenoise.arrays import Array

FALSE_ALARMS = 0.003  # for each size of window
LARGEST_WINDOW = 32
SPOT_SIDES = (1, 3, 5)
CALIBRATION_SAMPLES = 2048
FEWEST_TO_CALIBRATE = 256


def prominence(leftover: Array) -> float:
    """The largest sum over any square window, against what noise of deviation 1 would reach.

    Above 1, something is there. Windows double in side and overlap by half.
    """
    sums = np.where(np.isnan(leftover), 0, leftover)
    largest = _deviations(sums).max()
    for _ in range(int(math.log2(min(LARGEST_WINDOW, *sums.shape)))):
        sums = sums[1:] + sums[:-1]
        sums = (sums[:, 1:] + sums[:, :-1]) / 2
        largest = max(largest, _deviations(sums).max())
        sums = sums[::2, ::2]
    return float(largest / _reach_of_noise(leftover.size))


def with_spots(leftover: Array, kept: Array) -> Array:
    """`kept`, with the small squares that noise cannot explain back at their full height.

    Models learn from photos, where a lone spot is rare, so they shrink even one that is certain.
    """
    unseen, kept = np.nan_to_num(leftover), np.nan_to_num(kept)
    removed = unseen - kept
    for side in SPOT_SIDES:
        box = partial(ndimage.uniform_filter, size=side, mode="constant")
        means = box(unseen)
        sizes = _deviations(side * means)
        centres = sizes > _reach_of_noise(leftover.size)
        if centres.any():
            centres &= sizes == ndimage.maximum_filter(sizes, 2 * side - 1)
            unseen -= side**2 * box(means * centres)
            restored = side**2 * box(box(removed) * centres)
            kept += restored
            removed -= restored
    return kept


def _reach_of_noise(count: int) -> float:
    return -ndtri(FALSE_ALARMS / (2 * count))


def _deviations(sums: Array) -> Array:
    """Each sum's size over the noise's deviation: 1, or more where correlated noise adds up."""
    sizes = np.abs(sums)
    if sizes.size >= FEWEST_TO_CALIBRATE:
        sample = sizes.ravel()[:: sizes.size // CALIBRATION_SAMPLES | 1]
        median = np.partition(sample, len(sample) // 2)[len(sample) // 2]
        sizes /= max(1, median / ndtri(0.75))
    return sizes
