"""Which bands have detail in common with the others. The rest are better denoised alone."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.bands.stack import Stack
from potdenoise.noise.sampling import sample_spans

BINNINGS = (1, 2, 4, 8)
# Of what so many bands just like it would predict of a band, the others must predict this share.
LIKE_BANDS, SHARED = 2, 0.8
CLEAR_SIGNAL = 0.15  # a share of the detail, above which no coarser detail is asked
CHANCE = 0.01


def shares_detail(stack: Stack, noise: Array) -> Array:
    """(bands,) judged at the finest scale at which a band has more than its `noise` to show."""
    grid = np.ix_(*(np.r_[*spans] for spans in sample_spans(*stack.blank.shape)))
    planes = np.array([band[grid] for band in stack.bands], np.float64) / noise[:, None, None]
    planes[:, ~stack.complete[grid]] = np.nan
    count = len(planes)
    shared, undecided = np.zeros(count, bool), np.ones(count, bool)
    for _ in BINNINGS:
        height, width = (side // 2 * 2 for side in planes.shape[1:])
        a, b, c, d = (planes[:, y:height:2, x:width:2] for y, x in np.ndindex(2, 2))
        planes, details = (a + b + c + d) / 2, np.array([a + b - c - d, a - b + c - d]) / 2
        details = details.swapaxes(0, 1).reshape(count, -1)
        details = details[:, np.isfinite(details).all(axis=0)]
        if details.shape[1] < 4 * count:
            return shared | undecided
        covariance = details @ details.T / details.shape[1] + 1e-6 * np.eye(count)
        power = np.diag(covariance)
        predicted = 1 - 1 / (np.diag(np.linalg.inv(covariance)) * power)
        predicted -= (1 - predicted) * 2 * count / details.shape[1]
        signal = (power - 1).clip(min=0)
        others = min(count - 1, LIKE_BANDS) * signal
        possible = signal / power * others / (1 + others)
        doubt = 3 * np.sqrt(possible / details.shape[1])
        shared |= undecided & (predicted > np.maximum(SHARED * possible - doubt, CHANCE))
        undecided &= ~shared & (signal / power < CLEAR_SIGNAL)
    return shared
