"""What a cascade is told about the noise's spectrum, and the weights that follow from it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.stage import Cascade, Stage, plane_count
from potdenoise.noise.model import SPECTRUM_SIDE, autocovariance, frequency_radii

BAND_EDGES = (0.07, 0.16, 0.32)  # cycles a pixel
# Of the mean variance, added at every frequency, so that no filter's variance is zero.
SPECTRUM_FLOOR = 3e-4
# The total change stays within this many local deviations: nothing in a stage vanishes with the
# noise, so without a bound sharp edges would move even when there is none.
LARGEST_CHANGE = 5.0


@dataclass(frozen=True)
class Conditions:
    """One image's, in NumPy; or a batch's, as tensors with one more axis in front."""

    traits: Any  # (traits,) 1, then the log power in each band of each channel: 0 for white noise
    bound: Any  # (channels,) the largest change where the level is 1
    covariance: dict[tuple[int, int], Any]  # by scale and stride: (planes, window², window²)


def trait_count(channels: int) -> int:
    return 1 + channels * (len(BAND_EDGES) + 1)


def channels_of(stage: Stage) -> int:
    """How many of its planes are the image's, which only its traits tell."""
    return (len(stage.log_gain) - 1) // (len(BAND_EDGES) + 1)


def conditions(spectrum: Array, cascade: Cascade) -> Conditions:
    """For a spectrum whose mean variance is about 1."""
    floored = spectrum + SPECTRUM_FLOOR
    power = floored.reshape(len(spectrum), -1) @ _band_means()
    traits = np.append(1, np.log(power).clip(-6, 6) / 2)
    # Hidden planes are taken to have the brightness's noise.
    hidden = plane_count(cascade) - len(spectrum)
    lags = autocovariance(floored)[[*range(len(spectrum)), *[0] * hidden]]
    grids = {(stage.scale, stage.stride) for stage in cascade}
    return Conditions(
        traits.astype(np.float32),
        (LARGEST_CHANGE * np.sqrt(spectrum.mean(axis=(1, 2)))).astype(np.float32),
        {(scale, stride): _window_covariance(lags, scale, 2 * stride) for scale, stride in grids},
    )


def conditioned(stage: Stage, given: Conditions, library: Any = np) -> tuple[Any, Any, Any, Any]:
    """W with its gains and 1 / n folded in, b √n, d₀ and λ. `library` is NumPy or PyTorch."""
    filters = stage.analysis.swapaxes(0, 1)
    covariance = given.covariance[stage.scale, stage.stride][..., : len(filters), :, :]
    # The slope of JᵀΣJ is twice that with one J held fixed, and this spares autograd a product.
    fixed = np.asarray if library is np else library.Tensor.detach
    power = (fixed(filters) @ covariance * filters).sum((-3, -1))
    power = 2 * power - fixed(power)
    # n is for a filter of unit length, which leaves the length free to act as a gain.
    precision = (filters * filters).sum((0, 2)) / power
    gain = library.exp(given.traits @ stage.log_gain)
    pooling = stage.pooling * gain[..., :, None] * precision[..., None, :]
    bias = stage.bias * precision**-0.5
    return pooling, bias, given.traits @ stage.floor, given.traits @ stage.fidelity


@cache
def _band_means() -> Array:
    band = np.digitize(frequency_radii().ravel(), BAND_EDGES)
    members = band[:, None] == np.arange(len(BAND_EDGES) + 1)
    return members / members.sum(axis=0)


def _window_covariance(lags: Array, scale: int, window: int) -> Array:
    """Between the pixels of a window, after averaging over `scale` x `scale` blocks."""
    averaging = _lag_weights(scale, window)
    by_axis = (averaging @ lags @ averaging.T).astype(np.float32).reshape(-1, *[window] * 4)
    return by_axis.transpose(0, 1, 3, 2, 4).reshape(-1, window**2, window**2)


@cache
def _lag_weights(scale: int, window: int) -> Array:
    """(pairs of blocks along one axis, lags): the share of their pixels that lie so far apart."""
    pixel = np.arange(window * scale)
    apart = np.eye(SPECTRUM_SIDE)[(pixel[:, None] - pixel) % SPECTRUM_SIDE]
    return apart.reshape(window, scale, window, scale, -1).mean(axis=(1, 3)).reshape(window**2, -1)
