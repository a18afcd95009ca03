"""The kinds of unit, and which a survey calls for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.mosaic import MosaicUnit
from potdenoise.engine.picture import PictureUnit
from potdenoise.engine.settings import Run, Settings
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.filters.model import TileFilter
from potdenoise.image.pixels import as_stored
from potdenoise.image.tiles import whole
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


@dataclass
class CubeUnit(Unit):
    """All the bands of a series' pages. They are fitted whole, so they are one tile."""

    numbers: tuple[int, ...]
    run: Run
    samples = slice(None)
    grain = 2**62

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        return whole(shape)

    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        from potdenoise.engine.bands.cube import denoise_cube  # it imports SciPy's filters

        bands = [(frame, band) for frame in frames for band in block.page.bands]
        planes = (block.read(frame, tile, slice(band, band + 1)) for frame, band in bands)
        cube = np.array([_with_nan(pixels[..., 0], hidden) for pixels, hidden in planes])
        size, done, settings = math.prod(cube.shape), 0, self.run.settings

        def progress(share: float) -> None:
            nonlocal done
            self.run.advance(int(share * size) - done)
            done = int(share * size)

        found = denoise_cube(
            cube,
            sigma=settings.sigma,
            model=self.run.model,
            strength=settings.strength,
            threads=self.run.threads,
            progress=progress,
        )
        del cube
        self.run.advance(-done)  # the loop counts the whole tile
        self.run.findings.treated_as.add("bands")
        self.run.findings.components[self.numbers[0]] = found.n_components
        results = [block.frames[frame].copy() for frame in frames]
        for (frame, band), plane, sigma in zip(bands, found.cube, found.noise, strict=True):
            self.run.findings.sigmas[self.numbers[frame], band] = float(sigma)
            known = ~np.isnan(plane)
            results[frame][..., band][known] = as_stored(plane[known], block.page.dtype)
        return results


def _with_nan(band: Array, hidden: Array | None) -> Array:
    return band if hidden is None else np.where(hidden, np.float32("nan"), band)
