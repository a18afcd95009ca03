"""Reading the noise model from samples of an image."""

import math
from functools import cache

import numpy as np

from potdenoise.archive import SHIPPED, read_archive
from potdenoise.arrays import Array
from potdenoise.noise.blocks import BLOCK_SIDE, cell_grid, cut_blocks, without_outline
from potdenoise.noise.clipping import with_clipping
from potdenoise.noise.evidence import Evidence, gather_evidence
from potdenoise.noise.model import SPECTRUM_SIDE, NoiseModel, spaced_knots
from potdenoise.noise.network import Answer, Kind, nearby_cells, run_network, spectrum_basis
from potdenoise.noise.values import Values, without_markers

WEIGHTS_FILE = SHIPPED / "noise.npz"
FEWEST_BLOCKS = 6  # from fewer, the network can take the whole scene for noise
CURVE_KNOTS = 256
LINEAR_KNEES = 24  # over a wider range, evenly spaced knots would skip most of the picture
LEAST_PLACE = 1e-8  # the filters need a level above zero, even where there is no noise
# Between these chances that there is noise, its deviation rises from none to the whole estimate.
DOUBT = (0.05, 0.7)
# Factors on the deviation: for a flat spectrum, which the network reads a little high, for smoothed
# noise, and for a colour camera's.
FLAT_MARGIN, SMOOTHED_MARGIN, CAMERA_MARGIN = 0.97, 1.09, 1.26
SURE_SENSOR = (0.6, 0.85)  # the chances over which the camera's margin sets in
UNEVEN_SPECTRUM = (0.1, 0.4)  # from flat to smoothed: the log of its mean, less the mean of its log
MEDIAN_SIZE_OF_A_NORMAL = 0.6745
# With a deviation of fewer quantisation steps, a pile at zero may be counts of no photons, whose
# mean is true as it stands.
FEWEST_CLIPPED_STEPS = 2.5


def estimate_from_patches(patches: Array, sigma: float | None = None) -> NoiseModel:
    """The noise in float64 `patches` (frames, height, width, 1 or 3), NaN where pixels are hidden.

    Given `sigma`, the noise is white noise of that deviation, and only what clipping did to it is
    left to find.
    """
    channels = patches.shape[-1]
    patches, values = without_markers(patches)
    if sigma is not None:
        return _as_clipped(NoiseModel.white(sigma, channels), values)
    if values.span == 0:
        return NoiseModel.white(0, channels)
    blocks, cells = without_outline(*cut_blocks(patches, values))
    evidence = gather_evidence(blocks, cells, patches, values)
    if evidence is None:
        return NoiseModel.white(0 if blocks.size else _finest_deviation(patches), channels)
    if len(evidence.blocks) < FEWEST_BLOCKS:
        varied = np.moveaxis(blocks[:, np.ptp(blocks, axis=(2, 3)).any(axis=0)], 0, -1)
        return NoiseModel.white(values.span * _finest_deviation(varied), channels)
    grid = cell_grid(*(side // BLOCK_SIDE * BLOCK_SIDE for side in patches.shape[1:3]))
    places = np.eye(math.prod(grid), dtype=np.float32)[evidence.cells]
    inputs = (
        each[None] for each in (evidence.blocks, evidence.membership, places, evidence.summary)
    )
    answer = run_network(_shipped_weights(), *inputs, nearby=nearby_cells(*grid))  # type: ignore[misc]
    chance = np.exp(answer.kind[0] - answer.kind.max())
    chance /= chance.sum()
    noisy = 1 - chance[Kind.NONE]
    if chance[Kind.WHITE] > noisy / 2:
        noise = NoiseModel.white(evidence.unit * float(np.exp(answer.white[0] / 2)), channels)
        noise = noise.scaled(float(np.interp(noisy, DOUBT, (0, 1))))
    else:
        noise = _shaped_noise(answer, evidence, channels, grid)
        sensor = float(np.interp(chance[Kind.SENSOR] / (noisy + 1e-9), SURE_SENSOR, (0, 1)))
        noise = _with_margin(noise, sensor * (channels == 3))
    return _as_clipped(noise, values) if chance[Kind.SENSOR] < noisy / 2 else noise


def _with_margin(noise: NoiseModel, from_camera: float) -> NoiseModel:
    """Noise that was smoothed is read less surely, and reading too little costs the most."""
    if noise.sigma == 0:
        return noise
    unevenness = np.log(noise.spectrum[0].mean()) - np.log(noise.spectrum[0]).mean()
    margin = SMOOTHED_MARGIN + from_camera * (CAMERA_MARGIN - SMOOTHED_MARGIN)
    return noise.scaled(float(np.interp(unevenness, UNEVEN_SPECTRUM, (FLAT_MARGIN, margin))))


def _as_clipped(noise: NoiseModel, values: Values) -> NoiseModel:
    # A sigma in the wrong units would put every value within the reach of both ends.
    if noise.knee or not FEWEST_CLIPPED_STEPS * values.step <= noise.sigma <= 1.5 * values.span:
        return noise
    return with_clipping(noise, values.black, values.white)


@cache
def _shipped_weights() -> dict[str, Array]:
    return read_archive(WEIGHTS_FILE).arrays


def _shaped_noise(
    answer: Answer, evidence: Evidence, channels: int, grid: tuple[int, int]
) -> NoiseModel:
    strength = np.interp((1 + np.tanh(answer.noisy[0] / 2)) / 2, DOUBT, (0, 1))
    if not strength[evidence.cells].any():
        return NoiseModel.white(0, channels)
    place = np.exp(answer.place[0]) * strength**2
    darkest, brightest = map(float, evidence.knots[[0, -1]])
    knee = evidence.knee if brightest - darkest > LINEAR_KNEES * evidence.knee else None
    knots = spaced_knots(darkest, brightest, CURVE_KNOTS, knee)
    curve = np.exp(evidence.knot_weights(knots) @ answer.curve[0])
    levels = np.interp(evidence.brightness, knots, curve).mean(axis=1)
    typical = (levels * place[evidence.cells]).mean()
    spectrum = np.exp(answer.spectrum[0, :channels] @ spectrum_basis()) * evidence.unit**2
    return NoiseModel(
        typical * spectrum.reshape(channels, SPECTRUM_SIDE, SPECTRUM_SIDE),
        darkest,
        brightest,
        curve / levels.mean(),
        place=(place * levels.mean() / typical).clip(min=LEAST_PLACE).reshape(grid),
        knee=knee,
    )


def _finest_deviation(patches: Array) -> float:
    """Of white noise, from the median second difference: for images with room for few blocks."""
    axes = [axis for axis in (1, 2) if patches.shape[axis] > 2]
    for axis in axes:
        patches = np.diff(patches, 2, axis) / np.sqrt(6)
    sizes = np.abs(patches[~np.isnan(patches)])
    return float(np.median(sizes)) / MEDIAN_SIZE_OF_A_NORMAL if axes and sizes.size else 0.0
