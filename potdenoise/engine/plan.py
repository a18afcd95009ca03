"""Which of an image's pages are surveyed and denoised together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from potdenoise.engine.settings import Run
from potdenoise.image.image import Image, Page

FEWEST_DEFAULT_BANDS = 8
# A cube is held whole. Past this many values, a file that could stream does so unless told.
LARGEST_DEFAULT_CUBE = 10**8


@dataclass(frozen=True)
class Series:
    """Pages that share one survey: a picture alone, or the bands of a cube."""

    numbers: tuple[int, ...]  # among the image's pages
    kind: Literal["picture", "cube"] = "picture"

    def step(self, frame: int) -> tuple[range, range]:
        """The frames that are denoised at once with this one, and those that are read for them."""
        every = range(len(self.numbers))
        return every, every


def plan(image: Image, run: Run) -> list[Series]:
    """Every page that has shades is in one series."""
    together = [Series(tuple(numbers), "cube") for numbers in _cubes(image, run)]
    taken = {number for series in together for number in series.numbers}
    shaded = (number for number, page in enumerate(image.pages) if page.has_shades)
    return together + [Series((number,)) for number in shaded if number not in taken]


def _along(image: Image, axis: int | None) -> list[list[int]]:
    """The like pages that differ only in their place along `axis`; with None, in any place."""
    groups = defaultdict(list)
    main = [number for number, page in enumerate(image.pages) if not page.preview]
    for number, index in zip(main, np.ndindex(image.stack_shape), strict=True):
        page = image.pages[number]
        if page.has_shades:
            others = None if axis is None else index[:axis] + index[axis + 1 :]
            groups[others, page.shape, page.dtype].append(number)
    return list(groups.values())


def _cubes(image: Image, run: Run) -> list[list[int]]:
    asked = run.settings.bands
    if asked is False or run.settings.noise is not None:
        return []
    if "C" in image.axes:
        groups = _along(image, image.axes.index("C"))
    else:
        groups = []
        for like in _along(image, None):
            as_frames = asked and len(image.pages[like[0]].layers) == 1
            groups += [like] if as_frames else [[number] for number in like]
    return [group for group in groups if _is_cube([image.pages[n] for n in group], run)]


def _is_cube(pages: list[Page], run: Run) -> bool:
    first = pages[0]
    if run.settings.bands:
        return len(pages) * len(first.layers) > 1
    bands = len(pages) * len(first.bands)
    if bands < FEWEST_DEFAULT_BANDS or first.colour == "other":
        return False
    if bands * first.area > LARGEST_DEFAULT_CUBE and (first.streamed or len(pages) > 1):
        run.findings.note(
            "Its bands are denoised one by one, to save memory. --bands loads them together."
        )
        return False
    return True
