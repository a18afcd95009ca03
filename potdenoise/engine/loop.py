"""The one loop that every route maps over: read a region, denoise its tiles, and hand it on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.engine.settings import Run
from potdenoise.engine.unit import Block, Unit
from potdenoise.image.holes import keep_holes
from potdenoise.image.image import Page
from potdenoise.image.samples import premultiply, straighten, viewable
from potdenoise.image.tiles import hull, relative, sides, split
from potdenoise.threads import threaded_map


def denoise_region(
    page: Page,
    sources: Mapping[int, Sliceable],
    units: Sequence[Unit],
    frames: range,
    region: Region,
    run: Run,
) -> list[Array]:
    """`region` of each of `frames`, from `sources`: all the frames that those depend on."""
    if any(unit.samples.start == page.alpha for unit in units):  # it turned out to be a picture
        page = replace(page, alpha=None)
    outer = hull([unit.source_region(region, page.shape) for unit in units])
    stored = {frame: np.asarray(source[outer]) for frame, source in sources.items()}
    block = Block(page, outer, {frame: straighten(each, page) for frame, each in stored.items()})
    wanted = relative(region, outer)
    results = [np.empty((*sides(region), page.shape[2]), page.dtype) for _ in frames]
    if page.alpha is not None:
        for frame, result in zip(frames, results, strict=True):
            result[..., page.alpha] = stored[frame][*wanted, page.alpha]

    def fill(unit: Unit, tile: Region) -> int:
        for result, pixels in zip(results, unit.denoise(block, tile, frames), strict=True):
            result[*relative(tile, region), unit.samples] = pixels
        return len(frames) * pixels.size

    for unit in units:
        tiles = split(region, unit.grain, run.threads)
        for samples in threaded_map(partial(fill, unit), tiles, run.threads):
            run.advance(0 if page.preview else samples)
    return [
        _as_stored(page, stored[frame][wanted], block.frames[frame][wanted], result, run)
        for frame, result in zip(frames, results, strict=True)
    ]


def _as_stored(page: Page, stored: Array, before: Array, after: Array, run: Run) -> Array:
    """Denoised straight colours, `after`, in the terms and range of the `stored` pixels."""
    if page.premultiplied:
        after = premultiply(stored, before, after, page)
    if page.maximum:
        np.minimum(after, np.maximum(stored, page.maximum), out=after)
    if page.nodata is not None:
        keep_holes(after, stored, page.nodata)
    if run.settings.keep_sample and run.findings.sample is None:
        run.findings.sample = viewable(stored, page)[0], viewable(after, page)[0]
    return after
