"""Running a filter on every window of a plane, and averaging what it makes of each pixel."""

from collections.abc import Callable

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.compiled import kernel
from potdenoise.simd import PANEL

# Takes float32 windows (panels, pixels, PANEL) and their noise levels (panels, PANEL), and replaces
# each window by the change that denoises it.
Solver = Callable[[Array, Array], None]

# Enough to hide the interpreter's share, and few enough to stay in the cache.
PANELS_AT_ONCE = 16


def average_windows(solve: Solver, side: int, plane: Array, level: Array, wanted: Region) -> Array:
    """The mean, for each pixel of `plane[wanted]`, of its estimates in the windows that hold it."""
    margin = side - 1
    padded = _with_margin(plane, wanted, margin)
    height, width = padded.shape
    # A window starts at every pixel of the flattened plane, so that a panel's windows lie side by
    # side in memory. Those that wrap around the end of a row touch only the margins.
    offsets = (np.arange(side)[:, None] * width + np.arange(side)).ravel()
    count = (height - margin) * width - margin
    pixels = np.pad(padded.ravel(), (0, PANEL))
    levels = np.pad(_with_margin(level, wanted, margin).ravel(), (0, PANEL))
    changes = np.zeros_like(pixels)
    for start in range(0, count, PANELS_AT_ONCE * PANEL):
        panels = min(PANELS_AT_ONCE, -((start - count) // PANEL))
        windows = _gather(pixels[start:], offsets, panels)
        solve(windows, _gather_means(levels[start:], offsets, panels))
        _scatter(windows, offsets, changes[start:])
    changes = changes[:-PANEL].reshape(height, width)[margin:-margin, margin:-margin]
    return plane[wanted] + changes / side**2


def solve_patches(solve: Solver, patches: Array, level: float = 1.0) -> Array:
    """Estimates of separate noisy `patches` (count, pixels)."""
    count, pixels = patches.shape
    padded = np.pad(patches.astype(np.float32), [(0, -count % PANEL), (0, 0)])
    windows = padded.reshape(-1, PANEL, pixels).transpose(0, 2, 1).copy()
    solve(windows, np.full((len(windows), PANEL), level, np.float32))
    return patches + windows.transpose(0, 2, 1).reshape(-1, pixels)[:count]


def _with_margin(plane: Array, wanted: Region, margin: int) -> Array:
    """`plane[wanted]` and the pixels around it, mirrored where the plane ends."""
    rows, columns = (
        np.pad(np.arange(extent), margin, "reflect")[side.start : side.stop + 2 * margin]
        for side, extent in zip(wanted, plane.shape, strict=True)
    )
    return np.ascontiguousarray(plane[rows][:, columns])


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
def _gather_means(levels: Array, offsets: Array, panels: int) -> Array:
    totals = np.zeros(panels * PANEL, np.float32)
    for offset in offsets:
        source = levels[offset:]
        for window in range(len(totals)):
            totals[window] += source[window]
    for window in range(len(totals)):
        totals[window] /= len(offsets)
    return totals.reshape(panels, PANEL)


@kernel
def _scatter(windows: Array, offsets: Array, changes: Array) -> None:
    for index in range(len(windows)):
        # Backwards, so that a pixel adds up its windows in one order wherever the panels divide.
        for row in range(len(offsets) - 1, -1, -1):
            target = changes[index * PANEL + offsets[row] :]
            for lane in range(PANEL):
                target[lane] += windows[index, row, lane]
