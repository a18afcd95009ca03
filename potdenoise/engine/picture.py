"""The unit of one grey or colour picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.hidden import FILL_REACH, fill_hidden
from potdenoise.engine.hot_pixels import HOT_REACH, mended
from potdenoise.engine.planes import mixed, mixing, to_planes
from potdenoise.engine.settings import Run
from potdenoise.engine.sparse import ENLARGING_REACH, binned, enlarged
from potdenoise.engine.storing import SQUARE, to_pixels
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.filters.flux import FLUX_REACH, keeping_flux
from potdenoise.image.pixels import native
from potdenoise.image.tiles import relative, whole, with_margin
from potdenoise.noise.model import LEVEL_WINDOW
from potdenoise.noise.stabilising import Stabiliser
from potdenoise.threads import one_blas_thread


@dataclass(frozen=True)
class Part:
    """A source region of one frame, made ready for the filter."""

    frame: int
    outer: Region
    shape: tuple[int, ...]  # of the whole picture
    stored: Array  # (height, width, samples)
    kept: Array | None  # (height, width) the pixels that must stay as they are
    planes: Array  # as `TileFilter.run` takes them, padded to whole periods
    stable: Array | None  # the samples behind them, if they were stabilised


class PictureUnit(Unit):
    """The filter sees the noise's level at each pixel, or pixels whose noise has been evened."""

    def __init__(self, found: Survey, run: Run, stabilise: bool = False) -> None:
        self.found, self.samples = found, found.samples
        self.planes = len(found.noise.spectrum)
        settings, sigma = run.settings, found.noise.sigma
        # A mosaic's fourth plane, the difference of its greens, is fine detail and not colour.
        colour = settings.colour_strength
        strengths = np.array([settings.strength, colour, colour, settings.strength][: self.planes])
        factors = strengths.clip(1, max(1, found.strongest / sigma))
        spectrum = found.noise.spectrum / sigma**2 * factors[:, None, None] ** 2
        self.gain = float(np.sqrt(spectrum.mean()))
        self.spectrum, self.unit = spectrum / self.gain**2, sigma * self.gain
        self._brightness = self.unit / np.sqrt(self.planes)  # of one unit of the first plane
        self.shares = strengths.clip(max=1)  # of each plane's change
        self.noise = replace(found.noise, bias=found.noise.bias * self.shares[0])
        self.sparse = None if stabilise else found.sparse
        # Beside a lamp, a level from the local mean would be far too high for the dark pixels.
        stabilise = stabilise or bool(self.noise.knee and not self.sparse)
        self.stabiliser = Stabiliser(self.noise, found.centre) if stabilise else None
        with one_blas_thread():
            self.filter = run.model.prepare(self.spectrum, found.contrast / self.unit)
        self.grain, self.period = self.filter.grain, self.filter.period * (2 if self.sparse else 1)

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        found, reach = self.found, self.filter.reach + LEVEL_WINDOW // 2
        reach = 2 * reach + ENLARGING_REACH if self.sparse else reach
        reach += FILL_REACH + found.hot_pixels * HOT_REACH + found.keep_flux * FLUX_REACH
        reach += found.constancy.hide * found.constancy.reach
        reach, period = max(reach, found.constancy.reach), max(self.period, SQUARE)
        return with_margin(_in_squares(region, shape), shape, reach, period)

    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        outer = self.source_region(tile, block.page.shape)
        return [self.denoised(self.read(block, frame, outer), tile) for frame in frames]

    def denoised(self, part: Part, tile: Region) -> Array:
        level, needed = self.level(part, part.planes[0]), self.needed(part, tile)
        return self.stored(part, self.estimate(part, level, needed), tile)

    def read(self, block: Block, frame: int, outer: Region) -> Part:
        pixels, hidden = block.read(frame, outer, self.samples)
        if self.found.hot_pixels:
            pixels = mended(pixels, hidden, self.noise, 1)
        return self.part(pixels, hidden, frame, outer, block.page.shape)

    def part(
        self, stored: Array, hidden: Array | None, frame: int, outer: Region, shape: tuple[int, ...]
    ) -> Part:
        """From the pixels at `outer` in a picture of `shape`."""
        pixels, kept, stable = native(stored), hidden, None
        if (constant := self.found.constancy.areas(pixels)) is not None:
            kept = constant if hidden is None else hidden | constant
            hidden = kept if self.found.constancy.hide else hidden
        pixels = self._whole_periods(pixels)
        if self.stabiliser:
            stable = self.stabiliser.stabilised(pixels)
            planes = mixed(mixing(self.planes, pixels.shape[2]) / self.gain, stable)
        else:
            planes = to_planes(pixels, self.planes, self.found.centre, self.unit)
        if hidden is not None:
            fill_hidden(planes, np.ascontiguousarray(self._whole_periods(hidden)))
        return Part(frame, outer, shape, stored, kept, planes, stable)

    def needed(self, part: Part, tile: Region) -> Region:
        """Where in `part` an estimate is needed to store `tile`."""
        wanted = relative(_in_squares(tile, part.shape), part.outer)
        return with_margin(wanted, part.stored.shape, self.found.keep_flux * FLUX_REACH, 1)

    def level(
        self, part: Part, first: Array, binning: int = 1, start: Sequence[int] = (0, 0)
    ) -> Array:
        """The factor on the noise's variance, where the first plane holds `first` from `start`."""
        if self.stabiliser:
            level = np.broadcast_to(np.float32(1), first.shape)
        else:
            level = self.noise.level(first, self.found.centre, self._brightness / binning)
        corner = ((side.start + at) // binning for side, at in zip(part.outer, start, strict=True))
        covered = tuple(slice(at, at + side) for at, side in zip(corner, first.shape, strict=True))
        level = self.noise.by_place(level, covered, tuple(-(-n // binning) for n in part.shape))
        factor = self.found.along.factor(part.frame)
        return level if factor == 1 else level * np.float32(factor)

    def estimate(self, part: Part, level: Array, needed: Region) -> Array:
        """The planes at `needed`, without their noise."""
        estimate = self.filter.run(part.planes, level, needed)
        if self.sparse:
            small = binned(part.planes)
            level = self.sparse.binned_level(self.level(part, small[0], 2))
            coarse = enlarged(self.filter.run(small, level, whole(small.shape[1:])))[:, *needed]
            share = self.sparse.share(self.found.centre + coarse[0] * np.float64(self._brightness))
            estimate += share * (coarse - estimate)
        return estimate

    def stored(self, part: Part, estimate: Array, tile: Region) -> Array:
        """`tile` as the file's pixels, from the `estimate` that it needs, which is used up."""
        if not np.isfinite(estimate).all():
            raise ValueError("The model overflows on these pixels. Try another model.")
        needed, squares = self.needed(part, tile), _in_squares(tile, part.shape)
        change, unmixing = self._change(part, estimate, needed)
        wanted = relative(squares, part.outer)
        if self.found.keep_flux:
            if part.kept is not None:
                change[:, part.kept[needed]] = 0
            change = keeping_flux(change)[:, *relative(wanted, needed)]
        before, corner = part.stored[wanted], (squares[0].start, squares[1].start)
        result = to_pixels(
            native(before), change, unmixing, self.noise, self.found.clipped, corner, before.dtype
        )
        if part.kept is not None:
            np.copyto(result, before, where=part.kept[wanted][..., None])
        return result[relative(tile, squares)]

    def _change(self, part: Part, estimate: Array, needed: Region) -> tuple[Array, Array]:
        """Planes, and the matrix that turns them into a change of the pixels."""
        matrix = mixing(self.planes, part.stored.shape[2])
        unmixing = np.linalg.pinv(matrix)
        estimate -= part.planes[:, *needed]
        if self.stabiliser is None or part.stable is None:
            return estimate, unmixing * self.shares * self.unit
        before = np.ascontiguousarray(part.stable[:, *needed])
        change = self.stabiliser.change(before, before + mixed(unmixing * self.gain, estimate))
        return np.nan_to_num(change, copy=False), unmixing * self.shares @ matrix

    def _whole_periods(self, array: Array) -> Array:
        period = self.period
        extra = [(0, max(-side % period, 2 * period - side)) for side in array.shape[:2]]
        if extra == [(0, 0), (0, 0)]:
            return array
        return np.pad(array, extra + [(0, 0)] * (array.ndim - 2), "reflect")


def _in_squares(region: Region, shape: tuple[int, ...]) -> Region:
    return with_margin(region, shape, 0, SQUARE)
