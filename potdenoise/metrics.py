"""PSNR and SSIM as the denoising literature reports them, from scikit-image."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from potdenoise.arrays import Array
from potdenoise.pixels import checked_image

SSIM_SIGMA = 1.5
SSIM_WINDOW = 11  # where scikit-image cuts that Gaussian off


def psnr(reference: ArrayLike, image: ArrayLike, peak: float | None = None) -> float:
    """Decibels of peak² / MSE, with one MSE over all channels. Infinite for equal images.

    `peak` is by default the maximum of the reference's integer type, or 1 for floats in 0 to 1.
    """
    reference, image = _relative_to_peak(reference, image, peak)
    with np.errstate(divide="ignore"):
        return float(peak_signal_noise_ratio(reference, image, data_range=1))


def ssim(reference: ArrayLike, image: ArrayLike, peak: float | None = None) -> float:
    """Structural similarity, averaged over channels. NaN for an image smaller than its window."""
    reference, image = _relative_to_peak(reference, image, peak)
    if min(reference.shape[:2]) < SSIM_WINDOW:
        return math.nan
    return float(
        structural_similarity(
            reference,
            image,
            data_range=1,
            channel_axis=2 if reference.ndim == 3 else None,
            gaussian_weights=True,
            sigma=SSIM_SIGMA,
            use_sample_covariance=False,
        )
    )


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


def _relative_to_peak(
    reference: ArrayLike, image: ArrayLike, peak: float | None
) -> tuple[Array, Array]:
    reference, image = checked_image(reference, "reference"), checked_image(image)
    if reference.shape != image.shape:
        raise ValueError(f"The image's shape is {image.shape}, the reference's {reference.shape}.")
    peak = peak_of(reference, peak)
    return np.divide(reference, peak, dtype=np.float64), np.divide(image, peak, dtype=np.float64)
