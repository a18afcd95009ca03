"""A burst as one picture: the mean of its shots where they agree, and the noise that is left."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from numbers import Integral

import cv2

from potdenoise.arrays import Array
from potdenoise.engine.frames.averaging import Average
from potdenoise.engine.frames.motion import opencv_threads
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Run
from potdenoise.engine.survey import Survey, survey
from potdenoise.image.image import Image, Page, Refusal
from potdenoise.image.pixels import as_stored

LONGEST_SIDE = 2**15 - 2  # OpenCV's, for resampling
LEAST_SHARE = 0.25  # of a shot that counts, below which users are told


def merged(image: Image, page: Page, others: Iterable[Array], run: Run) -> Image:
    """`image` with only `page`, joined by the `shots_like` it, and denoised."""
    if max(page.shape[:2]) > LONGEST_SIDE:
        raise Refusal(f"shots to merge may have up to {LONGEST_SIDE} pixels on a side.")
    if not page.has_shades or page.premultiplied:
        raise Refusal("only grey, colour and raw pictures without premultiplied alpha can merge.")

    @cache
    def pixels() -> Array:
        mean, found, left = _averaged(page, others, run)
        place = cv2.resize(found.noise.place, left.shape[::-1]) * left
        noise = replace(found.noise, place=place / place.mean()).scaled(place.mean() ** 0.5)
        settings = replace(run.settings, sigma=None, noise=noise, bands=False, keep_sample=False)
        floats = replace(page.holding(mean), dtype=mean.dtype, mosaic=found.mosaic)
        result = Result(Image([floats]), replace(run, settings=settings)).image.pages[0].load()
        run.findings.sigmas = {(0, 0): found.noise.sigma}
        return as_stored(result, page.dtype)

    one = replace(page, open=pixels, denoised=True, streamed=False)
    return replace(image, pages=[one], stack=(), axes="", scenes=())


def _averaged(page: Page, others: Iterable[Array], run: Run) -> tuple[Array, Survey, Array]:
    """Float pixels, one shot's survey, and a map of the share of its variance that is left."""
    stored, shares = page.load(), []
    found = survey(page, lambda frame: stored, run.settings, divide=False)[0]
    with opencv_threads(run.threads):
        average = Average(replace(page, mosaic=found.mosaic), stored, found, run.threads)
        for other in others:
            shares.append(average.add(other))
            run.advance(page.area * len(page.bands))
    run.findings.treated_as.add(f"merged from {len(shares) + 1}")
    if unlike := sum(share < LEAST_SHARE for share in shares):
        run.findings.note(f"{unlike} of the shots hardly match the reference, and add little.")
    mean, left = average.finish()
    return mean, found, left


def shots_like(reference: Page, pages: Iterable[Page]) -> Iterator[Array]:
    """Their pixels, which are read as they are reached."""
    for page in pages:
        if (own := _kind(page)) != (wanted := _kind(reference)):
            raise Refusal(f"shots to merge must be alike, but one is {own} and one {wanted}.")
        yield page.load()


def check_reference(reference: int, count: int) -> None:
    if count < 2:
        raise ValueError(f"Merging needs two shots or more, not {count}.")
    if not isinstance(reference, Integral) or not 0 <= reference < count:
        raise ValueError(f"reference must be from 0 to {count - 1}, not {reference}.")


def _kind(page: Page) -> str:
    height, width, samples = page.shape
    return f"{width} x {height} x {samples} {page.dtype} {page.mosaic}".strip()
