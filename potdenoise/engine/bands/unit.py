"""The unit of a file's cube."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.arrays import estimate_noise
from potdenoise.engine.bands.cube import denoise_cube
from potdenoise.engine.hot_pixels import mended
from potdenoise.engine.settings import Run
from potdenoise.engine.unit import Block, Unit
from potdenoise.filters.flux import keeping_flux
from potdenoise.image.pixels import as_stored
from potdenoise.image.tiles import whole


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
        settings, findings = self.run.settings, self.run.findings
        keep_flux = block.page.photometric if settings.keep_flux is None else settings.keep_flux
        bands = [(frame, band) for frame in frames for band in block.page.bands]
        cube = np.array([self._read(block, tile, *place) for place in bands])
        size, done = math.prod(cube.shape), 0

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
        self.run.advance(-done)  # the loop counts the whole tile
        if keep_flux:
            for at in range(len(cube)):
                found.cube[at] = _with_flux(cube[at], found.cube[at])
        del cube
        chosen = {"bands": True, "keep flux": keep_flux, "hot pixels": settings.hot_pixels}
        findings.treated_as.update(name for name in chosen if chosen[name])
        findings.components[self.numbers[0]] = found.n_components
        results = [block.frames[frame].copy() for frame in frames]
        for (frame, band), plane, sigma in zip(bands, found.cube, found.noise, strict=True):
            findings.sigmas[self.numbers[frame], band] = float(sigma)
            known = ~np.isnan(plane)
            results[frame][..., band][known] = as_stored(plane[known], block.page.dtype)
        return results

    def _read(self, block: Block, tile: Region, frame: int, band: int) -> Array:
        """(height, width), NaN where hidden."""
        pixels, hidden = block.read(frame, tile, slice(band, band + 1))
        if hidden is not None:
            pixels = np.where(hidden[..., None], np.float32("nan"), pixels)
        if self.run.settings.hot_pixels:
            pixels = mended(pixels, hidden, estimate_noise(pixels[..., 0]), 1)
        return pixels[..., 0]


def _with_flux(before: Array, after: Array) -> Array:
    change = np.nan_to_num(np.subtract(after, before, dtype=float))
    return as_stored(before + keeping_flux(change[None])[0], before.dtype)
