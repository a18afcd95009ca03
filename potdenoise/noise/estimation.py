"""Reading the noise model from samples of an image."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.model import NoiseModel


def estimate_from_patches(patches: Array, step: float, sigma: float | None = None) -> NoiseModel:
    """The noise in float64 `patches` (count, height, width, 1 or 3), NaN where pixels are hidden.

    `step` is 1 for integer pixels and 0 for floats. Given `sigma`, the noise is white noise of that
    deviation, and only what clipping did to it is left to find.
    """
    if sigma is None:
        detail = np.abs(np.diff(np.diff(patches, axis=1), axis=2)) / 2
        detail = detail[np.isfinite(detail)]
        sigma = float(np.median(detail)) / 0.6745 if detail.size else 0.0
    return NoiseModel.white(sigma, patches.shape[-1])
