"""A burst as one picture: the mean of its shots where they agree, and the noise that is left."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral

import cv2
import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.frames.motion import opencv_threads
from potdenoise.engine.frames.registration import Registration, resampled, resampled_sites
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Run
from potdenoise.engine.survey import Survey, read_sample, survey
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Image, Page, Refusal
from potdenoise.image.pixels import as_stored
from potdenoise.image.tiles import whole
from potdenoise.noise.model import NoiseModel, passed_by_blur

# Blurs, in pixels, through which two shots are compared: a wide, faint ghost shows only in a wide
# one. With each, a shot counts in full up to the first mismatch and not at all from the second, in
# times what noise alone would give.
TOLERANCES = {0.8: (1.9, 3.5), 2.0: (2.8, 5.0), 5.0: (4.5, 9.0)}
PLACE_SIDE = 4  # pixels to a cell of the map of the noise that is left
LONGEST_SIDE = 2**15 - 2  # OpenCV's, for resampling


def merged(image: Image, reference: int, more: Sequence[Page], run: Run) -> Image:
    """One of the pages of `image`, joined by its others and by `more`, and denoised."""
    others = [*image.main_pages, *more]
    check_reference(reference, len(others))
    page = others.pop(reference)
    for other in others:
        if (own := _kind(other)) != _kind(page):
            raise Refusal(f"shots to merge must be alike, but one is {own} and one {_kind(page)}.")
    if max(page.shape[:2]) > LONGEST_SIDE:
        raise Refusal(f"shots to merge may have up to {LONGEST_SIDE} pixels on a side.")
    if not page.has_shades or page.premultiplied:
        raise Refusal("only grey, colour and raw pictures without premultiplied alpha can merge.")

    @cache
    def pixels() -> Array:
        stored = page.load()
        found = survey(page, read_sample(stored)[None], run.settings, divide=False)[0]
        with opencv_threads(run.threads):
            mean, left = _mean(replace(page, mosaic=found.mosaic), stored, others, found, run)
        place = cv2.resize(found.noise.place, left.shape[::-1]) * left
        noise = replace(found.noise, place=place / place.mean()).scaled(place.mean() ** 0.5)
        settings = replace(run.settings, sigma=None, noise=noise, bands=False, keep_sample=False)
        floats = replace(page, dtype=mean.dtype, open=lambda: mean, mosaic=found.mosaic)
        result = Result(Image([floats]), replace(run, settings=settings)).image.pages[0].load()
        run.findings.treated_as.add(f"merged from {len(others) + 1}")
        run.findings.sigmas = {(0, 0): found.noise.sigma}
        return as_stored(result, page.dtype)

    one = replace(page, open=pixels, denoised=True, streamed=False)
    return replace(image, pages=[one], stack=(), axes="", scenes=())


def check_reference(reference: int, count: int) -> None:
    if count < 2:
        raise ValueError(f"Merging needs two shots or more, not {count}.")
    if not isinstance(reference, Integral) or not 0 <= reference < count:
        raise ValueError(f"reference must be from 0 to {count - 1}, not {reference}.")


def _kind(page: Page) -> str:
    height, width, samples = page.shape
    return f"{width} x {height} x {samples} {page.dtype} {page.mosaic}".strip()


def _mean(
    page: Page, stored: Array, others: Sequence[Page], found: Survey, run: Run
) -> tuple[Array, Array]:
    """Float pixels, and a small map of the share of one shot's variance that is left in them."""
    own = _planes(page, stored, found.centre)
    registration = Registration(brightness := np.nan_to_num(own.mean(axis=0)))
    level = found.noise.level(brightness, found.centre)
    level = found.noise.by_place(level, whole(level.shape), level.shape)
    change = np.zeros_like(own)
    weights, squares = np.ones((2, *brightness.shape), np.float32)
    for other in others:
        planes = _planes(page, other.load(), found.centre)
        places = registration.places(np.nan_to_num(planes.mean(axis=0)))
        moved = (
            resampled_sites(planes, places)
            if page.mosaic
            else (resampled(p, places) for p in planes)
        )
        for plane, each, reference in zip(planes, moved, own, strict=True):
            plane[:] = _exposed_like(each, reference) - reference
        del places, moved, each
        weight = _agreement(planes, level, found.noise)
        planes *= weight
        change += planes
        weights += weight
        squares += weight**2
        run.advance(page.area * len(page.bands))
    change /= weights
    mean = stored.astype(np.result_type(stored.dtype, np.float32))
    for plane, target in zip(change, _views(page, mean), strict=True):
        target += plane[: target.shape[0], : target.shape[1]]
    size = [-(-side // PLACE_SIDE) for side in weights.shape[::-1]]
    return mean, cv2.resize(squares / weights**2, size, interpolation=cv2.INTER_AREA)


def _views(page: Page, pixels: Array) -> list[Array]:
    """Each band, or each site of a mosaic."""
    if page.mosaic:
        return [pixels[y::2, x::2, 0] for y, x in np.ndindex(2, 2)]
    return [pixels[..., band] for band in page.bands]


def _planes(page: Page, stored: Array, centre: float) -> Array:
    """Centred float32 (planes, height, width), NaN where hidden."""
    views = _views(page, stored)
    planes = np.full((len(views), *views[0].shape), np.nan, np.float32)
    for plane, view in zip(planes, views, strict=True):
        np.subtract(view, centre, plane[: view.shape[0], : view.shape[1]], casting="same_kind")
    if (hidden := hidden_pixels(stored, page, page.layers[0])) is not None:
        planes[:, hidden[::2, ::2] if page.mosaic else hidden] = np.nan
    return planes


def _exposed_like(plane: Array, reference: Array) -> Array:
    """Light flickers, and a camera's exposure and white balance wander."""
    size = [min(64, max(1, side // 8)) for side in plane.shape[::-1]]
    own, wanted = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (plane, reference)
    )
    known = np.isfinite(own + wanted)
    own, excess = own[known].astype(float), (own - wanted)[known].astype(float)
    if own.size < 16:
        return plane
    slope, offset = 0.0, float(np.median(excess))
    for _ in range(4):
        errors = np.abs(excess - slope * own - offset)
        close = errors <= 3 * np.median(errors)
        # In a flat picture the means hold only noise, which says nothing of a slope.
        spread = own[close].var() + 25 * np.median(errors) ** 2 + 1e-30
        slope = np.mean((own[close] - own[close].mean()) * excess[close]) / spread
        offset = np.mean(excess[close] - slope * own[close])
    return plane * np.float32(1 - slope) - np.float32(offset)


def _agreement(differences: Array, level: Array, noise: NoiseModel) -> Array:
    """From 0 to 1 at each pixel. The differences lose their NaNs."""
    weight = np.array(np.isfinite(differences).all(axis=0), np.float32)
    np.nan_to_num(differences, copy=False, posinf=0, neginf=0)
    small, reduction = differences, 1
    for blur, (full, none) in TOLERANCES.items():
        if blur > 2 * reduction:
            size = [-(-side // 2) for side in small.shape[:0:-1]]
            small = np.array(
                [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in small]
            )
            reduction *= 2
        energy = sum(np.square(cv2.GaussianBlur(each, (0, 0), blur / reduction)) for each in small)
        energy = cv2.GaussianBlur(energy, (0, 0), (1.5 + blur / 2) / reduction)
        expected = 2 * len(small) * (noise.spectrum * passed_by_blur(blur)).mean() + 1e-30
        mismatch = cv2.resize(energy, weight.shape[::-1]) / (level * np.float32(expected))
        # The estimate is least sure of coarse noise. Most of the frame knows better.
        mismatch /= np.quantile(mismatch[::8, ::8], 0.4).clip(1, 1 + blur)
        np.minimum(weight, ((none - mismatch) / (none - full)).clip(min=0), out=weight)
    return weight
