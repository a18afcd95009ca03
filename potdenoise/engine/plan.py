"""Which of an image's pages are surveyed and denoised together."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from potdenoise.arrays import Region
from potdenoise.engine.frames.groups import HOP, cells_over, groups_over
from potdenoise.engine.settings import Run
from potdenoise.image.image import Image, Page
from potdenoise.image.tiles import whole
from potdenoise.noise.colour import GROUP

FEWEST_DEFAULT_BANDS = 8
# A cube is held whole. Past this many values, a file that could stream does so unless told.
LARGEST_DEFAULT_CUBE = 10**8
STEP_BYTES, MOST_AT_ONCE = 2**26, 32


@dataclass(frozen=True)
class Series:
    """Pages that share one survey: a picture alone, the bands of a cube, or a stack's frames."""

    numbers: tuple[int, ...]  # among the image's pages
    kind: Literal["picture", "cube", "frames"] = "picture"
    axis: str = ""  # the name of the one that frames lie along
    at_once: int = 1  # frames in a step

    def step(self, frame: int) -> tuple[range, range]:
        """The frames that are denoised at once with this one, and those that are read for them."""
        count = len(self.numbers)
        if self.kind != "frames":
            return range(count), range(count)
        start = frame - frame % self.at_once
        frames = range(start, min(count, start + self.at_once))
        groups = groups_over(frames, count)
        return frames, range(groups[0].start, groups[-1].stop)

    def parts(self, region: Region, shape: tuple[int, ...]) -> list[Region]:
        """What must be denoised, each in one piece, to give `region` of a page."""
        if self.kind == "frames":
            return cells_over(region, shape)
        return [whole(shape) if self.kind == "cube" else region]


def plan(image: Image, run: Run) -> list[Series]:
    """Every page that has shades is in one series."""
    together = [Series(tuple(numbers), "cube") for numbers in _cubes(image, run)]
    together = together or _stacks(image, run)
    taken = {number for series in together for number in series.numbers}
    shaded = (number for number, page in enumerate(image.pages) if page.has_shades)
    return together + [Series((number,)) for number in shaded if number not in taken]


def neighbour_axis(stack: tuple[int, ...], names: str, run: Run) -> int | None:
    """Of T and Z, the one that offers more neighbours. If asked, an axis without a name serves."""
    asked, names = run.settings.neighbours, names.ljust(len(stack), "Q")
    able = run.model.joins(GROUP)
    if asked and not able:
        raise ValueError("This model has no cascade for neighbouring frames. Use standard.")
    if asked is False or not able:
        return None
    for wanted in "TZ", "Q" * bool(asked):
        found = [at for name in wanted for at, own in enumerate(names) if own == name]
        if found := [axis for axis in found if stack[axis] > 1]:
            return max(found, key=lambda axis: min(stack[axis], GROUP))
    return None


def frames_at_once(page: Page, interleaved: int = 1) -> int:
    """A step reads past its ends, so longer ones waste less. Their results wait in memory."""
    size = math.prod(page.shape) * page.dtype.itemsize * interleaved
    return HOP * int(np.clip(STEP_BYTES // (HOP * size), 1, MOST_AT_ONCE // HOP))


def _stacks(image: Image, run: Run) -> list[Series]:
    stack = image.stack_shape
    if (axis := neighbour_axis(stack, image.axes, run)) is None:
        return []
    name, interleaved = image.axes.ljust(len(stack), "Q")[axis], math.prod(stack[axis + 1 :])
    return [
        Series(tuple(numbers), "frames", name, frames_at_once(image.pages[numbers[0]], interleaved))
        for numbers in _along(image, axis)
        if len(numbers) > 1
    ]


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
