"""The unit of one grey or colour picture."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.constant import CONSTANT_REACH, GROWTH
from potdenoise.engine.conversion import mixed, mixing, native, to_planes
from potdenoise.engine.hidden import FILL_REACH, fill_hidden
from potdenoise.engine.hot_pixels import HOT_REACH, mended
from potdenoise.engine.settings import Run
from potdenoise.engine.storing import SQUARE, to_pixels
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.filters.flux import FLUX_REACH, keeping_flux
from potdenoise.image.tiles import relative, with_margin
from potdenoise.noise.model import LEVEL_WINDOW
from potdenoise.noise.stabilising import Stabiliser
from potdenoise.threads import one_blas_thread


class PictureUnit(Unit):
    """The filter sees the noise's level at each pixel, or pixels whose noise has been evened."""

    def __init__(self, found: Survey, run: Run, stabilise: bool = False) -> None:
        self.found, self.samples = found, found.samples
        self.planes = len(found.noise.spectrum)
        settings, unit = run.settings, found.noise.sigma
        strengths = np.array([settings.strength] + [settings.colour_strength] * (self.planes - 1))
        spectrum = found.noise.spectrum / unit**2 * strengths.clip(min=1)[:, None, None] ** 2
        self.gain = float(np.sqrt(spectrum.mean()))
        self.shares = strengths.clip(max=1)  # of each plane's change
        self.noise = replace(found.noise, bias=found.noise.bias * self.shares[0])
        # Beside a lamp, a level from the local mean would be far too high for the dark pixels.
        self.stabiliser = (
            Stabiliser(self.noise, found.centre) if stabilise or self.noise.knee else None
        )
        with one_blas_thread():
            contrast = found.contrast / (unit * self.gain)
            self.filter = run.model.prepare(spectrum / self.gain**2, contrast)
        self.grain = self.filter.grain

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        found = self.found
        reach = self.filter.reach + LEVEL_WINDOW // 2 + FILL_REACH + HOT_REACH
        reach += found.keep_flux * FLUX_REACH + found.constancy.hide * (
            found.constancy.side + GROWTH
        )
        period = max(self.filter.period, SQUARE)
        return with_margin(_in_squares(region, shape), shape, max(reach, CONSTANT_REACH), period)

    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        shape, results = block.page.shape, []
        outer = self.source_region(tile, shape)
        for frame in frames:
            pixels, hidden = block.read(frame, outer, self.samples)
            if self.found.hot_pixels:
                pixels = mended(native(pixels), hidden, self.noise, 1).astype(pixels.dtype)
            results.append(self.denoised(pixels, hidden, outer, tile, shape))
        return results

    def denoised(
        self,
        stored: Array,
        hidden: Array | None,
        outer: Region,
        tile: Region,
        shape: tuple[int, ...],
    ) -> Array:
        """`tile` of a picture of `shape`, from the pixels of its source region `outer`."""
        pixels, kept = native(stored), hidden
        if (constant := self.found.constancy.areas(pixels)) is not None:
            kept = constant if hidden is None else hidden | constant
            hidden = kept if self.found.constancy.hide else hidden
        squares = _in_squares(tile, shape)
        wanted = relative(squares, outer)
        needed = with_margin(wanted, pixels.shape, self.found.keep_flux * FLUX_REACH, 1)
        change, unmixing = self._change(pixels, hidden, outer, needed, shape)
        if self.found.keep_flux:
            if kept is not None:
                change[:, kept[needed]] = 0
            change = keeping_flux(change)[:, *relative(wanted, needed)]
        corner, clipped = (squares[0].start, squares[1].start), self.found.clipped
        result = to_pixels(
            native(pixels[wanted]), change, unmixing, self.noise, clipped, corner, stored.dtype
        )
        if kept is not None:
            np.copyto(result, stored[wanted], where=kept[wanted][..., None])
        return result[relative(tile, squares)]

    def _change(
        self,
        pixels: Array,
        hidden: Array | None,
        outer: Region,
        needed: Region,
        shape: tuple[int, ...],
    ) -> tuple[Array, Array]:
        """Planes, and the matrix that turns them into a change of the pixels."""
        pixels, matrix = self._whole_periods(pixels), mixing(self.planes, pixels.shape[2])
        unmixing, centre, unit = (
            np.linalg.pinv(matrix),
            self.found.centre,
            self.noise.sigma * self.gain,
        )
        if self.stabiliser:
            stable = self.stabiliser.stabilised(pixels)
            planes = mixed(matrix / self.gain, stable)
        else:
            planes = to_planes(pixels, self.planes, centre, unit)
        if hidden is not None:
            fill_hidden(planes, np.ascontiguousarray(self._whole_periods(hidden)))
        if self.stabiliser:
            level = np.broadcast_to(np.float32(1), planes.shape[1:])
        else:
            level = self.noise.level(planes[0], centre, unit / np.sqrt(self.planes))
        covered = tuple(
            slice(s.start, s.start + n) for s, n in zip(outer, level.shape, strict=True)
        )
        estimate = self.filter.run(planes, self.noise.by_place(level, covered, shape), needed)
        if not np.isfinite(estimate).all():
            raise ValueError("The model overflows on these pixels. Try another model.")
        estimate -= planes[:, *needed]
        if not self.stabiliser:
            return estimate, unmixing * self.shares * unit
        before = np.ascontiguousarray(stable[:, *needed])
        change = self.stabiliser.change(before, before + mixed(unmixing * self.gain, estimate))
        return np.nan_to_num(change, copy=False), unmixing * self.shares @ matrix

    def _whole_periods(self, array: Array) -> Array:
        period = self.filter.period
        extra = [(0, max(-side % period, 2 * period - side)) for side in array.shape[:2]]
        if extra == [(0, 0), (0, 0)]:
            return array
        return np.pad(array, extra + [(0, 0)] * (array.ndim - 2), "reflect")


def _in_squares(region: Region, shape: tuple[int, ...]) -> Region:
    return with_margin(region, shape, 0, SQUARE)
