"""The denoised image. Its pages are worked out as they are read, so that none is held early."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.engine.loop import denoise_region
from potdenoise.engine.plan import Series, plan
from potdenoise.engine.settings import Run
from potdenoise.engine.stripes import destriped
from potdenoise.engine.survey import Survey, read_sample, survey
from potdenoise.engine.unit import Unit
from potdenoise.engine.units import CubeUnit, changes, make_unit
from potdenoise.image.image import Image, Page
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.scenes import scenes_of
from potdenoise.image.tiles import corners, relative, sides, whole
from potdenoise.threads import SMALL_PICTURE, side_by_side, threaded_map

PAGES_FOR_A_THREAD = 4


@dataclass
class _Begun:
    """A series of which some pixels have yet to be handed on."""

    series: Series
    pages: list[Page]
    remaining: int  # pixels
    sources: dict[int, Sliceable] = field(default_factory=dict)  # the frames that are open
    surveys: list[Survey] | None = None
    units: list[Unit] | None = None
    waiting: dict[object, Array] = field(default_factory=dict)  # by frame and region

    def source(self, frame: int) -> Sliceable:
        if frame not in self.sources:
            self.sources[frame] = self.pages[frame].open()
        return self.sources[frame]

    def surveyed(self, run: Run) -> list[Survey]:
        if self.surveys is None:
            page = self.pages[0]
            self.surveys = survey(page, read_sample(self.source(0))[None], run.settings)
            for number in self.series.numbers if not page.preview else ():
                for found in self.surveys:
                    run.findings.sigmas[number, found.samples.start] = found.noise.sigma
                    if changes(found, run.settings):
                        run.findings.treated_as.update(found.treated_as)
        return self.surveys

    def denoise(self, frame: int, region: Region, run: Run) -> None:
        """Leave `region` of this frame waiting, with that of the others in its step."""
        if self.units is None and self.series.kind == "cube":
            self.units = [CubeUnit(self.series.numbers, run)]
        elif self.units is None:
            self.units = [make_unit(found, run) for found in self.surveyed(run)]
        frames, needed = self.series.step(frame)
        self.sources = {each: self.source(each) for each in needed}
        results = denoise_region(self.pages[0], self.sources, self.units, frames, region, run)
        self.waiting |= {(f, corners(region)): r for f, r in zip(frames, results, strict=True)}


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

    @property
    def has_cubes(self) -> bool:
        return any(series.kind == "cube" for series, _ in self._places.values())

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
        done = whole(page.shape) if series.kind == "cube" else region
        key = frame, corners(done)
        if key not in begun.waiting:
            if region == whole(page.shape) and len(small := self._small_pages(number)) > 1:
                self._side_by_side(small)
            else:
                begun.denoise(frame, done, self._run)
        pixels = begun.waiting.pop(key) if done == region else begun.waiting[key]
        begun.remaining -= math.prod(sides(region))
        if begun.remaining <= 0:
            del self._begun[series.numbers[0]]
        return pixels[relative(region, done)]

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
        for _ in threaded_map(
            lambda each: each.denoise(0, whole(each.pages[0].shape), run), small, at_once
        ):
            pass
