"""Pictures of under a photon a pixel, whose single photons a filter would take for stars.

Where the light is that sparse, the result comes from a copy that is binned two by two.
"""

from dataclasses import dataclass, replace

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.values import spread_pixels

# In photons a pixel: up to the first the binned copy serves alone, and from the second not at all.
PHOTONS = (0.9, 2.4)
ENLARGING_REACH = 4
# Keys' cubic, a quarter of a pixel from a sample.
TAPS = np.array([-3, 29, 111, -9], np.float32) / 128


@dataclass(frozen=True)
class Sparse:
    dark: float  # the brightness of no light
    photon: float  # what one photon in each channel adds to it
    photons: float  # in a pixel, on average

    @classmethod
    def of(cls, patches: Array, noise: NoiseModel) -> "Sparse | None":
        """Counts are told by a mean that lies within about a deviation of the lowest values."""
        smoothed = 2 * noise.fine_power < noise.spectrum[0].mean()
        if not np.ptp(noise.curve) or noise.bias.any() or smoothed:
            return None
        values = spread_pixels(patches)
        dark = float(np.quantile(values, 0.01))
        light, deviation = float(values.mean()) - dark, float(noise.deviation(values.mean()))
        if not 0 < light < deviation:
            return None
        return cls(dark, deviation**2 / light, (light / deviation) ** 2)

    def counted(self, noise: NoiseModel) -> NoiseModel:
        """`noise`, whose estimate saw few bright parts, with at least the photons' own variance."""
        brightest = self.dark + 2 * PHOTONS[1] * self.photon
        knots = np.linspace(self.dark, max(brightest, noise.brightest), 1024)
        variance = np.maximum(noise.deviation(knots) ** 2, self.photon * (knots - self.dark))
        curve = variance / noise.sigma**2
        return replace(noise, darkest=knots[0], brightest=knots[-1], curve=curve, knee=None)

    def binned_level(self, level: Array) -> Array:
        """A level read from so few photons is itself noisy, and must not fall too low."""
        return np.float32(0.9) * level + np.float32(0.01 / self.photons)

    def share(self, brightness: Array) -> Array:
        """Of the binned copy in the result."""
        photons = (brightness - self.dark) / self.photon
        return ((PHOTONS[1] - photons) / (PHOTONS[1] - PHOTONS[0])).clip(0, 1)


def binned(planes: Array) -> Array:
    """(..., height, width) at half the size, with white noise as strong as before."""
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 2


def enlarged(planes: Array) -> Array:
    """Back from `binned`."""
    for _ in range(2):
        length, padded = planes.shape[1], np.pad(planes, [(0, 0), (2, 2), (0, 0)], "symmetric")
        planes = np.zeros((len(planes), 2 * length, planes.shape[2]), np.float32)
        for tap, weight in enumerate(TAPS):
            planes[:, ::2] += weight * padded[:, tap : tap + length]
            planes[:, 1::2] += weight * padded[:, 4 - tap : 4 - tap + length]
        planes = planes.swapaxes(1, 2)
    return planes / 2
