"""Which of a file's pages and samples are denoised together as bands, and doing so."""

from collections import defaultdict

import numpy as np

from potdenoise.arrays import Array
from potdenoise.batch.pages import Denoiser, straight, visible
from potdenoise.files.image import Image, Page
from potdenoise.pixels import as_stored

FEWEST_DEFAULT_BANDS = 8
# A cube is held whole. Past this many values, a file that could stream does so unless told.
LARGEST_DEFAULT_CUBE = 10**8


def find_cubes(image: Image, denoiser: Denoiser) -> list[list[int]]:
    """The numbers of the pages in each cube."""
    asked = denoiser.settings.bands
    if asked is False:
        return []
    groups = defaultdict(list)
    main = [number for number, page in enumerate(image.pages) if not page.preview]
    for number, index in zip(main, np.ndindex(image.stack_shape), strict=True):
        page = image.pages[number]
        key: object = number
        if image.band_axis is not None:
            key = index[: image.band_axis] + index[image.band_axis + 1 :]
        elif asked and len(page.layers) == 1:
            key = "every page"
        if page.has_shades:
            groups[key, page.shape, page.dtype].append(number)
    return [
        numbers
        for numbers in groups.values()
        if _is_cube([image.pages[number] for number in numbers], denoiser)
    ]


def _is_cube(pages: list[Page], denoiser: Denoiser) -> bool:
    first = pages[0]
    if denoiser.settings.bands:
        return len(pages) * len(first.layers) > 1
    bands = len(pages) * len(first.bands)
    if bands < FEWEST_DEFAULT_BANDS or first.colour == "other":
        return False
    if bands * first.area > LARGEST_DEFAULT_CUBE and (first.streamed or len(pages) > 1):
        denoiser.findings.note(
            "Its bands are denoised one by one, to save memory. --bands loads them together."
        )
        return False
    return True


def denoise_as_cube(pages: dict[int, Page], denoiser: Denoiser) -> dict[int, Array]:
    from potdenoise.pipeline.bands import denoise_cube

    stored = {number: page.load() for number, page in pages.items()}
    before = {number: straight(stored[number], page) for number, page in pages.items()}
    bands = [(number, band) for number, page in pages.items() for band in page.bands]
    cube = np.array([_band(before[number], pages[number], band) for number, band in bands])
    size, done = cube.size, 0

    def progress(share: float) -> None:
        nonlocal done
        denoiser.advance(int(share * size) - done)
        done = int(share * size)

    found = denoise_cube(
        cube,
        sigma=denoiser.settings.sigma,
        model=denoiser.model,
        strength=denoiser.settings.strength,
        threads=denoiser.threads,
        progress=progress,
    )
    del cube
    denoiser.findings.components[min(pages)] = found.n_components
    denoiser.findings.sigmas.update(zip(bands, map(float, found.noise), strict=True))
    after = {number: pixels.copy() for number, pixels in before.items()}
    for (number, band), plane in zip(bands, found.cube, strict=True):
        known = ~np.isnan(plane)
        after[number][..., band][known] = as_stored(plane[known], pages[number].dtype)
    return {
        number: denoiser.finish(page, stored[number], before[number], after[number])
        for number, page in pages.items()
    }


def _band(pixels: Array, page: Page, band: int) -> Array:
    """A band, with NaN where it is hidden."""
    shown = visible(pixels, page, slice(band, band + 1))
    if np.all(shown):
        return pixels[..., band]
    return np.where(shown, pixels[..., band], np.float32("nan"))
