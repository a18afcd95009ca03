"""The component images, and what they leave over in each band. All is in whitened units."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from potdenoise.arrays import Array
from potdenoise.engine.bands.band_set import BandSet
from potdenoise.engine.bands.subspace import Subspace

FILLING_PASSES = 4
# So that an object in one band does not pass for stronger noise in all of them.
LARGEST_ENERGY = 16
SPREAD_WINDOW = 5
NARROWEST_BUMP = 11


@dataclass(frozen=True)
class Components:
    band_set: BandSet
    subspace: Subspace
    planes: Array  # float32 (components, height, width); NaN where the cube is blank
    spread: Array  # float32 (height, width) local deviation of the leftover noise; 1 or more

    def explained(self, band: int) -> Array:
        """The band as the planes give it."""
        return np.tensordot(self.subspace.basis[band].astype(np.float32), self.planes, 1)

    def leftover(self, band: int, explained: Array) -> Array:
        """The rest of the band over `spread`, which evens its noise. NaN where it is missing."""
        rest = np.subtract(self.band_set.bands[band], self.subspace.mean[band], dtype=np.float64)
        rest /= self.subspace.unit[band]
        rest = rest.astype(np.float32)
        rest -= explained
        rest /= self.spread
        rest[np.isinf(rest) | self.band_set.blank] = np.nan
        return rest


def project(band_set: BandSet, subspace: Subspace) -> Components:
    bands, count = subspace.basis.shape
    planes = np.empty((count, *band_set.blank.shape), np.float32)
    energy = np.empty(band_set.blank.shape, np.float32)
    precision = np.linalg.pinv(subspace.covariance + 0.01 * np.eye(bands), hermitian=True)
    for rows, block in band_set.blocks():
        block -= subspace.mean[:, None, None]
        block /= subspace.unit[:, None, None]
        block[:, band_set.blank[rows]] = 0
        gaps = ~(band_set.complete[rows] | band_set.blank[rows])
        block[:, gaps] = _filled(block[:, gaps], precision)
        planes[:, rows] = projected = np.tensordot(subspace.basis.T, block, 1)
        block -= np.tensordot(subspace.basis, projected, 1)
        energy[rows] = np.square(block, out=block).clip(max=LARGEST_ENERGY, out=block).sum(axis=0)
    planes[:, band_set.blank] = np.nan
    # Shot noise is stronger over bright areas. The opening tells those from small objects.
    level = ndimage.uniform_filter(energy / max(bands - count, 1), SPREAD_WINDOW)
    spread = np.sqrt(ndimage.grey_opening(level, NARROWEST_BUMP).clip(1))
    return Components(band_set, subspace, planes, spread)


def _filled(spectra: Array, precision: Array) -> Array:
    """(bands, pixels) with each missing value predicted from the pixel's other bands."""
    missing = ~np.isfinite(spectra)
    spectra[missing] = 0
    for band in np.tile(np.flatnonzero(missing.any(axis=1)), FILLING_PASSES):
        where = missing[band]
        spectra[band, where] -= precision[band] @ spectra[:, where] / precision[band, band]
    return spectra
