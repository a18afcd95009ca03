"""PSNR and SSIM as the denoising literature reports them."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from potdenoise.arrays import Array, Region
from potdenoise.evaluation.similarity import WINDOW, similarities
from potdenoise.image.pixels import checked_image
from potdenoise.image.tiles import CACHED_GRAIN, split, whole
from potdenoise.threads import threaded_map


def psnr(
    reference: ArrayLike,
    image: ArrayLike,
    peak: float | None = None,
    *,
    hidden: Array | None = None,
    threads: int | None = None,
) -> float:
    """Decibels of peak² / MSE, with one MSE over all channels. Infinite for equal images.

    `peak` is by default the maximum of the reference's integer type, or 1 for floats in 0 to 1.
    Pixels where `hidden` (height, width) is true do not count.
    """
    first, second = _checked_pair(reference, image)
    unit = peak_of(first, peak)

    def squared_errors(region: Region) -> Array:
        errors = np.subtract(first[region], second[region], dtype=np.float64)
        errors *= 1 / unit
        return np.square(errors, out=errors)

    error = _mean_over_tiles(squared_errors, first.shape, hidden, threads)
    return -10 * math.log10(error) if error else math.inf


def ssim(
    reference: ArrayLike,
    image: ArrayLike,
    peak: float | None = None,
    *,
    hidden: Array | None = None,
    threads: int | None = None,
) -> float:
    """Structural similarity, averaged over channels. NaN for an image smaller than its window.

    Windows centred on a `hidden` pixel do not count, and the others see the reference there.
    """
    first, second = _checked_pair(reference, image)
    scale, half = 1 / peak_of(first, peak), WINDOW // 2
    if min(first.shape[:2]) < WINDOW:
        return math.nan
    if hidden is not None:
        second, hidden = np.where(hidden[..., None], first, second), hidden[half:-half, half:-half]

    def of_windows(starts: Region) -> Array:
        rows, columns = (slice(side.start, side.stop + 2 * half) for side in starts)
        planes = (np.moveaxis(each[rows, columns], 2, 0) for each in (first, second))
        scaled = (np.multiply(each, scale, dtype=np.float64, order="C") for each in planes)
        return np.moveaxis(np.array([*map(similarities, *scaled)]), 0, 2)

    return _mean_over_tiles(of_windows, first[half:-half, half:-half].shape, hidden, threads)


def peak_of(reference: Array, peak: float | None = None) -> float:
    """`peak` if it is given, or else the one that the reference's type implies."""
    if peak is not None:
        check_peak(peak)
        return float(peak)
    if reference.dtype.kind != "f":
        return float(np.iinfo(reference.dtype).max)
    lowest, highest = reference.min(), reference.max()
    if lowest < 0 or highest > 1:
        raise ValueError(
            f"The reference's floats run from {lowest:g} to {highest:g}, outside 0 to 1. "
            "Give the peak (--peak)."
        )
    return 1.0


def check_peak(peak: float) -> None:
    if not (isinstance(peak, Real) and 0 < peak < math.inf):
        raise ValueError(f"peak must be a finite number above 0, not {peak}.")


def _checked_pair(reference: ArrayLike, image: ArrayLike) -> tuple[Array, Array]:
    """Both as (height, width, channels)."""
    first, second = checked_image(reference, "reference"), checked_image(image)
    if first.shape != second.shape:
        raise ValueError(f"The image's shape is {second.shape}, the reference's {first.shape}.")
    return np.atleast_3d(first), np.atleast_3d(second)


def _mean_over_tiles(
    measure: Callable[[Region], Array],
    shape: tuple[int, ...],
    hidden: Array | None,
    threads: int | None,
) -> float:
    """Of figures (height, width, channels), of which `measure` gives a region. NaN if none shows.

    Tiles spare the memory of a large image's float64 copies, and share the work among the cores.
    """

    def total(tile: Region) -> float:
        figures = measure(tile)
        return float((figures if hidden is None else figures[~hidden[tile]]).sum())

    # Cut alike for any number of cores, so that the sum rounds alike.
    tiles = split(whole(shape), CACHED_GRAIN // shape[2] + 1)
    count = math.prod(shape) - (0 if hidden is None else int(hidden.sum()) * shape[2])
    return sum(threaded_map(total, tiles, threads)) / count if count else math.nan
