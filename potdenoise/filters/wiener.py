"""The locally adaptive Wiener filter that MATLAB calls wiener2: the paper's baseline."""

import math
from collections.abc import Sized
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from potdenoise.arrays import Array, Region
from potdenoise.filters.model import Model, TileFilter
from potdenoise.image.pixels import as_stored, checked_image
from potdenoise.image.tiles import CACHED_GRAIN, overlap, relative, split, whole
from potdenoise.kernels.compiled import kernel
from potdenoise.threads import for_each, threaded_map

LONGEST_COMPILED = 15  # side of a window that gets a kernel of its own
TINY = np.finfo(np.float64).tiny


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
    stored = image.dtype if dtype is None else np.dtype(dtype)
    return unchecked_wiener2(image, tuple(map(int, sides)), noise, stored, threads)


def unchecked_wiener2(
    image: Array, sides: tuple[int, ...], noise: float | None, dtype: np.dtype, threads: int | None
) -> Array:
    """For a caller that tries several windows on an image that it knows to be sound."""
    pixels = np.atleast_3d(image)
    height, width, channels = pixels.shape
    tiles = split(whole(pixels.shape), max(CACHED_GRAIN // channels, (4 * max(sides)) ** 2))

    def filtered(tile: Region, noises: Array) -> tuple[Array, Array]:
        padded = _zero_padded(pixels, tile, sides)
        return _filtered(padded, sides, np.tile(noises, (1, tile[1].stop - tile[1].start)))

    noises = np.full(channels, float(noise or 0))
    if noise is None:
        sums = threaded_map(lambda tile: filtered(tile, noises)[1].sum(axis=0), tiles, threads)
        noises = np.sum(list(sums), axis=0) / (height * width)
    result = np.empty(pixels.shape, dtype)

    def fill(tile: Region) -> None:
        result[tile] = as_stored(filtered(tile, noises)[0], dtype)

    for_each(fill, tiles, threads)
    return result.reshape(image.shape)


@dataclass(frozen=True)
class Wiener2(Model):
    """The same filter as a model: on opponent channels, each with its own variance, mirrored."""

    window: int = 5

    def prepare(self, spectrum: Array, contrast: float) -> TileFilter:
        variances, reach = spectrum.mean(axis=(1, 2)), self.window // 2

        def estimate(plane: Array, noise: Array) -> Array:
            padded = np.pad(plane, ((self.window - 1) // 2, reach), "reflect").astype(np.float64)
            return _filtered(padded[..., None], (self.window, self.window), noise)[0][..., 0]

        def run(planes: Array, level: Array, wanted: Region) -> Array:
            pairs = zip(planes, variances, strict=True)
            return np.array([estimate(plane, n * level)[wanted] for plane, n in pairs], np.float32)

        return TileFilter(run, reach, grain=CACHED_GRAIN)


def _zero_padded(pixels: Array, tile: Region, sides: tuple[int, ...]) -> Array:
    # An even window reaches further down and right than up and left, as MATLAB's filter2 does.
    rows, columns = (
        slice(along.start - (side - 1) // 2, along.stop + side // 2)
        for along, side in zip(tile, sides, strict=True)
    )
    inside = overlap((rows, columns), whole(pixels.shape))
    padded = np.zeros((rows.stop - rows.start, columns.stop - columns.start, pixels.shape[2]))
    padded[relative(inside, (rows, columns))] = pixels[inside]
    return padded


def _filtered(padded: Array, sides: tuple[int, ...], noise: Array) -> tuple[Array, Array]:
    """The estimate for every whole window, and their variances summed to (width, channels).

    `noise` is (height, width * channels), or one row that serves for all.
    """
    # A tuple's length is compiled in, which is several times as fast but takes a compilation each.
    down, across = ((0,) * side if side <= LONGEST_COMPILED else np.zeros(side) for side in sides)
    rows, channels = padded.reshape(len(padded), -1), padded.shape[2]
    noise = np.ascontiguousarray(noise, np.float64)
    estimate, variances = _filter_rows(rows, channels, down, across, noise)
    return estimate.reshape(len(estimate), -1, channels), variances.reshape(-1, channels)


@kernel
def _filter_rows(
    rows: Array, channels: int, down: Sized, across: Sized, noise: Array
) -> tuple[Array, Array]:
    """Sums are of differences within a window, so no offset costs the variance its digits."""
    tall, wide, length = len(down), len(across), rows.shape[1]
    estimate = np.empty((len(rows) - tall + 1, length - (wide - 1) * channels))
    variances = np.zeros(estimate.shape[1])
    means, spreads = np.empty(length), np.empty(length)  # of a window's columns
    for y in range(len(estimate)):
        middle, noises = rows[y + (tall - 1) // 2], noise[y % len(noise)]
        for x in range(length):
            total, square = 0.0, 0.0
            for step in range(tall):
                difference = rows[y + step, x] - middle[x]
                total, square = total + difference, square + difference**2
            offset = total * (1 / tall)
            means[x], spreads[x] = middle[x] + offset, square * (1 / tall) - offset**2
        for x in range(len(variances)):
            own, total, square = middle[np.uint64(x + (wide - 1) // 2 * channels)], 0.0, 0.0
            for step in range(wide):
                at = np.uint64(x + step * channels)
                total, square = total + (means[at] - own), square + (means[at] - own) ** 2
                square += spreads[at]
            offset = total * (1 / wide)
            variance = square * (1 / wide) - offset**2
            # The floor leaves a flat window without noise as it is, where MATLAB divides 0 by 0.
            estimate[y, x] = own + noises[x] / max(variance, noises[x], TINY) * offset
            variances[x] += variance
    return estimate, variances
