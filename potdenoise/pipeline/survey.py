"""What is learned of a whole picture, from a sample of it, before any tile is filtered."""

from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.estimation import estimate_from_patches
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import sample_regions
from potdenoise.noise.values import robust_range, spread_pixels
from potdenoise.pipeline.picture import Picture
from potdenoise.pipeline.sky import is_sky
from potdenoise.threads import one_blas_thread

LARGEST_PIXEL = 1e120  # sums of squares must fit in a float


@dataclass(frozen=True)
class Survey:
    noise: NoiseModel  # with one channel for grey stored as RGB
    centre: float  # a typical brightness, taken off before the cast to float32
    contrast: float  # the robust range of brightness
    sky: bool = False  # nearly all background, so that the flux of faint sources is kept


@one_blas_thread()
def survey(picture: Picture, sigma: float | None = None) -> Survey:
    patches = sample_patches(picture)
    pixels = spread_pixels(patches)
    # A few pixels are enough to rule out grey, which spares most pictures the full check.
    if patches.shape[-1] == 3 and _is_neutral(pixels) and _is_neutral(patches):
        patches = patches[..., :1]
    # Far outliers do no harm, and some programs mark missing data with the largest float.
    huge = pixels[np.abs(pixels) > LARGEST_PIXEL]
    if 2 * huge.size > pixels.size and huge.min() < huge.max():
        raise ValueError(f"The pixels lie beyond {LARGEST_PIXEL}. Scale them down first.")
    noise = estimate_from_patches(patches, sigma)
    if pixels.size == 0:
        return Survey(noise, 0.0, 0.0)
    low, centre, high = robust_range(np.sort(pixels.mean(axis=1)))
    return Survey(noise, centre, high - low, is_sky(patches, noise))


def sample_patches(picture: Picture) -> Array:
    """Float64 (count, height, width, channels), NaN where pixels are hidden."""
    samples = [picture.read(region) for region in sample_regions(*picture.pixels.shape[:2])]
    patches = np.array([pixels for pixels, _ in samples], np.float64)
    for patch, (_, hidden) in zip(patches, samples, strict=True):
        if hidden is not None:
            patch[hidden] = np.nan
    return patches


def _is_neutral(pixels: Array) -> bool:
    return not any((np.abs(pixels[..., 0] - pixels[..., other]) > 0).any() for other in (1, 2))
