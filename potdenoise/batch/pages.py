"""Pages that denoise themselves as a writer reads them, so that nothing is held before its time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.batch.settings import Findings, Settings
from potdenoise.files.image import Page
from potdenoise.files.samples import by_rows, opacity, straighten, viewable
from potdenoise.pipeline.job import Job
from potdenoise.pipeline.picture import Picture
from potdenoise.pipeline.survey import survey
from potdenoise.pipeline.windows import Window, placed
from potdenoise.tiles import corners, relative


@dataclass
class Denoiser:
    """The work on one file."""

    settings: Settings
    model: Any
    threads: int
    advance: Callable[[int], None]  # told of every tile's samples; may raise, to stop the work
    findings: Findings = field(default_factory=Findings)

    def page(self, number: int, page: Page) -> Page:
        if not page.has_shades:
            return page
        return self.replaced(page, partial(self._open, number, page))

    def replaced(self, page: Page, open: Callable[[], Sliceable]) -> Page:
        changes = self.settings.strength > 0 and self.settings.sigma != 0
        return replace(page, open=open, denoised=changes)

    def finish(self, page: Page, stored: Array, before: Array, after: Array) -> Array:
        """Denoised straight colours, `after`, in the terms and range of the `stored` pixels."""
        if page.premultiplied:
            after = by_rows(partial(_premultiplied, page), stored, before, after)
        if page.maximum:
            np.minimum(after, np.maximum(stored, page.maximum), out=after)
        if page.nodata is not None:
            np.copyto(after, stored, where=after == page.nodata)  # or data would turn into a hole
        if self.settings.keep_sample and self.findings.sample is None:
            self.findings.sample = viewable(stored, page)[0], viewable(after, page)[0]
        return after

    def _open(self, number: int, page: Page) -> Window:
        source = page.open()

        @cache  # every layer is surveyed in the same places
        def patch(box: tuple[tuple[int, int], ...]) -> Array:
            return straight(source[tuple(slice(*side) for side in box)], page)

        patches = Window(page.shape, page.dtype, lambda region: patch(corners(region)))
        surveys = [survey(_picture(patches, page, at), self.settings.sigma) for at in page.layers]
        if not page.preview:
            for layer, found in zip(page.layers, surveys, strict=True):
                self.findings.sigmas[number, layer.start] = found.noise.sigma
        jobs = [Job(self.model, found, self.settings.strength) for found in surveys]
        return Window(page.shape, page.dtype, partial(self._read, page, source, jobs))

    def _read(self, page: Page, source: Sliceable, jobs: list[Job], region: Region) -> Array:
        rows, columns = (
            slice(min(side.start for side in sides), max(side.stop for side in sides))
            for sides in zip(*(job.source_region(region, page.shape) for job in jobs), strict=True)
        )
        stored = source[rows, columns]
        block, wanted = straight(stored, page), relative(region, (rows, columns))
        pixels = placed(block, (rows, columns), page.shape)
        result = block[wanted].copy()
        for layer, job in zip(page.layers, jobs, strict=True):
            picture = _picture(pixels, page, layer)
            for area in job.run(picture, result[..., layer], self.threads, region):
                self.advance(0 if page.preview else area * picture.pixels.shape[2])
        return self.finish(page, stored[wanted], block[wanted], result)


def straight(stored: Array, page: Page) -> Array:
    return straighten(stored, page) if page.premultiplied else stored


def visible(pixels: Array, page: Page, layer: slice) -> Array:
    """Zero where a layer is transparent or has no data."""
    shown = np.array(True) if page.alpha is None else pixels[..., page.alpha] != 0
    return shown if page.nodata is None else shown & (pixels[..., layer] != page.nodata).any(-1)


def _picture(pixels: Sliceable, page: Page, layer: slice) -> Picture:
    height, width, _ = page.shape
    shape = (height, width, layer.stop - layer.start)
    colours = Window(shape, page.dtype, lambda region: pixels[region][..., layer])
    if page.alpha is None and page.nodata is None:
        return Picture(colours)
    return Picture(
        colours, Window(shape[:2], np.dtype(bool), lambda at: visible(pixels[at], page, layer))
    )


def _premultiplied(page: Page, stored: Array, before: Array, after: Array) -> Array:
    """Only the change is multiplied by alpha, so that dividing and rounding lose nothing."""
    change = np.subtract(
        after, before, out=np.zeros(after.shape), where=after != before, dtype=float
    )
    return stored + change * opacity(stored, page)
