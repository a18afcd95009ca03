"""The unit of one grey or colour picture."""

from collections.abc import Sequence

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.conversion import to_pixels, to_planes
from potdenoise.engine.hidden import FILL_REACH, fill_hidden
from potdenoise.engine.settings import Run
from potdenoise.engine.sky import FLUX_REACH, conserving_flux
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.image.tiles import relative, with_margin
from potdenoise.noise.model import LEVEL_WINDOW
from potdenoise.threads import one_blas_thread


class PictureUnit(Unit):
    def __init__(self, found: Survey, run: Run) -> None:
        self.found, self.samples = found, found.samples
        self.noise = found.noise.scaled(run.settings.strength)
        unit = self.noise.sigma
        with one_blas_thread():
            self.filter = run.model.prepare(self.noise.spectrum / unit**2, found.contrast / unit)
        self.grain = self.filter.grain

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        reach = self.filter.reach + LEVEL_WINDOW // 2 + FILL_REACH + self.found.sky * FLUX_REACH
        return with_margin(region, shape, reach, self.filter.period)

    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        outer = self.source_region(tile, block.page.shape)
        pixels, hidden = block.read(frames[0], outer, self.samples)
        wanted = relative(tile, outer)
        channels, centre, unit = len(self.noise.spectrum), self.found.centre, self.noise.sigma
        planes = to_planes(self._whole_periods(pixels), channels, centre, unit)
        if hidden is not None:
            fill_hidden(planes, self._whole_periods(hidden))
        level = self.noise.level(planes[0], centre, unit / np.sqrt(channels))
        needed = with_margin(wanted, pixels.shape, self.found.sky * FLUX_REACH, 1)
        change = self.filter.run(planes, level, needed)
        if not np.isfinite(change).all():
            raise ValueError("The model overflows on these pixels. Try another model.")
        change -= planes[:, *needed]
        if self.found.sky:
            change = conserving_flux(change)[:, *relative(wanted, needed)].copy()
        result = to_pixels(pixels[wanted], change, unit, self.noise)
        if hidden is not None:
            np.copyto(result, pixels[wanted], where=hidden[wanted][..., None])
        return [result]

    def _whole_periods(self, array: Array) -> Array:
        period = self.filter.period
        extra = [(0, max(-side % period, 2 * period - side)) for side in array.shape[:2]]
        if extra == [(0, 0), (0, 0)]:
            return array
        return np.pad(array, extra + [(0, 0)] * (array.ndim - 2), "reflect")
