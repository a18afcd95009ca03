"""One picture's denoising, ready to run on any region of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.filtering import Model, TileFilter
from potdenoise.noise.model import LEVEL_WINDOW, NoiseModel
from potdenoise.pipeline.conversion import to_pixels, to_planes
from potdenoise.pipeline.hidden import FILL_REACH, fill_hidden
from potdenoise.pipeline.picture import Picture
from potdenoise.pipeline.sky import FLUX_REACH, conserving_flux
from potdenoise.pipeline.survey import Survey
from potdenoise.threads import available_cores, kept, one_blas_thread, threaded_map
from potdenoise.tiles import relative, split, whole, with_margin


@dataclass(frozen=True)
class Job:
    model: Model
    survey: Survey
    strength: float = 1.0

    @kept
    def noise(self) -> NoiseModel:
        return self.survey.noise.scaled(self.strength)

    @kept
    def filter(self) -> TileFilter:
        unit = self.noise.sigma
        with one_blas_thread():
            return self.model.prepare(self.noise.spectrum / unit**2, self.survey.contrast / unit)

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        """All that `region` of a picture of `shape` depends on."""
        if self.noise.sigma == 0:
            return region
        reach = self.filter.reach + LEVEL_WINDOW // 2 + FILL_REACH + self.survey.sky * FLUX_REACH
        return with_margin(region, shape, reach, self.filter.period)

    def tile(self, picture: Picture, region: Region) -> Array:
        """The denoised pixels of `region`. They do not depend on how the picture is divided."""
        outer = self.source_region(region, picture.pixels.shape)
        pixels, hidden = picture.read(outer)
        if self.noise.sigma == 0:
            return pixels
        wanted = relative(region, outer)
        channels, centre, unit = len(self.noise.spectrum), self.survey.centre, self.noise.sigma
        planes = to_planes(self._whole_periods(pixels), channels, centre, unit)
        if hidden is not None:
            fill_hidden(planes, self._whole_periods(hidden))
        level = self.noise.level(planes[0], centre, unit / np.sqrt(channels))
        needed = with_margin(wanted, pixels.shape, self.survey.sky * FLUX_REACH, 1)
        change = self.filter.run(planes, level, needed)
        if not np.isfinite(change).all():
            raise ValueError("The model overflows on these pixels. Try another model.")
        change -= planes[:, *needed]
        if self.survey.sky:
            change = conserving_flux(change)[:, *relative(wanted, needed)].copy()
        result = to_pixels(pixels[wanted], change, unit, self.noise)
        if hidden is not None:
            np.copyto(result, pixels[wanted], where=hidden[wanted][..., None])
        return result

    def run(
        self, picture: Picture, target: Any, threads: int | None = None, part: Region | None = None
    ) -> Iterator[int]:
        """Fill `target` with the picture, or with a `part` of it, and yield each tile's area.

        The target must not be the picture's own memory.
        """
        threads = threads or available_cores()
        part = part or whole(picture.pixels.shape)
        grain = self.filter.grain if self.noise.sigma else TileFilter.grain
        regions = split(part, grain, threads)

        def fill(region: Region) -> int:
            target[relative(region, part)] = result = self.tile(picture, region)
            return result.shape[0] * result.shape[1]

        yield from threaded_map(fill, regions, threads)

    def _whole_periods(self, array: Array) -> Array:
        period = self.filter.period
        extra = [(0, max(-side % period, 2 * period - side)) for side in array.shape[:2]]
        if extra == [(0, 0), (0, 0)]:
            return array
        return np.pad(array, extra + [(0, 0)] * (array.ndim - 2), "reflect")
