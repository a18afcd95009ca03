"""An image's noise: a spectrum for each plane, times a curve of brightness and a map of place."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

SPECTRUM_SIDE = 32
LEVEL_WINDOW = 5


@dataclass(frozen=True)
class NoiseModel:
    """All in the image's own units. Brightness is the mean of the stored colour channels.

    `curve` and `bias` have knots from `darkest` to `brightest`, are joined by straight lines, and
    keep their end values beyond.
    """

    # (channels, 32, 32) power in the FFT's order; its mean is the variance where the factors are 1
    spectrum: Array
    darkest: float = 0.0
    brightest: float = 1.0
    # (knots,) positive factor on the variance; about 1 on average over the image
    curve: Array = field(default_factory=lambda: np.ones(2))
    # (knots,) what clipping added to a stored channel whose denoised value lies at the knot
    bias: Array = field(default_factory=lambda: np.zeros(2))
    # (rows, columns) positive factor on the variance, at the centres of equal parts of the picture
    place: Array = field(default_factory=lambda: np.ones((1, 1)))
    # Knots are evenly spaced. With a knee, that is in asinh((brightness - darkest) / knee), which
    # is logarithmic above it.
    knee: float | None = None

    @classmethod
    def white(cls, sigma: float, channels: int = 1) -> "NoiseModel":
        return cls(np.full((channels, SPECTRUM_SIDE, SPECTRUM_SIDE), float(sigma) ** 2))

    @property
    def sigma(self) -> float:
        """The standard deviation of a stored channel, on average over the image."""
        return float(np.sqrt(self.spectrum.mean()))

    @property
    def fine_power(self) -> float:
        """Of brightness, at the highest frequencies."""
        return float(self.spectrum[0][frequency_radii() > 0.35].mean())

    @property
    def knots(self) -> Array:
        """The brightness at each knot of `curve`."""
        return spaced_knots(self.darkest, self.brightest, len(self.curve), self.knee)

    def deviation(self, brightness: Array | float) -> Array:
        return np.asarray(self.sigma * np.sqrt(np.interp(brightness, self.knots, self.curve)))

    def scaled(self, strength: float) -> "NoiseModel":
        """The same noise with `strength` times the deviation."""
        return replace(
            self, spectrum=self.spectrum * strength**2, bias=self.bias * min(strength, 1.0)
        )

    def without_place(self) -> "NoiseModel":
        return replace(self, place=np.ones((1, 1)))

    def for_channels(self, channels: int) -> "NoiseModel":
        """Grey noise as if in each colour, or a colour's noise as that of one stored channel."""
        if channels == len(self.spectrum):
            return self
        return replace(self, spectrum=np.array([self.spectrum.mean(axis=0)] * channels))

    def level(self, brightness: Array, centre: float = 0.0, unit: float = 1.0) -> Array:
        """The curve at each pixel of a noisy image of brightness `centre + unit * brightness`."""
        if (self.curve == self.curve[0]).all():
            return np.broadcast_to(np.float32(self.curve[0]), brightness.shape)
        span, start = self.brightest - self.darkest, centre - self.darkest
        if self.knee:
            brightness = np.arcsinh((brightness * unit + start) / self.knee)
            span, start, unit = math.asinh(span / self.knee), 0.0, 1.0
        spacing = span / (len(self.curve) - 1)
        padded = np.pad(brightness.astype(np.float32, copy=False), LEVEL_WINDOW // 2, "reflect")
        level = np.empty(brightness.shape, np.float32)
        _look_up_local_means(
            padded,
            np.float32(unit / spacing / LEVEL_WINDOW**2),
            np.float32(start / spacing),
            self.curve.astype(np.float32),
            level,
        )
        return level

    def by_place(self, level: Array, region: tuple[slice, ...], shape: tuple[int, ...]) -> Array:
        """`level`, which covers `region` of a picture of `shape`, times the factor of place."""
        if (self.place == 1).all():
            return level
        rows, columns = (
            (np.arange(side.start, side.stop) + 0.5) * (cells / extent) - 0.5
            for side, cells, extent in zip(region, self.place.shape, shape, strict=False)
        )
        deviations = np.sqrt(self.place)
        across = np.array([np.interp(columns, range(len(row)), row) for row in deviations], "f4")
        level = np.array(level, order="C")
        _scale_rows(across, rows.clip(0, len(across) - 1), level)
        return level


def spaced_knots(darkest: float, brightest: float, count: int, knee: float | None) -> Array:
    if knee is None:
        return np.linspace(darkest, brightest, count)
    return darkest + knee * np.sinh(np.linspace(0, math.asinh((brightest - darkest) / knee), count))


@kernel
def _scale_rows(deviations: Array, places: Array, level: Array) -> None:
    for y in range(len(level)):
        above = int(places[y])
        upper, lower = deviations[above], deviations[min(above + 1, len(deviations) - 1)]
        share = np.float32(places[y] - above)
        for x in range(level.shape[1]):
            deviation = upper[x] * (np.float32(1) - share) + lower[x] * share
            level[y, x] *= deviation * deviation


def frequency_radii() -> Array:
    """(32, 32) how far each of a spectrum's frequencies is from zero, in cycles a pixel."""
    frequency = np.fft.fftfreq(SPECTRUM_SIDE)
    return np.hypot(frequency[:, None], frequency)


def passed_by_blur(width: float) -> Array:
    """(32, 32) the share of the power at each frequency that survives a Gaussian blur."""
    return np.exp(-((2 * np.pi * width * frequency_radii()) ** 2))


def autocovariance(spectrum: Array) -> Array:
    """(..., 32, 32) covariance of two pixels, by their vertical and horizontal lag modulo 32."""
    return np.fft.ifft2(spectrum).real


@kernel
def interpolate(table: Array, position: float) -> float:
    """`table` at a fractional index, held at its ends."""
    # In float32, so that a float32 position is not widened, and its loop runs in vectors.
    first: Any = np.float32(0)
    last: Any = np.float32(len(table) - 1)
    position = min(position, last) if position > 0 else first  # NaN too
    # Unsigned, so that Numba does not test for an index from the end.
    knot = np.uint32(np.int32(min(position, last - np.float32(1))))
    share = position - np.float32(knot)
    return table[knot] + share * (table[knot + np.uint32(1)] - table[knot])


@kernel
def _look_up_local_means(
    padded: Array, slope: np.float32, start: np.float32, table: Array, level: Array
) -> None:
    height, width = level.shape
    columns = np.empty(padded.shape[1], np.float32)
    for y in range(height):
        for x in range(len(columns)):
            total = np.float32(0)
            for down in range(LEVEL_WINDOW):
                total += padded[y + down, x]
            columns[x] = total
        for x in range(width):
            total = np.float32(0)
            for across in range(LEVEL_WINDOW):
                total += columns[x + across]
            level[y, x] = total * slope + start
        # Apart from the look-up, the sums above run in vectors.
        for x in range(width):
            level[y, x] = interpolate(table, level[y, x])
