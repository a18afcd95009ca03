"""The locally adaptive Wiener filter that MATLAB calls wiener2: the paper's baseline."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from potdenoise.arrays import Array, Region
from potdenoise.filters.model import Model, TileFilter
from potdenoise.image.pixels import as_stored, checked_image
from potdenoise.image.tiles import CACHED_GRAIN, relative, split, whole, with_margin
from potdenoise.threads import threaded_map


def wiener2(
    image: ArrayLike,
    window: int | tuple[int, int] = 5,
    noise: float | None = None,
    *,
    dtype: DTypeLike | None = None,
    threads: int | None = None,
) -> Array:
    """MATLAB's wiener2, with the image's shape, dtype and units.

    A pixel x becomes m + max(v - n, 0) / max(v, n) (x - m), for the mean m and variance v of the
    window around it. As in MATLAB, the image is padded with zeros, which darkens its border.

    Args:
        image: (height, width), or (height, width, channels) to filter each channel alone.
        window: The window's side, or its height and width.
        noise: The noise's variance n, in the image's units. By default, each channel's mean of v.
        dtype: The result's type, in place of the image's. Integers are rounded and clipped.
        threads: All the available cores by default.
    """
    image = checked_image(image)
    sides = tuple(window) if isinstance(window, tuple | list) else (window, window)
    if len(sides) != 2 or not all(isinstance(side, Integral) and side > 0 for side in sides):
        raise ValueError(f"window must be one or two whole numbers, 1 or more, not {window}.")
    if noise is not None and not (isinstance(noise, Real) and 0 <= noise < math.inf):
        raise ValueError(f"noise is a variance, so it must be finite and 0 or more, not {noise}.")
    result = np.empty(image.shape, image.dtype if dtype is None else dtype)
    for channel in np.ndindex(image.shape[2:]):
        _filter_plane(image[:, :, *channel], sides, noise, result[:, :, *channel], threads)
    return result


def _filter_plane(
    plane: Array, sides: tuple[int, ...], noise: float | None, result: Array, threads: int | None
) -> None:
    # Centred so that a large offset does not cancel the variance's digits.
    centre = plane.mean(dtype=np.float64)
    tiles = split(whole(plane.shape), max(CACHED_GRAIN, (4 * max(sides)) ** 2))

    def moments(tile: Region) -> tuple[Array, Array, Array]:
        outer = with_margin(tile, plane.shape, max(sides) // 2, 1)
        pixels, inner = np.subtract(plane[outer], centre, dtype=np.float64), relative(tile, outer)
        mean, variance = _moments(pixels, sides, mode="constant", constant_values=-centre)
        return pixels[inner], mean[inner], variance[inner]

    if noise is None:
        noise = sum(threaded_map(lambda tile: moments(tile)[2].sum(), tiles, threads)) / plane.size

    def fill(tile: Region) -> None:
        result[tile] = as_stored(_shrunk(*moments(tile), noise) + centre, result.dtype)

    for _ in threaded_map(fill, tiles, threads):
        pass


@dataclass(frozen=True)
class Wiener2(Model):
    """The same filter as a model: on opponent channels, each with its own variance, mirrored."""

    window: int = 5

    def prepare(self, spectrum: Array, contrast: float) -> TileFilter:
        variances = spectrum.mean(axis=(1, 2))
        sides = (self.window, self.window)

        def run(planes: Array, level: Array, wanted: Region) -> Array:
            estimates = [
                _shrunk(plane, *_moments(plane, sides, mode="reflect"), variance * level)[wanted]
                for plane, variance in zip(planes.astype(np.float64), variances, strict=True)
            ]
            return np.array(estimates, np.float32)

        return TileFilter(run, reach=self.window // 2, grain=CACHED_GRAIN)


def _moments(plane: Array, sides: tuple[int, ...], **padding: object) -> tuple[Array, Array]:
    """The mean and the variance of each pixel's window."""
    # An even window reaches further down and right than up and left, as MATLAB's filter2 does.
    margins = [((side - 1) // 2, side // 2) for side in sides]
    padded = np.pad(plane, margins, **padding)  # type: ignore[call-overload]
    mean = _window_means(padded, sides)
    variance = _window_means(np.square(padded, out=padded), sides)
    variance -= mean**2
    return mean, variance


def _shrunk(plane: Array, mean: Array, variance: Array, noise: Array | float) -> Array:
    # The floor leaves a flat window without noise as it is, where MATLAB divides 0 by 0.
    larger = np.maximum(variance, np.maximum(noise, np.finfo(np.float64).tiny))
    return plane - noise / larger * (plane - mean)


def _window_means(padded: Array, sides: tuple[int, ...]) -> Array:
    """Each window is summed afresh: running sums would carry rounding across the whole tile."""
    for side in sides:
        length = len(padded) - side + 1
        total = padded[:length].copy("K")
        for shift in range(1, side):
            total += padded[shift : shift + length]
        padded = total.T
    padded /= math.prod(sides)
    return padded
