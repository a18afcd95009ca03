"""The kinds of unit, and which a survey calls for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from potdenoise.arrays import Array, Region
from potdenoise.engine.mosaic import MosaicUnit
from potdenoise.engine.picture import PictureUnit
from potdenoise.engine.settings import Run, Settings
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.filters.model import TileFilter
from potdenoise.noise.model import NoiseModel

# Neighbours that share more of their noise than this have too little to add.
MOST_FIXED = 0.6


def make_unit(found: Survey, run: Run, frames: int = 1) -> Unit:
    """`frames` is the length of a stack whose neighbours may be used."""
    if not changes(found, run.settings):
        return Untouched(found.samples)
    if found.noise.sigma == 0:  # there are only hot pixels to mend
        faint = NoiseModel.white(1e-6 * found.contrast or 1e-30, len(found.noise.spectrum))
        found = replace(found, noise=faint)
    if frames > 1 and uses_neighbours(found):
        from potdenoise.engine.frames.unit import FramesUnit  # OpenCV is slow to import

        return FramesUnit(found, run, frames)
    return (MosaicUnit if found.mosaic else PictureUnit)(found, run)


def uses_neighbours(found: Survey) -> bool:
    return not found.mosaic and found.along.fixed < MOST_FIXED


def changes(found: Survey, settings: Settings) -> bool:
    return bool(settings.hot_pixels) or (settings.removes_noise and found.noise.sigma > 0)


@dataclass
class Untouched(Unit):
    samples: slice
    grain = TileFilter.grain

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        return region

    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        return [block.read(frame, tile, self.samples)[0] for frame in frames]
