"""The denoised image. Its pages are worked out as they are read, so that none is held early."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.engine.loop import denoise_region
from potdenoise.engine.plan import Series, plan
from potdenoise.engine.settings import Run
from potdenoise.engine.stripes import destriped
from potdenoise.engine.survey import Survey, survey
from potdenoise.engine.unit import Unit
from potdenoise.engine.units import changes, make_unit, uses_neighbours
from potdenoise.image.image import Image, Page
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.scenes import scenes_of
from potdenoise.image.tiles import corners, overlap, relative, sides, whole
from potdenoise.noise.along import sampled_frames
from potdenoise.threads import SMALL_PICTURE, for_each, side_by_side

PAGES_FOR_A_THREAD = 4
ALONE = "It has no neighbours. They are the frames of one file, so save a sequence as one stack."
UNUSED = "Its neighbours were not used, as they are mosaics or share most of their noise."


@dataclass
class _Begun:
    """A series of which some pixels have yet to be handed on."""

    series: Series
    pages: list[Page]
    remaining: int  # pixels
    sources: dict[int, Sliceable] = field(default_factory=dict)  # the frames that are open
    surveys: list[Survey] | None = None
    units: list[Unit] | None = None
    # By frame and region: the pixels, and how many of them have yet to be taken.
    waiting: dict[object, tuple[Array, int]] = field(default_factory=dict)

    def source(self, frame: int) -> Sliceable:
        if frame not in self.sources:
            self.sources[frame] = self.pages[frame].open()
        return self.sources[frame]

    def surveyed(self, run: Run) -> list[Survey]:
        if self.surveys is None:
            page, frames = self.pages[0], sampled_frames(len(self.pages))

            def open_frame(frame: int) -> Sliceable:  # only the first is needed again soon
                return self.pages[frame].open() if frame else self.source(0)

            self.surveys = survey(page, open_frame, run.settings, frames)
            for found in self.surveys if not page.preview else ():
                self._report(found, run)
        return self.surveys

    def _report(self, found: Survey, run: Run) -> None:
        for frame, number in enumerate(self.series.numbers):
            sigma = found.noise.sigma * math.sqrt(found.along.factor(frame))
            run.findings.sigmas[number, found.samples.start] = sigma
        if (run.settings.sigma or 0) > found.strongest:
            run.findings.note(
                "--sigma is far beyond the range of its pixels. It counts in the file's own units."
            )
        if changes(found, run.settings):
            run.findings.treated_as.update(found.treated_as)
            if self.pages[0].dtype.kind != "f" and found.few_counts:
                run.findings.note("It has few counts, so --dtype float32 would keep finer shades.")
            if self.series.kind == "frames" and uses_neighbours(found):
                run.findings.treated_as.add(f"neighbours along {self.series.axis}")
            elif run.settings.neighbours:
                run.findings.note(UNUSED if self.series.kind == "frames" else ALONE)

    def denoise(self, frame: int, region: Region, run: Run) -> None:
        """Leave `region` of this frame waiting, with that of the others in its step."""
        if self.units is None and self.series.kind == "cube":
            from potdenoise.engine.bands.unit import CubeUnit  # SciPy's filters are slow to import

            self.units = [CubeUnit(self.series.numbers, run)]
        elif self.units is None:
            self.units = [make_unit(found, run, len(self.pages)) for found in self.surveyed(run)]
        frames, needed = self.series.step(frame)
        self.sources = {each: self.sources[each] for each in needed if each in self.sources}
        sources = {each: self.source(each) for each in needed}
        results = denoise_region(self.pages[0], sources, self.units, frames, region, run)
        for each, pixels in zip(frames, results, strict=True):
            self.waiting[each, corners(region)] = pixels, math.prod(sides(region))

    def take(self, frame: int, part: Region, region: Region) -> Array:
        """`region` of a waiting `part`, which is let go once all of it has been taken."""
        pixels, left = self.waiting.pop(key := (frame, corners(part)))
        area = math.prod(sides(region))
        self.remaining -= area
        if left > area:
            self.waiting[key] = pixels, left - area
        return pixels[relative(region, part)]


class Result:
    def __init__(self, image: Image, run: Run) -> None:
        if run.settings.stripes:
            image = replace(image, pages=[destriped(page) for page in image.pages])
            run.findings.treated_as.add("stripes")
        self._image, self._run = image, run
        self._begun: dict[int, _Begun] = {}  # by the series' first page
        planned = [
            replace(series, numbers=tuple(first + number for number in series.numbers))
            for first, scene in scenes_of(image).items()
            for series in plan(scene, run)
        ]
        self._places = {
            number: (series, frame)
            for series in planned
            for frame, number in enumerate(series.numbers)
        }
        for note in image.notes:
            run.findings.note(note)

    @property
    def image(self) -> Image:
        def denoised(number: int, page: Page) -> Page:
            pixels = LazyPixels(page.shape, page.dtype, partial(self.read, number))
            return replace(page, open=lambda: pixels, denoised=self._run.settings.may_change)

        pages = enumerate(self._image.pages)
        changed = [denoised(n, page) if n in self._places else page for n, page in pages]
        return replace(self._image, pages=changed)

    def changes_anything(self) -> bool:
        """Surveys series until one has noise to remove."""
        settings = self._run.settings
        for number, (series, frame) in sorted(self._places.items()):
            if frame or self._image.pages[number].preview:
                continue
            if series.kind == "cube":
                return settings.may_change
            surveys = self._begin(series).surveyed(self._run)
            if settings.stripes or any(changes(found, settings) for found in surveys):
                return True
            del self._begun[number]
        return False

    def read(self, number: int, region: Region) -> Array:
        series, frame = self._places[number]
        begun, page = self._begin(series), self._image.pages[number]
        parts, entire = series.parts(region, page.shape), region == whole(page.shape)
        for part in parts:
            if (frame, corners(part)) in begun.waiting:
                continue
            if entire and len(small := self._small_pages(number)) > 1:
                self._side_by_side(small)
            else:
                begun.denoise(frame, part, self._run)
        if entire:
            begun.sources = {}  # other series may have their turn before this one's next step
        if len(parts) == 1:
            pixels = begun.take(frame, parts[0], region)
        else:
            pixels = np.empty((*sides(region), page.shape[2]), page.dtype)
            for part in parts:
                shared = overlap(part, region)
                pixels[relative(shared, region)] = begun.take(frame, part, shared)
        if begun.remaining <= 0:
            del self._begun[series.numbers[0]]
        return pixels

    def step_of(self, number: int) -> int | None:
        """The first of the pages that are denoised at once with this one, if any others are."""
        series, frame = self._places.get(number, (Series((number,)), 0))
        return None if series.kind == "picture" else series.numbers[series.step(frame)[0].start]

    def _begin(self, series: Series) -> _Begun:
        if (first := series.numbers[0]) not in self._begun:
            pages = [self._image.pages[number] for number in series.numbers]
            self._begun[first] = _Begun(series, pages, len(pages) * pages[0].area)
        return self._begun[first]

    def _small_pages(self, first: int) -> list[_Begun]:
        """From this one on. Writers take them whole and in order, unlike streamed ones."""
        small: list[_Begun] = []
        # The sample is of the first page to finish.
        if self._run.threads > 1 and not self._run.settings.keep_sample:
            for number in range(first, first + PAGES_FOR_A_THREAD * self._run.threads):
                if number not in self._places or self._places[number][0].kind != "picture":
                    break
                page = self._image.pages[number]
                if page.area > SMALL_PICTURE or page.streamed or page.preview:
                    break
                small.append(self._begin(self._places[number][0]))
        return small

    def _side_by_side(self, small: list[_Begun]) -> None:
        for each in small:  # read here, since a file's reader expects one thread
            each.sources[0] = each.source(0)[whole(each.pages[0].shape)]
        at_once, share = side_by_side(SMALL_PICTURE, len(small), self._run.threads)
        run = replace(self._run, threads=share)
        for_each(lambda each: each.denoise(0, whole(each.pages[0].shape), run), small, at_once)
