"""Running a filter on every window of a plane, and averaging what it makes of each pixel."""

import math
from collections.abc import Callable

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.image.tiles import relative, with_margin
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import PANEL

# Takes float32 windows (panels, pixels, PANEL) and their noise levels (panels, PANEL), and replaces
# each window by the change that denoises it.
Solver = Callable[[Array, Array], None]

# Enough to hide the interpreter's share, and few enough to stay in the cache.
PANELS_AT_ONCE = 16


def average_windows(solve: Solver, side: int, plane: Array, level: Array, wanted: Region) -> Array:
    """The mean, for each pixel of `plane[wanted]`, of its estimates in the windows that hold it.

    Windows stay inside the plane, since mirrored noise looks like structure and would survive.
    Only a plane that is smaller than a window is mirrored to fill one.
    """
    near = with_margin(wanted, plane.shape, side - 1, 1)
    filling = [(0, max(side - extent, 0)) for extent in plane.shape]
    pixels, levels = (np.pad(array[near], filling, "reflect") for array in (plane, level))
    holders = np.outer(
        *(np.convolve(np.ones(size - side + 1), np.ones(side)) for size in pixels.shape)
    )
    changes = _summed_changes(solve, side, pixels, levels) / holders.astype(np.float32)
    return plane[wanted] + changes[relative(wanted, near)]


def solve_patches(solve: Solver, patches: Array, level: float = 1.0) -> Array:
    """Estimates of separate noisy `patches` (count, pixels)."""
    count, pixels = patches.shape
    padded = np.pad(patches.astype(np.float32), [(0, -count % PANEL), (0, 0)])
    windows = padded.reshape(-1, PANEL, pixels).transpose(0, 2, 1).copy()
    solve(windows, np.full((len(windows), PANEL), level, np.float32))
    return patches + windows.transpose(0, 2, 1).reshape(-1, pixels)[:count]


def _summed_changes(solve: Solver, side: int, plane: Array, level: Array) -> Array:
    """A window starts at each pixel of the flattened plane, so that a panel is one run of memory.

    Those that wrap around the end of a row get a noise level of 0, and so change nothing.
    """
    height, width = plane.shape
    offsets = (np.arange(side)[:, None] * width + np.arange(side)).ravel()
    count = plane.size - offsets[-1]
    unwrapped = np.zeros_like(plane, order="C")
    unwrapped[: height - side + 1, : width - side + 1] = 1
    pixels, levels, unwrapped = (
        np.pad(array.ravel(), (0, PANEL)) for array in (plane, level, unwrapped)
    )
    changes = np.zeros_like(pixels)
    for start in range(0, count, PANELS_AT_ONCE * PANEL):
        panels = min(PANELS_AT_ONCE, math.ceil((count - start) / PANEL))
        windows = _gather(pixels[start:], offsets, panels)
        solve(windows, _gather_means(levels[start:], unwrapped[start:], offsets, panels))
        _scatter(windows, offsets, changes[start:])
    return changes[:-PANEL].reshape(height, width)


@kernel
def _gather(pixels: Array, offsets: Array, panels: int) -> Array:
    """Windows less their first pixel: filters ignore it, and float32 has better use for digits."""
    windows = np.empty((panels, len(offsets), PANEL), np.float32)
    for index in range(panels):
        first = pixels[index * PANEL :]
        for row, offset in enumerate(offsets):
            source = first[offset:]
            for lane in range(PANEL):
                windows[index, row, lane] = source[lane] - first[lane]
    return windows


@kernel
def _gather_means(levels: Array, unwrapped: Array, offsets: Array, panels: int) -> Array:
    totals = np.zeros(panels * PANEL, np.float32)
    for offset in offsets:
        source = levels[offset:]
        for window in range(len(totals)):
            totals[window] += source[window]
    for window in range(len(totals)):
        totals[window] *= unwrapped[window] / len(offsets)
    return totals.reshape(panels, PANEL)


@kernel
def _scatter(windows: Array, offsets: Array, changes: Array) -> None:
    for index in range(len(windows)):
        # Backwards, so that a pixel adds up its windows in one order wherever the panels divide.
        for row in range(len(offsets) - 1, -1, -1):
            target = changes[index * PANEL + offsets[row] :]
            for lane in range(PANEL):
                target[lane] += windows[index, row, lane]
