"""Which bands have detail in common with the others. The rest are better denoised alone."""

from collections.abc import Iterator

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.bands.band_set import BandSet
from potdenoise.noise.sampling import read_sample

SCALES = 4
# Of what so many bands just like it would predict of a band, the others must predict this share.
LIKE_BANDS, SHARED = 2, 0.8
CLEAR_SIGNAL = 0.15  # a share of the detail, above which no coarser detail is asked
CHANCE = 0.01


def shares_detail(band_set: BandSet, noise: Array) -> Array:
    """(bands,) judged at the finest scale at which a band has more than its `noise` to show."""
    known = read_sample(band_set.complete)
    scales = zip(*(_details(read_sample(band), known) for band in band_set.bands), strict=True)
    count = len(noise)
    shared, undecided = np.zeros(count, bool), np.ones(count, bool)
    for details in map(np.array, scales):
        if details.shape[1] < 4 * count:
            return shared | undecided
        covariance = details @ details.T / (details.shape[1] * np.outer(noise, noise))
        covariance += 1e-6 * np.eye(count)
        power = np.diag(covariance)
        predicted = 1 - 1 / (np.diag(np.linalg.inv(covariance)) * power)
        predicted -= (1 - predicted) * 2 * count / details.shape[1]
        signal = (power - 1).clip(min=0)
        others = min(count - 1, LIKE_BANDS) * signal
        possible = signal / power * others / (1 + others)
        doubt = 3 * np.sqrt(possible / details.shape[1])
        shared |= undecided & (predicted > np.maximum(SHARED * possible - doubt, CHANCE))
        undecided &= ~shared & (signal / power < CLEAR_SIGNAL)
        if not undecided.any():
            break
    return shared


def _details(band: Array, known: Array) -> Iterator[Array]:
    """Haar's differences down and across, where they are known, at ever coarser scales."""
    plane = band.astype(float)
    for _ in range(SCALES):
        height, width = (side // 2 * 2 for side in plane.shape)
        corners = [np.s_[y:height:2, x:width:2] for y, x in np.ndindex(2, 2)]
        known = np.all([known[corner] for corner in corners], axis=0)
        with np.errstate(invalid="ignore"):
            a, b, c, d = (plane[corner] for corner in corners)
            plane, details = (a + b + c + d) / 2, [(a + b - c - d)[known], (a - b + c - d)[known]]
        yield np.concatenate(details) / 2
