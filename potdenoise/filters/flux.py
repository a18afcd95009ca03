"""Keeping the flux of faint sources, around any filter.

A filter fitted to photos takes a star barely above the noise for noise. Where such sources are the
subject, its change is stripped of whatever adds light to a neighbourhood or takes it away.
"""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

# In pixels, of the blur that picks out the coarse part. 1% of white noise's variance is in it.
FLUX_WIDTH = 2.7
FLUX_REACH = 8


def keeping_flux(change: Array) -> Array:
    """`change` (planes, height, width), less its coarse part."""
    weights = np.exp(-0.5 * (np.arange(-FLUX_REACH, FLUX_REACH + 1) / FLUX_WIDTH) ** 2)
    padded = np.pad(change, [(0, 0), *[(FLUX_REACH, FLUX_REACH)] * 2], "symmetric")
    result = change.copy()
    _subtract_blurred(padded, (weights / weights.sum()).astype(change.dtype), result)
    return result


@kernel
def _subtract_blurred(padded: Array, weights: Array, result: Array) -> None:
    line = np.empty(padded.shape[2], padded.dtype)
    for plane in range(len(result)):
        for y in range(result.shape[1]):
            line[:] = 0
            for tap, weight in enumerate(weights):
                source = padded[plane, y + tap]
                for x in range(len(line)):
                    line[x] += weight * source[x]
            target = result[plane, y]
            for tap, weight in enumerate(weights):
                shifted = line[tap:]
                for x in range(len(target)):
                    target[x] -= weight * shifted[x]
