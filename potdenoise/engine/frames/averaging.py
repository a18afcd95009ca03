"""The mean of a burst's shots, in which each counts as far as it agrees with the reference.

Shots pass through the same few arrays, a tile at a time, since fresh memory of their size costs
more than the sums do. Agreement changes slowly from place to place, so its maps have half the size.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.frames.registration import Registration
from potdenoise.engine.frames.resampling import places_in, resampled, site_resampler
from potdenoise.engine.survey import Survey
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Page
from potdenoise.image.tiles import relative, scaled_region, sides, split, whole, with_margin
from potdenoise.kernels.compiled import kernel
from potdenoise.noise.model import passed_by_blur
from potdenoise.threads import for_each

# Blurs, in pixels, through which two shots are compared: a wide, faint ghost shows only in a wide
# one. With each, a shot counts in full up to the first mismatch and not at all from the second, in
# times what noise alone would give.
TOLERANCES = {0.8: (1.9, 3.5), 2.0: (2.8, 5.0), 5.0: (4.5, 9.0)}
MARGIN = 20  # pixels, beyond which those blurs add nothing that matters
GRAIN = 2**16  # of the maps' pixels in a tile
EXPOSURE_BLOCKS, SMALLEST_BLOCK = 64, 8


class Average:
    def __init__(self, page: Page, reference: Array, found: Survey, threads: int) -> None:
        self.page, self.reference, self.centre = page, reference, found.centre
        self.threads, views = threads, _views(page, reference)
        self.half = tuple(-(-side // 2) for side in views[0].shape)
        self.shape = tuple(2 * side for side in self.half)
        # Centred, NaN where hidden: the reference, a shot, and that shot laid on the reference.
        self.own, self.shot, self.laid = (
            np.empty((len(views), *self.shape), np.float32) for _ in range(3)
        )
        self.change = np.zeros_like(self.own)
        self.weights, self.squares = np.ones((2, *self.half), np.float32)
        self.mismatches = np.empty((len(TOLERANCES), *self.half), np.float32)
        brightness = self._read(reference, self.own)
        self.registration = Registration(brightness, self.shape)
        self.own_means = [_block_means(plane) for plane in self.own]
        level = found.noise.level(brightness, found.centre)
        self.level = found.noise.by_place(level, whole(self.half), self.half)
        # The energy of two shots' difference through each blur, where the level is 1.
        powers = ((found.noise.spectrum * passed_by_blur(blur)).mean() for blur in TOLERANCES)
        self.chance = [np.float32(2 * len(views) * power + 1e-30) for power in powers]

    def add(self, pixels: Array) -> float:
        """Returns the share of the shot that counts."""
        before = self.weights.mean(dtype=float)
        shifts = self.registration.shifts(self._read(pixels, self.shot))
        at = site_resampler(self.shot) if self.page.mosaic else partial(resampled, self.shot)

        def lay(tile: Region) -> None:
            region = scaled_region(tile, 2)
            self.laid[:, *region] = at(places_in(shifts, region, self.shape))

        self._each_tile(lay)
        means = zip(map(_block_means, self.laid), self.own_means, strict=True)
        exposures = np.array([_exposure(*pair) for pair in means], np.float32)
        self._each_tile(partial(self._compare, exposures))
        # The estimate is least sure of coarse noise. Most of the frame knows better.
        usual = [
            np.quantile(mismatch[::4, ::4], 0.4).clip(1, 1 + blur)
            for mismatch, blur in zip(self.mismatches, TOLERANCES, strict=True)
        ]
        self._each_tile(partial(self._accumulate, exposures, usual))
        return float(self.weights.mean(dtype=float) - before)

    def finish(self) -> tuple[Array, Array]:
        """Float pixels, and a small map of the share of one shot's variance that is left."""
        del self.own, self.shot, self.laid
        mean = self.reference.astype(np.result_type(self.reference.dtype, np.float32))
        self.change /= _doubled(self.weights)
        for plane, target in zip(self.change, _views(self.page, mean), strict=True):
            target += plane[whole(target.shape)]
        return mean, _halved(self.squares / self.weights**2)

    def _each_tile(self, work: Callable[[Region], None]) -> None:
        """The tiles do not depend on the threads, so nor does the result."""
        for_each(work, split(whole(self.half), GRAIN), self.threads)

    def _read(self, pixels: Array, planes: Array) -> Array:
        """Fill `planes`, to even sides with copies. Returns the brightness, at half the size."""
        page, brightness = self.page, np.empty(self.half, np.float32)

        def read(tile: Region) -> None:
            part = planes[:, *(region := scaled_region(tile, 2))]
            stored = pixels[scaled_region(region, 2) if page.mosaic else region]
            for plane, view in zip(part, _views(page, stored), strict=True):
                height, width = view.shape
                np.subtract(view, self.centre, plane[:height, :width], casting="same_kind")
                plane[height:, :width] = plane[height - 1, :width]
                plane[:, width:] = plane[:, width - 1, None]
            if (hidden := hidden_pixels(stored, page, page.layers[0])) is not None:
                hidden = hidden[::2, ::2] if page.mosaic else hidden
                part[:, *whole(hidden.shape)][:, hidden] = np.nan
            brightness[tile] = np.nan_to_num(_halved(part.mean(axis=0)), posinf=0, neginf=0)

        self._each_tile(read)
        return brightness

    def _differences(self, exposures: Array, tile: Region) -> tuple[Array, Array]:
        """From the reference, or 0 where either is hidden; and a plane of 1 where neither is."""
        rows, columns = region = scaled_region(tile, 2)
        result = np.empty((len(self.own), *sides(region)), np.float32)
        return result, _subtract(self.laid, self.own, exposures, rows.start, columns.start, result)

    def _compare(self, exposures: Array, tile: Region) -> None:
        outer = with_margin(tile, self.half, MARGIN // 2, 2)
        planes, reduction = list(self._differences(exposures, outer)[0]), 1
        for mismatch, expected, blur in zip(self.mismatches, self.chance, TOLERANCES, strict=True):
            if blur >= 2 * reduction:
                planes, reduction = list(map(_halved, planes)), 2 * reduction
            width = np.sqrt(blur**2 - (reduction**2 - 1) / 12) / reduction  # halving blurs too
            energy = np.square([cv2.GaussianBlur(each, (0, 0), width) for each in planes]).sum(0)
            energy = _halved(energy) if reduction == 1 else energy
            energy = cv2.GaussianBlur(energy, (0, 0), (1.5 + blur / 2) / max(2, reduction))
            energy = cv2.resize(energy, sides(outer)[::-1])[relative(tile, outer)]
            mismatch[tile] = energy / (self.level[tile] * expected)

    def _accumulate(self, exposures: Array, usual: list[Array], tile: Region) -> None:
        differences, known = self._differences(exposures, tile)
        weight = np.floor(_halved(known))
        judged = zip(self.mismatches, usual, TOLERANCES.values(), strict=True)
        for mismatch, scale, (full, none) in judged:
            np.minimum(weight, (none - mismatch[tile] / scale) / (none - full), out=weight)
        weight = np.fmax(weight, 0)
        differences *= _doubled(weight)
        self.change[:, *scaled_region(tile, 2)] += differences
        self.weights[tile] += weight
        self.squares[tile] += weight**2


def _views(page: Page, pixels: Array) -> list[Array]:
    """Each band, or each site of a mosaic."""
    if page.mosaic:
        return [pixels[y::2, x::2, 0] for y, x in np.ndindex(2, 2)]
    return [pixels[..., band] for band in page.bands]


def _halved(plane: Array) -> Array:
    size = [-(-side // 2) for side in plane.shape[::-1]]
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)


def _doubled(plane: Array) -> Array:
    return cv2.resize(plane, None, None, 2, 2, cv2.INTER_NEAREST)


def _block_means(plane: Array) -> Array:
    height, width = (max(SMALLEST_BLOCK, side // EXPOSURE_BLOCKS) for side in plane.shape)
    rows, columns = plane.shape[0] // height, plane.shape[1] // width
    lines = plane[: rows * height].reshape(rows, height, plane.shape[1]).mean(axis=1)
    return lines[:, : columns * width].reshape(rows, columns, width).mean(axis=2, dtype=float)


def _exposure(own: Array, wanted: Array) -> tuple[float, float]:
    """A factor and an offset. Light flickers, and exposure and white balance wander."""
    known = np.isfinite(own + wanted)
    own, excess = own[known], (own - wanted)[known]
    if own.size < 16:
        return 1, 0
    slope, offset = 0.0, float(np.median(excess))
    for _ in range(4):
        errors = np.abs(excess - slope * own - offset)
        close = errors <= 3 * (usual := np.median(errors))
        # In a flat picture the means hold only noise, which says nothing of a slope.
        spread = own[close].var() + 25 * usual**2 + 1e-30
        slope = np.mean((own[close] - own[close].mean()) * excess[close]) / spread
        offset = np.mean(excess[close] - slope * own[close])
    return 1 - slope, -offset


@kernel
def _subtract(
    laid: Array, own: Array, exposures: Array, top: int, left: int, result: Array
) -> Array:
    known = np.ones(result.shape[1:], np.float32)
    for y in range(len(known)):
        for plane in range(len(result)):
            factor, offset = exposures[plane, 0], exposures[plane, 1]
            shot, wanted = laid[plane, top + y, left:], own[plane, top + y, left:]
            target, marks = result[plane, y], known[y]
            for x in range(len(target)):
                difference = shot[x] * factor + offset - wanted[x]
                finite = abs(difference) < np.inf
                target[x] = difference if finite else 0
                marks[x] = marks[x] if finite else 0
    return known
