"""The noise model of an image whose clean version is known."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from potdenoise.arrays import Array
from potdenoise.noise.model import SPECTRUM_SIDE, NoiseModel
from potdenoise.noise.spectra import taper
from potdenoise.training.simulation.tools import channel_mean, opponent_planes

KNOTS = 17
LOWEST_LEVEL = 0.01


def measure_noise(clean: Array, noisy: Array) -> NoiseModel:
    """The curve and spectrum of `noisy - clean`, both (height, width, 1 or 3)."""
    brightness, residual = channel_mean(clean), opponent_planes(noisy - clean)
    power = np.square(residual).mean(axis=0)
    darkest, brightest = float(brightness.min()), float(brightness.max()) + 1e-3
    knots = np.rint((brightness - darkest) * ((KNOTS - 1) / (brightest - darkest))).astype(np.intp)
    # Smoothing the sums lets a knot with few pixels lean on its neighbours, and then on the mean.
    totals, counts = (
        ndimage.gaussian_filter1d(np.bincount(knots.ravel(), weights, KNOTS).astype(float), 0.6)
        for weights in (power.ravel() / max(power.mean(), 1e-20), None)
    )
    curve = np.maximum((totals + 1) / (counts + 1), LOWEST_LEVEL)
    flattened = residual / np.sqrt(curve, dtype=np.float32)[knots]
    return NoiseModel(periodogram(flattened), darkest, brightest, curve)


def periodogram(planes: Array) -> Array:
    """(channels, 32, 32) mean power of half-overlapping blocks under a Hann window."""
    side = SPECTRUM_SIDE
    blocks = sliding_window_view(planes, (side, side), (1, 2))[:, :: side // 2, :: side // 2]
    half = np.square(np.abs(fft.rfft2(blocks * taper()))).mean(axis=(1, 2))
    return fft.fft2(fft.irfft2(half)).real.clip(min=0).astype(np.float64)
