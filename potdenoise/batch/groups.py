"""A file's pages, denoised alone, side by side, or together as a cube."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from potdenoise.arrays import Array
from potdenoise.batch.cubes import denoise_as_cube, find_cubes
from potdenoise.batch.pages import Denoiser
from potdenoise.files.image import Image, Page
from potdenoise.threads import SMALL_PICTURE, side_by_side, threaded_map

PAGES_FOR_A_THREAD = 4

Work = Callable[[dict[int, Page], Denoiser], dict[int, Array]]


def denoised(image: Image, denoiser: Denoiser) -> Image:
    """`image` with pages that denoise themselves, or their whole group, as they are read."""
    pages = [denoiser.page(number, page) for number, page in enumerate(image.pages)]
    cubes = find_cubes(image, denoiser)
    work = denoise_as_cube if cubes else _denoise_side_by_side
    for numbers in cubes or _runs_of_small_pages(image, denoiser):
        group = _Group({number: image.pages[number] for number in numbers}, denoiser, work)
        for number in numbers:
            pages[number] = denoiser.replaced(pages[number], partial(group.take, number))
    return replace(image, pages=pages)


class _Group:
    """Denoised when its first page is wanted. Each page is let go once it has been taken."""

    def __init__(self, pages: dict[int, Page], denoiser: Denoiser, work: Work) -> None:
        self._denoise = partial(work, pages, denoiser)
        self._results: dict[int, Array] = {}

    def take(self, number: int) -> Array:
        if number not in self._results:
            self._results = self._denoise()
        return self._results.pop(number)


def _runs_of_small_pages(image: Image, denoiser: Denoiser) -> list[list[int]]:
    """Writers take these whole and in order, which they need not do with streamed ones."""
    small = [
        number
        for number, page in enumerate(image.pages)
        if page.area <= SMALL_PICTURE and page.has_shades and not (page.streamed or page.preview)
    ]
    # The sample is of the first page to finish.
    if min(denoiser.threads, len(small)) < 2 or denoiser.settings.keep_sample:
        return []
    length = PAGES_FOR_A_THREAD * denoiser.threads
    return [small[start : start + length] for start in range(0, len(small), length)]


def _denoise_side_by_side(pages: dict[int, Page], denoiser: Denoiser) -> dict[int, Array]:
    # Read here, since a file's reader expects one thread.
    stored = {number: page.load() for number, page in pages.items()}
    at_once, share = side_by_side(SMALL_PICTURE, len(pages), denoiser.threads)
    alone = replace(denoiser, threads=share)

    def denoise(number: int) -> Array:
        return alone.page(number, replace(pages[number], open=lambda: stored[number])).load()

    return dict(zip(pages, threaded_map(denoise, list(pages), at_once), strict=True))
