"""PCA sphering, with the DC direction removed."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from potdenoise.arrays import Array

# Below this share of the largest variance, a direction holds only float32's rounding.
SMALLEST_VARIANCE = 1e-10


@dataclass(frozen=True)
class Sphering:
    directions: Array  # (pixels, dimensions) orthonormal, by falling variance
    deviations: Array  # (dimensions,)
    discarded: Array  # (pixels, pixels - 1 - dimensions) orthonormal, of lower variance

    @property
    def forward(self) -> Array:
        """(pixels, dimensions): patches times this have the identity as their second moment."""
        return self.directions / self.deviations

    def sphered_filters(self, filters: Array) -> Array:
        """The filters that do to sphered patches what `filters` (pixels, count) do to pixels."""
        return (self.directions * self.deviations).T @ filters


def fit_sphering(patches: Array, dimensions: int) -> Sphering:
    """Keep `dimensions` principal directions, or as many as the patches vary in."""
    without_dc = linalg.helmert(patches.shape[1]).T
    coordinates = patches @ without_dc
    variances, rotation = np.linalg.eigh(coordinates.T @ coordinates / len(patches))
    variances, directions = variances[::-1], without_dc @ rotation[:, ::-1]
    kept = min(dimensions, int(np.sum(variances > SMALLEST_VARIANCE * variances[0])))
    return Sphering(directions[:, :kept], np.sqrt(variances[:kept]), directions[:, kept:])
