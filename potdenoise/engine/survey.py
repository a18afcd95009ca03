"""What is learned of a whole picture, from a sample of it, before any tile is filtered."""

from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.engine.settings import Settings
from potdenoise.engine.sky import is_sky
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Page
from potdenoise.image.samples import straighten
from potdenoise.noise.estimation import estimate_from_patches
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import sample_regions
from potdenoise.noise.values import robust_range, spread_pixels
from potdenoise.threads import one_blas_thread

LARGEST_PIXEL = 1e120  # sums of squares must fit in a float


@dataclass(frozen=True)
class Survey:
    samples: slice  # of the page
    noise: NoiseModel  # with one channel for grey stored as RGB
    centre: float  # a typical brightness, taken off before the cast to float32
    contrast: float  # the robust range of brightness
    sky: bool = False  # nearly all background, so that the flux of faint sources is kept


@one_blas_thread()
def survey(page: Page, sample: Array, settings: Settings) -> list[Survey]:
    """One for each picture in the page, from its `sample` (patches, height, width, samples)."""
    sample = straighten(sample, page)
    return [_survey_layer(page, sample, layer, settings) for layer in page.layers]


def _survey_layer(page: Page, sample: Array, layer: slice, settings: Settings) -> Survey:
    patches = sample[..., layer].astype(np.float64)
    if (hidden := hidden_pixels(sample, page, layer)) is not None:
        patches[hidden] = np.nan
    pixels = spread_pixels(patches)
    # A few pixels are enough to rule out grey, which spares most pictures the full check.
    if patches.shape[-1] == 3 and _is_neutral(pixels) and _is_neutral(patches):
        patches = patches[..., :1]
    # Far outliers do no harm, and some programs mark missing data with the largest float.
    huge = pixels[np.abs(pixels) > LARGEST_PIXEL]
    if 2 * huge.size > pixels.size and huge.min() < huge.max():
        raise ValueError(f"The pixels lie beyond {LARGEST_PIXEL}. Scale them down first.")
    if settings.noise is None:
        noise = estimate_from_patches(patches, settings.sigma)
    else:
        noise = settings.noise.for_channels(patches.shape[-1])
    if pixels.size == 0:
        return Survey(layer, noise, 0.0, 0.0)
    low, centre, high = robust_range(np.sort(pixels.mean(axis=1)))
    return Survey(layer, noise, centre, high - low, is_sky(patches, noise))


def page_noise(page: Page, region: Region | None = None) -> NoiseModel:
    """Of the first picture in a page, or in a region of it."""
    pixels = page.open() if region is None else page.open()[page.checked(region)]
    return survey(page, read_sample(pixels), Settings())[0].noise


def read_sample(pixels: Sliceable) -> Array:
    return np.array([pixels[region] for region in sample_regions(*pixels.shape[:2])])


def _is_neutral(pixels: Array) -> bool:
    return not any((np.abs(pixels[..., 0] - pixels[..., other]) > 0).any() for other in (1, 2))
