"""What noise does along a stack: how its strength drifts, and how much of it every frame shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.model import SPECTRUM_SIDE, NoiseModel

SAMPLED_FRAMES = 7
BLOCK = 16
FEWEST_BLOCKS = 24  # with fewer, a frame may have no calm one, and its scene would count
# In log variance. A change of scene alone moves the measure by less, and so does a wrong estimate.
STEADY, UNSHARED = 0.25, 0.4
SMOOTH, CONTINUOUS = 0.02, 0.85  # shares of the variance: at fine scales, and in the next frame


@dataclass(frozen=True)
class Along:
    frames: Sequence[int] = (0,)
    factors: Array = field(default_factory=lambda: np.ones(1))  # on the variance, at those frames
    fixed: float = 0.0  # the share of the variance that is the same in neighbouring frames

    def factor(self, frame: int) -> float:
        return float(np.interp(frame, self.frames, self.factors))


def sampled_frames(count: int) -> list[int]:
    """From all along a stack, and two of them with a neighbour."""
    spread = np.linspace(0, count - 1, SAMPLED_FRAMES).round().astype(int).tolist()
    return sorted({*spread, min(spread[1] + 1, count - 1), max(spread[-2] - 1, 0)})


def slow_changes(patches: Array, noise: NoiseModel) -> Array:
    """For each frame of (frames, height, width, channels), a factor on the variance of `noise`."""
    energies = [_energies(frame, frame, noise) for frame in patches]
    measured = [at for at, each in enumerate(energies) if each.size >= FEWEST_BLOCKS]
    if len(measured) < 3:
        return np.ones(len(patches))
    # The calmer blocks hold the least of the scene.
    logs = np.log([np.quantile(energies[at], 0.25) for at in measured])
    # A running median, whose ends follow the slope beside them.
    padded = np.r_[2 * logs[1] - logs[2], logs, 2 * logs[-2] - logs[-3]]
    logs = np.median([padded[:-2], logs, padded[2:]], axis=0)
    logs -= np.median(logs)
    logs *= np.interp(np.abs(logs).max(), (STEADY, 2 * STEADY), (0, 1))
    return np.exp(np.interp(range(len(patches)), measured, logs))


def fixed_share(patches: Array, along: Along, noise: NoiseModel) -> float:
    """A sensor's fixed pattern cancels between neighbours, as does noise that a codec keeps."""
    energies = [
        _energies((patches[at + 1] - patches[at]) / np.sqrt(2), patches[at], noise)
        / along.factors[at]
        for at in np.flatnonzero(np.diff(along.frames) == 1)
    ]
    passed = 2 * np.sin(np.pi * np.fft.fftfreq(SPECTRUM_SIDE)) ** 2
    expected = (noise.spectrum.mean(axis=0) * np.outer(passed, passed)).mean() / noise.sigma**2
    if not (found := np.concatenate([[], *energies])).size:
        return 1.0  # neighbours are copies of each other, or too small to tell
    share = float(np.median(found) / expected)
    return 1 - share if share < np.exp(-UNSHARED) else 0.0


def is_structure(along: Along, noise: NoiseModel) -> bool:
    """Whether the "noise" is the specimen itself, as in a dense map of a crystal or a foam.

    One frame cannot tell. But it is smooth, and it runs on through the next frame.
    """
    return CONTINUOUS < along.fixed < 1 and noise.fine_power < SMOOTH * noise.spectrum[0].mean()


def _energies(values: Array, frame: Array, noise: NoiseModel) -> Array:
    """Of the finest detail in each block that has any, over the noise's variance there."""
    detail = np.square(np.diff(np.diff(values, axis=0), axis=1) / 2)
    height, width = (max(1, min(BLOCK, side)) for side in detail.shape[:2])
    rows, columns = detail.shape[0] // height, detail.shape[1] // width
    energy, brightness = (
        each[: rows * height, : columns * width]
        .reshape(rows, height, columns, width * each.shape[2])
        .mean(axis=(1, 3))
        for each in (detail, frame)
    )
    return energy[energy > 0] / noise.deviation(brightness[energy > 0]) ** 2
