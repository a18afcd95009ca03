"""Reading the noise model from samples of an image."""

from functools import cache

import numpy as np

from potdenoise.archive import SHIPPED, read_archive
from potdenoise.arrays import Array
from potdenoise.noise.blocks import cut_blocks
from potdenoise.noise.clipping import with_clipping
from potdenoise.noise.evidence import Evidence, gather_evidence
from potdenoise.noise.model import SPECTRUM_SIDE, NoiseModel
from potdenoise.noise.network import Kind, Verdict, judge, spectrum_basis
from potdenoise.noise.values import Values, without_markers

WEIGHTS_FILE = SHIPPED / "noise.npz"
CURVE_KNOTS = 256
# Between these chances that there is noise, its deviation rises from none to the whole estimate.
DOUBT = (0.05, 0.8)
MEDIAN_SIZE_OF_A_NORMAL = 0.6745
# With a deviation of fewer quantisation steps, a pile at zero may be counts of no photons, whose
# mean is true as it stands.
FEWEST_CLIPPED_STEPS = 2.5


def estimate_from_patches(patches: Array, sigma: float | None = None) -> NoiseModel:
    """The noise in float64 `patches` (count, height, width, 1 or 3), NaN where pixels are hidden.

    Given `sigma`, the noise is white noise of that deviation, and only what clipping did to it is
    left to find.
    """
    channels = patches.shape[-1]
    patches, values = without_markers(patches)
    if sigma is not None:
        return _as_clipped(NoiseModel.white(sigma, channels), values)
    if values.span == 0:
        return NoiseModel.white(0, channels)
    blocks = cut_blocks(patches, values)
    evidence = gather_evidence(blocks, values)
    if evidence is None:
        return NoiseModel.white(0 if blocks.size else _finest_deviation(patches), channels)
    inputs = evidence.blocks[None], evidence.membership[None], evidence.summary[None]
    verdict = judge(_shipped_weights(), *inputs)
    chance = np.exp(verdict.kind[0] - verdict.kind.max())
    chance /= chance.sum()
    noisy = 1 - chance[Kind.NONE]
    strength = float(np.interp(noisy, DOUBT, (0, 1)))
    if strength == 0:
        return NoiseModel.white(0, channels)
    if chance[Kind.WHITE] > noisy / 2:
        noise = NoiseModel.white(evidence.unit * float(np.exp(verdict.white[0] / 2)), channels)
    else:
        noise = _shaped_noise(verdict, evidence, channels)
    if chance[Kind.SENSOR] < noisy / 2:
        noise = _as_clipped(noise, values)
    return noise.scaled(strength)


def _as_clipped(noise: NoiseModel, values: Values) -> NoiseModel:
    if noise.sigma < FEWEST_CLIPPED_STEPS * values.step:
        return noise
    return with_clipping(noise, values.black, values.white)


@cache
def _shipped_weights() -> dict[str, Array]:
    return read_archive(WEIGHTS_FILE).arrays


def _shaped_noise(verdict: Verdict, evidence: Evidence, channels: int) -> NoiseModel:
    spectrum = np.exp(verdict.spectrum[0, :channels] @ spectrum_basis()) * evidence.unit**2
    knots, levels = evidence.knots, np.exp(verdict.curve[0])
    typical = np.interp(evidence.brightness, knots, levels).mean()
    return NoiseModel(
        typical * spectrum.reshape(channels, SPECTRUM_SIDE, SPECTRUM_SIDE),
        float(knots[0]),
        float(knots[-1]),
        np.interp(np.linspace(knots[0], knots[-1], CURVE_KNOTS), knots, levels / typical),
    )


def _finest_deviation(patches: Array) -> float:
    """Of white noise, from the median second difference: for images with no room for a block."""
    axes = [axis for axis in (1, 2) if patches.shape[axis] > 2]
    for axis in axes:
        patches = np.diff(patches, 2, axis) / np.sqrt(6)
    sizes = np.abs(patches[~np.isnan(patches)])
    return float(np.median(sizes)) / MEDIAN_SIZE_OF_A_NORMAL if axes and sizes.size else 0.0
