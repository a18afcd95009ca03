"""PSNR and SSIM as the denoising literature reports them, from scikit-image."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from skimage.metrics import mean_squared_error, structural_similarity

from potdenoise.arrays import Array, Region
from potdenoise.image.pixels import checked_image
from potdenoise.image.tiles import CACHED_GRAIN, sides, split, whole
from potdenoise.threads import threaded_map

SSIM_SIGMA = 1.5
SSIM_WINDOW = 11  # where scikit-image cuts that Gaussian off


def psnr(reference: ArrayLike, image: ArrayLike, peak: float | None = None) -> float:
    """Decibels of peak² / MSE, with one MSE over all channels. Infinite for equal images.

    `peak` is by default the maximum of the reference's integer type, or 1 for floats in 0 to 1.
    """
    error = _mean_over_tiles(mean_squared_error, 1, reference, image, peak)
    return -10 * math.log10(error) if error else math.inf


def ssim(reference: ArrayLike, image: ArrayLike, peak: float | None = None) -> float:
    """Structural similarity, averaged over channels. NaN for an image smaller than its window."""
    measure = partial(
        structural_similarity,
        data_range=1,
        channel_axis=0,
        gaussian_weights=True,
        sigma=SSIM_SIGMA,
        use_sample_covariance=False,
    )
    return _mean_over_tiles(measure, SSIM_WINDOW, reference, image, peak)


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


def _mean_over_tiles(
    measure: Callable[[Array, Array], float],
    window: int,
    reference: ArrayLike,
    image: ArrayLike,
    peak: float | None,
) -> float:
    """A mean over every whole `window`, which `measure` takes for (channels, height, width).

    Tiles spare the memory of a large image's float64 copies, and share the work among the cores.
    """
    pair = checked_image(reference, "reference"), checked_image(image)
    shape, unit = pair[0].shape, peak_of(pair[0], peak)
    if shape != pair[1].shape:
        raise ValueError(f"The image's shape is {pair[1].shape}, the reference's {shape}.")
    if min(shape[:2]) < window:
        return math.nan

    def measured(starts: Region) -> float:
        region = tuple(slice(side.start, side.stop + window - 1) for side in starts)
        planes = (np.moveaxis(np.atleast_3d(each[region]), 2, 0) for each in pair)
        return measure(*(np.divide(each, unit, dtype=np.float64, order="C") for each in planes))

    # Cut alike for any number of cores, so that the sum rounds alike.
    shares = 4 if shape[0] * shape[1] > CACHED_GRAIN else 1
    tiles = split(whole((shape[0] - window + 1, shape[1] - window + 1)), CACHED_GRAIN, shares)
    areas = [math.prod(sides(tile)) for tile in tiles]
    return float(np.average(list(threaded_map(measured, tiles)), weights=areas))
