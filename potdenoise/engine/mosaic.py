"""The unit of a Bayer mosaic, which is a picture of half its size with a sample for each site."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.hot_pixels import mended
from potdenoise.engine.picture import PictureUnit
from potdenoise.engine.settings import Run
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.image.tiles import relative, sides, with_margin
from potdenoise.noise.colour import BAYER_SITES


class MosaicUnit(Unit):
    def __init__(self, found: Survey, run: Run) -> None:
        self.found, self.samples = found, found.samples
        # With a column put before it, any pattern starts with red or blue, which are treated alike.
        self.shifts = 0, int(found.mosaic[0] == "G")
        by_site = replace(found, noise=found.noise.for_channels(BAYER_SITES), sparse=None)
        self.sites = PictureUnit(by_site, run, stabilise=bool(np.ptp(found.noise.curve)))
        self.grain = 2 * self.sites.grain

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        return with_margin(self._doubled(self._halves(region, shape)[1]), shape, 0, 1)

    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        return [self._denoised(block, tile, frame) for frame in frames]

    def _denoised(self, block: Block, tile: Region, frame: int) -> Array:
        shape = block.page.shape
        half_tile, half_outer, half_shape = self._halves(tile, shape)
        outer = self._doubled(half_outer)
        held = with_margin(outer, shape, 0, 1)
        pixels, hidden = block.read(frame, held, self.samples)
        if self.found.hot_pixels:
            pixels = mended(pixels, hidden, self.found.noise, 2)
        # Mirroring keeps the pattern.
        pads = [(h.start - o.start, o.stop - h.stop) for h, o in zip(held, outer, strict=True)]

        def by_site(plane: Array) -> Array:
            padded = np.pad(plane, pads, "reflect") if np.any(pads) else plane
            return np.dstack([padded[y::2, x::2] for y, x in np.ndindex(2, 2)])

        lacking = None if hidden is None else by_site(hidden).max(axis=2)
        part = self.sites.part(by_site(pixels[..., 0]), lacking, frame, half_outer, half_shape)
        sites = self.sites.denoised(part, half_tile)
        covered = self._doubled(half_tile)
        result = np.empty((*sides(covered), 1), pixels.dtype)
        for site, (y, x) in enumerate(np.ndindex(2, 2)):
            result[y::2, x::2, 0] = sites[..., site]
        return result[relative(tile, covered)]

    def _halves(
        self, region: Region, shape: tuple[int, ...]
    ) -> tuple[Region, Region, tuple[int, ...]]:
        """In the half-size picture: `region`, all that it depends on, and the picture's shape."""
        rows, columns = (
            slice((side.start + shift) // 2, (side.stop + shift + 1) // 2)
            for side, shift in zip(region, self.shifts, strict=True)
        )
        half = tuple(
            (side + shift + 1) // 2 for side, shift in zip(shape, self.shifts, strict=False)
        )
        return (rows, columns), self.sites.source_region((rows, columns), half), half

    def _doubled(self, region: Region) -> Region:
        rows, columns = (
            slice(2 * side.start - shift, 2 * side.stop - shift)
            for side, shift in zip(region, self.shifts, strict=True)
        )
        return rows, columns
