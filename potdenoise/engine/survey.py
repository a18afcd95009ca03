"""What is learned of a whole picture, from a sample of it, before any tile is filtered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.engine.constant import Constancy
from potdenoise.engine.hot_pixels import mended
from potdenoise.engine.settings import Settings
from potdenoise.engine.sparse import PHOTONS, Sparse
from potdenoise.engine.subject import misses_subject, subject_patches
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Page
from potdenoise.image.samples import straighten
from potdenoise.noise.along import STEADY, Along, fixed_share, is_structure, slow_changes
from potdenoise.noise.blocks import cut_blocks
from potdenoise.noise.content import bayer_pattern, behave_as_colour, is_mask
from potdenoise.noise.estimation import estimate_from_patches
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import read_patches, read_sample
from potdenoise.noise.sensor import mosaic_noise
from potdenoise.noise.stars import is_star_field
from potdenoise.noise.values import clipped_range, read_values, robust_range, spread_pixels
from potdenoise.threads import one_blas_thread

LARGEST_PIXEL = 1e120  # sums of squares must fit in a float
HARMLESS_HOT_SHARE = 2e-4
# Times the whole range of the pixels. Told of stronger noise, filters draw patterns of their own.
STRONGEST = 3


@dataclass(frozen=True)
class Survey:
    samples: slice  # of the page
    noise: NoiseModel  # with one channel for grey stored as RGB, and for a mosaic's sites
    centre: float = 0.0  # a typical brightness, taken off before the cast to float32
    contrast: float = 1.0  # the robust range of brightness
    strongest: float = np.inf  # the deviation past which a filter is told of no more noise
    clipped: tuple[float, float] = (-np.inf, np.inf)  # the range that the values were held to
    constancy: Constancy = field(default_factory=Constancy)
    mosaic: str = ""  # as in `Page`
    separate: bool = False  # one of the channels that a colour's place held
    keep_flux: bool = False
    hot_pixels: bool = False
    sparse: Sparse | None = None
    along: Along = field(default_factory=Along)

    @property
    def few_counts(self) -> bool:
        """Whether rounding to whole numbers would undo much of the denoising."""
        return self.noise.sigma < 3 and self.contrast < 40

    @property
    def treated_as(self) -> list[str]:
        flags = self.mosaic, self.separate, self.keep_flux, self.hot_pixels
        names = "mosaic", "separate channels", "keep flux", "hot pixels"
        return [name for name, flag in zip(names, flags, strict=True) if flag]


def page_noise(page: Page, region: Region | None = None) -> NoiseModel:
    """Of the first picture in a page; or, to serve other pictures, of a region of it."""
    pixels = page.open()
    if region is not None:
        pixels = pixels[page.checked(region)]
        page = replace(page, shape=pixels.shape)
    noise = survey(page, lambda frame: pixels, Settings(), divide=False)[0].noise
    return noise if region is None else noise.without_place()


def survey(
    page: Page,
    open_frame: Callable[[int], Sliceable],
    settings: Settings,
    frames: Sequence[int] = (0,),
    divide: bool = True,
) -> list[Survey]:
    """One for each picture in a page, from those `frames` of its series.

    `divide` lets the channels of a colour go apart, if they do not behave as one.
    """
    sample = np.array([read_sample(open_frame(frame)) for frame in frames])
    if misses_subject(page, sample) and (patches := subject_patches(page, map(open_frame, frames))):
        sample = np.array([read_patches(open_frame(frame), patches) for frame in frames])
        surveys = survey_sample(page, sample, settings, frames, divide)
        if settings.noise is None:  # the patches no longer say where in the picture they lay
            surveys = [replace(found, noise=found.noise.without_place()) for found in surveys]
        return surveys
    return survey_sample(page, sample, settings, frames, divide)


@one_blas_thread()
def survey_sample(
    page: Page, sample: Array, settings: Settings, frames: Sequence[int], divide: bool = True
) -> list[Survey]:
    """`survey`, from a `sample` of (frames, height, width, samples)."""
    sample = straighten(sample, page)
    if divide and page.alpha is not None and page.alpha_assumed:
        fourth = _floats(replace(page, alpha=None), sample, slice(page.alpha, page.alpha + 1))
        if not is_mask(fourth) and estimate_from_patches(fourth).sigma > 0:
            page = replace(page, alpha=None)
    surveys = []
    for layer in page.layers:
        patches = _floats(page, sample, layer)
        if patches.shape[-1] == 3 and _is_neutral(patches):
            patches = patches[..., :1]
        elif (
            patches.shape[-1] == 3 and divide and settings.noise is None and not _is_colour(patches)
        ):
            for at in range(3):
                alone = _survey_layer(
                    page, patches[..., at : at + 1], slice(at, at + 1), settings, frames
                )
                surveys.append(replace(alone, separate=True))
            continue
        found = _survey_layer(page, patches, layer, settings, frames)
        surveys.append(replace(found, separate=layer.start == 3 and page.alpha_assumed))
    return surveys


def _floats(page: Page, sample: Array, layer: slice) -> Array:
    patches = sample[..., layer].astype(np.float64)
    if (hidden := hidden_pixels(sample, page, layer)) is not None:
        patches[hidden] = np.nan
    pixels = spread_pixels(patches)
    # Far outliers do no harm, and some programs mark missing data with the largest float.
    huge = pixels[np.abs(pixels) > LARGEST_PIXEL]
    if 2 * huge.size > pixels.size and huge.min() < huge.max():
        raise ValueError(f"The pixels lie beyond {LARGEST_PIXEL}. Scale them down first.")
    return patches


def _is_neutral(patches: Array) -> bool:
    # A few pixels are enough to rule out grey, which spares most pictures the full check.
    parts = spread_pixels(patches), patches
    return not any((np.abs(p[..., 0] - p[..., other]) > 0).any() for p in parts for other in (1, 2))


def _is_colour(patches: Array) -> bool:
    values = read_values(patches)
    return values.span == 0 or behave_as_colour(cut_blocks(patches, values)[0])


def _survey_layer(
    page: Page, patches: Array, layer: slice, settings: Settings, frames: Sequence[int]
) -> Survey:
    values, mosaic = read_values(patches), page.mosaic
    if values.span and page.shape[2] == 1 and not mosaic:
        mosaic = bayer_pattern(cut_blocks(patches, values)[0])
    if mosaic := mosaic * (min(page.shape[:2]) > 1):
        height, width = (side // 2 * 2 for side in patches.shape[1:3])
        patches = np.vstack([patches[:, y:height:2, x:width:2] for y, x in np.ndindex(2, 2)])
    strongest = STRONGEST * (np.fmax.reduce(patches, None) - np.fmin.reduce(patches, None))
    strongest = float(strongest) if strongest > 0 else np.inf
    if settings.sigma is not None:
        settings = replace(settings, sigma=min(settings.sigma, strongest))
    noise = _noise(patches, bool(mosaic), settings)
    hot_pixels = bool(mosaic) if settings.hot_pixels is None else settings.hot_pixels
    if hot_pixels and noise.sigma:  # they pass for noise, under which the fainter of them hide
        without = np.array([mended(frame, None, noise, 1) for frame in patches])
        if np.mean(np.abs(without - patches) > 0) > HARMLESS_HOT_SHARE:
            noise = _noise(patches := without, bool(mosaic), settings)
    if values.span == 0:
        return Survey(layer, noise, values.centre, 0.0)
    along = Along()
    if len(frames) > 1 and noise.sigma and not mosaic:
        noise, along = _noise_along(patches, noise, settings, frames)
    low, centre, high = robust_range(np.sort(spread_pixels(patches).mean(axis=1)))
    keep_flux, sparse = settings.keep_flux, Sparse.of(patches, noise)
    noise, photons = (sparse.counted(noise), sparse.photons) if sparse else (noise, np.inf)
    if keep_flux is None:
        keep_flux = page.photometric or (
            photons > PHOTONS[0] and is_star_field(patches, values, noise)
        )
    return Survey(
        layer,
        noise,
        centre,
        high - low,
        strongest,
        clipped_range(patches),
        Constancy.of(noise, values.step, photons),
        mosaic,
        keep_flux=keep_flux,
        hot_pixels=hot_pixels,
        sparse=sparse,
        along=along,
    )


def _noise(patches: Array, mosaic: bool, settings: Settings) -> NoiseModel:
    if settings.noise is not None:
        return settings.noise.for_channels(patches.shape[-1])
    if mosaic and settings.sigma is None and (noise := mosaic_noise(patches)):
        return noise
    return estimate_from_patches(patches, settings.sigma)


def _noise_along(
    patches: Array, noise: NoiseModel, settings: Settings, frames: Sequence[int]
) -> tuple[NoiseModel, Along]:
    along = Along(frames, np.ones(len(frames)))
    if blind := settings.noise is None and settings.sigma is None:
        along = Along(frames, slow_changes(patches, noise))
        usual = np.abs(np.log(along.factors)) < STEADY
        if usual.any() and not usual.all():  # the others would have blurred the estimate
            again = estimate_from_patches(patches[usual])
            noise = again if again.sigma else noise
            along = Along(frames, slow_changes(patches, noise))
    along = replace(along, fixed=fixed_share(patches, along, noise))
    return noise.scaled(0) if blind and is_structure(along, noise) else noise, along
