"""PSNR and SSIM as the denoising literature reports them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from potdenoise.arrays import Array, Region
from potdenoise.evaluation.similarity import WINDOW, similarities
from potdenoise.evaluation.strips import SAMPLES_FOR_A_THREAD, strips
from potdenoise.image.pixels import checked_image, native
from potdenoise.image.tiles import CACHED_GRAIN, split, whole
from potdenoise.kernels.compiled import kernel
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
    reference, image = checked_image(reference, "reference"), checked_image(image)
    if reference.shape != image.shape:
        raise ValueError(f"The image's shape is {image.shape}, the reference's {reference.shape}.")
    return Scorer(reference, peak_of(reference, peak, hidden), hidden, threads).psnr(image)


@dataclass(frozen=True)
class Scorer:
    """Of finite pictures in the shape of `clean`. No number of threads changes a score."""

    clean: Array  # (height, width) or (height, width, channels)
    peak: float
    hidden: Array | None = None  # (height, width) the pixels that do not count
    threads: int | None = None

    def psnr(self, image: Array) -> float:
        def total(strip: Region) -> float:
            first, second = map(native, self._rows(image, strip))
            return _squared_errors(first, second, 1 / self.peak).sum()

        parts = strips(self.clean.shape, SAMPLES_FOR_A_THREAD)
        error = self._mean(total, parts, self.clean.shape, self.hidden)
        return -10 * math.log10(error) if error else math.inf

    def ssim(self, image: Array) -> float:
        """Averaged over channels, and over the windows that are not centred on a hidden pixel.

        NaN for a picture that is smaller than a window.
        """
        if min(self.clean.shape[:2]) < WINDOW:
            return math.nan
        centres = (slice(WINDOW // 2, -(WINDOW // 2)),) * 2
        shape, channels = self.clean[centres].shape, self.clean[0, 0].size
        hidden = None if self.hidden is None else self.hidden[centres]

        def total(tile: Region) -> float:
            rows, columns = (slice(side.start, side.stop + WINDOW - 1) for side in tile)
            pair = self._rows(image, (rows, columns))
            first, second = (each.astype(np.float64, order="C") for each in pair)
            figures = similarities(first, second, channels, self.peak)
            if hidden is not None:
                figures[hidden[tile].repeat(channels, axis=1)] = 0
            return figures.sum()

        tiles = split(whole(shape), CACHED_GRAIN // channels + 1)
        return min(self._mean(total, tiles, shape, hidden), 1.0)  # which rounding can pass

    def _rows(self, image: Array, region: Region) -> tuple[Array, Array]:
        """Both pictures as (height, width * channels), and equal wherever they are hidden."""
        first, second = np.atleast_3d(self.clean[region], image[region])
        if self.hidden is not None:
            second = np.where(self.hidden[region][..., None], first, second)
        return first.reshape(len(first), -1), second.reshape(len(second), -1)

    def _mean(
        self,
        total: Callable[[Region], float],
        parts: list[Region],
        shape: tuple[int, ...],
        hidden: Array | None,
    ) -> float:
        shown = math.prod(shape[:2]) - (0 if hidden is None else np.count_nonzero(hidden))
        count = int(shown) * math.prod(shape[2:])
        return math.fsum(threaded_map(total, parts, self.threads)) / count if count else math.nan


def peak_of(reference: Array, peak: float | None = None, hidden: Array | None = None) -> float:
    """`peak` if it is given, or else the one that the reference's type implies."""
    if peak is not None:
        check_peak(peak)
        return float(peak)
    if reference.dtype.kind != "f":
        return float(np.iinfo(reference.dtype).max)
    shown = reference if hidden is None else reference[~hidden]
    lowest, highest = shown.min(initial=np.inf), shown.max(initial=-np.inf)
    if lowest < 0 or highest > 1:
        raise ValueError(
            f"The clean image's floats run from {lowest:g} to {highest:g}, outside 0 to 1. "
            "Give the peak (--peak)."
        )
    return 1.0


def check_peak(peak: float) -> None:
    if not (isinstance(peak, Real) and 0 < peak < math.inf):
        raise ValueError(f"peak must be a finite number above 0, not {peak}.")


@kernel
def _squared_errors(first: Array, second: Array, scale: float) -> Array:
    """Summed down each column, since one running sum could not use vectors."""
    sums = np.zeros(first.shape[1])
    for y in range(len(first)):
        for x in range(len(sums)):
            sums[x] += ((np.float64(first[y, x]) - np.float64(second[y, x])) * scale) ** 2
    return sums
