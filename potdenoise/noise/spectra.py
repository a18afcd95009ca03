"""Spectra of squares that are wider than a block, under a taper.

They resolve what blocks cannot: the floor between a lattice's narrow peaks, and the coarse noise of
a picture that was enlarged or smoothed.
"""

from functools import cache

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.blocks import FARTHEST, scaled
from potdenoise.noise.colour import opponent_matrix
from potdenoise.noise.model import SPECTRUM_SIDE, frequency_radii
from potdenoise.noise.values import Values

RING_EDGES = (0.04, 0.08, 0.12, 0.17, 0.23, 0.3, 0.38, 0.47, 1.0)  # cycles a pixel
MOST_SQUARES = 96


def taper() -> Array:
    """(32, 32) a Hann window that keeps white noise's power."""
    line = np.sin(np.pi * (np.arange(SPECTRUM_SIDE, dtype=np.float32) + 0.5) / SPECTRUM_SIDE) ** 2
    return np.outer(line, line) / np.square(line).sum()


def wide_spectra(sample: Array, values: Values, floor: np.float32) -> Array:
    """(4, rings) log power in the calmer squares of `sample` (frames, height, width, channels).

    The rows are brightness's mean, its lower quartile among each ring's frequencies, the same mean
    in the busier squares, and colour's mean.
    """
    side, channels = SPECTRUM_SIDE, sample.shape[-1]
    if min(sample.shape[1:3]) < side:
        sample = np.pad(sample, [(0, 0), (0, side), (0, side), (0, 0)], "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(sample, (side, side), (1, 2))
    grid = windows[:, ::side, ::side]
    count = np.prod(grid.shape[:3])
    chosen = np.unique((np.arange(MOST_SQUARES) * (np.sqrt(5) - 1) / 2 % 1 * count).astype(int))
    squares = scaled(grid[np.unravel_index(chosen, grid.shape[:3])], values)
    shown = np.abs(squares) <= FARTHEST
    squares = np.where(shown, squares, 0)
    squares -= squares.sum((2, 3), keepdims=True) / np.float32(
        shown.sum((2, 3), keepdims=True) + 1e-9
    )
    planes = np.tensordot(opponent_matrix(channels).astype(np.float32), squares * shown, (1, 1))
    power = np.square(np.abs(np.fft.rfft2(planes * taper()))).reshape(channels, len(chosen), -1)
    rings = _rings()
    energy = power[0][:, rings[3]].mean(axis=1)
    order = np.argsort(energy)[min(np.count_nonzero(energy < floor), len(energy) - 1) :]
    calm = power[:, order[: len(order) * 2 // 5 + 1]].mean(axis=1)
    busy = np.median(power[0, order[len(order) // 2 :]], axis=0)
    rows = [
        (calm[0, r].mean(), np.sort(calm[0, r])[len(r) // 4], busy[r].mean(), calm[-2:, r].mean())
        for r in rings
    ]
    return np.log(np.transpose(rows) + floor)


@cache
def _rings() -> list[Array]:
    ring = np.digitize(frequency_radii()[:, : SPECTRUM_SIDE // 2 + 1].ravel(), RING_EDGES)
    return [np.flatnonzero(ring == number) for number in range(1, len(RING_EDGES))]
