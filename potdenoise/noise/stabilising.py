"""A change of values after which noise is as strong at every brightness.

For counted photons with read noise it is the generalised Anscombe transform.
"""

import math

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel
from potdenoise.noise.model import NoiseModel, spaced_knots

KNOTS = 2048
LARGEST_VALUE = 1e12  # in deviations of the noise. Squares of it still fit in float32.
# Times the square of the variance's slope, this is added to the variance: Anscombe's 3/8.
SOFTENING = 3 / 8


class Stabiliser:
    """Stabilised values are in deviations of the noise, and are 0 at `centre`."""

    def __init__(self, noise: NoiseModel, centre: float) -> None:
        self.darkest, self.knee = noise.darkest, noise.knee or 0.0
        span = noise.brightest - noise.darkest
        self.density = (KNOTS - 1) / (math.asinh(span / self.knee) if self.knee else span)
        above = spaced_knots(0, span, KNOTS, noise.knee)
        variance = noise.deviation(noise.darkest + above) ** 2
        slope = np.gradient(variance, above)
        softened = variance + SOFTENING * slope**2
        steps = np.diff(above) / np.sqrt((softened[1:] + softened[:-1]) / 2)
        stable = np.append(0, np.cumsum(steps))
        self.forward = stable - np.interp(centre - noise.darkest, above, stable)
        self.even = np.linspace(self.forward[0], self.forward[-1], KNOTS)
        self.backward = np.interp(self.even, self.forward, above)
        # The mean of stabilised values lies below the stabilised mean, by about this.
        self.bias = np.interp(self.even, self.forward, slope * variance / (4 * softened))

    def stabilised(self, pixels: Array) -> Array:
        """Float32 (samples, height, width), from (height, width, samples) that Numba can read."""
        planes = np.empty((pixels.shape[2], *pixels.shape[:2]), np.float32)
        _stabilise(pixels, self.darkest, self.knee, self.density, self.forward, planes)
        return planes

    def change(self, before: Array, after: Array) -> Array:
        """In the pixels' own units, between noisy and denoised planes. Float64, as they may be."""
        change, density = np.empty(after.shape), (KNOTS - 1) / (self.even[-1] - self.even[0])
        _change(before, after, self.even[0], density, self.backward, self.bias, change)
        return change


@kernel
def _extended(table: Array, position: float) -> float:
    """`table` at a fractional index, going straight on beyond its ends."""
    knot = np.uint32(min(position, len(table) - 2.0) if position > 0 else 0.0)
    return table[knot] + (position - knot) * (table[knot + np.uint32(1)] - table[knot])


@kernel
def _stabilise(
    pixels: Array, darkest: float, knee: float, density: float, table: Array, planes: Array
) -> None:
    for y in range(len(pixels)):
        for sample in range(len(planes)):
            for x in range(pixels.shape[1]):
                above = pixels[y, x, sample] - darkest
                position = (math.asinh(above / knee) if knee else above) * density
                value = _extended(table, position)
                planes[sample, y, x] = min(max(value, -LARGEST_VALUE), LARGEST_VALUE)


@kernel
def _change(
    before: Array,
    after: Array,
    start: float,
    density: float,
    table: Array,
    bias: Array,
    change: Array,
) -> None:
    for plane in range(len(after)):
        for y in range(after.shape[1]):
            for x in range(after.shape[2]):
                old, new = (
                    (before[plane, y, x] - start) * density,
                    (after[plane, y, x] - start) * density,
                )
                lift = bias[np.uint32(min(new, len(bias) - 1.0) if new > 0 else 0.0)]
                change[plane, y, x] = _extended(table, new) - _extended(table, old) + lift
