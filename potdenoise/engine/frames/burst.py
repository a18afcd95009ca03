"""A burst as one picture: the mean of its shots where they agree, and the noise that is left."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral

import cv2

from potdenoise.arrays import Array
from potdenoise.engine.frames.averaging import Average
from potdenoise.engine.frames.motion import opencv_threads
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Run
from potdenoise.engine.survey import survey
from potdenoise.image.image import Image, Page, Refusal
from potdenoise.image.pixels import as_stored
from potdenoise.noise.sampling import read_sample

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
            average = Average(replace(page, mosaic=found.mosaic), stored, found, run.threads)
            for other in others:
                average.add(other.load())
                run.advance(page.area * len(page.bands))
        mean, left = average.finish()
        del average
        left = cv2.resize(
            left, [-(-n // 2) for n in left.shape[::-1]], interpolation=cv2.INTER_AREA
        )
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
