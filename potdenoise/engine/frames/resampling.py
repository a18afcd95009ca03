"""Reading a shot between its pixels, with Lanczos's kernel, which leaves noise nearly white.

OpenCV's own takes ten times as long, as it weighs each of the 64 pixels alone.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import cv2
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from potdenoise.arrays import Array, Region
from potdenoise.image.tiles import sides
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import Operand, fused_multiply_add, shuffled

TAPS, PHASES = 8, 256
BEFORE = TAPS // 2 - 1  # taps that lie before the pixel that a place is in
SITE_BLUR = 0.8


def places_in(shifts: Array, region: Region, shape: tuple[int, ...]) -> Array:
    """(height, width, 2) columns and rows: `region` of `shape`, moved by a smaller map `shifts`."""
    places = np.empty((*sides(region), 2), np.float32)
    _fill_places(shifts, region[0].start, region[1].start, shape[0], shape[1], places)
    return places


def resampled(planes: Array, places: Array) -> Array:
    """Float32 `planes` at `places`, or NaN where those are outside."""
    result = np.empty((len(planes), *places.shape[:2]), np.float32)
    _resample(planes, places, _weights(), result)
    return result


def site_resampler(planes: Array) -> Callable[[Array], Array]:
    """For a mosaic's four planes. Each is aliased, so its detail comes from all the sites."""
    smooth, sites = np.empty_like(planes), list(np.ndindex(2, 2))
    detail = np.empty((1, *(2 * side for side in planes.shape[1:])), np.float32)
    gains = np.empty(len(planes), np.float32)
    for site, (y, x) in enumerate(sites):
        cv2.GaussianBlur(planes[site], (0, 0), SITE_BLUR, smooth[site])
        gains[site] = np.nanstd(smooth[site, ::8, ::8]) + 1e-20
        own = np.subtract(planes[site], smooth[site], out=detail[0, y::2, x::2])
        own /= gains[site]

    def at(places: Array) -> Array:
        result, doubled = resampled(smooth, places), 2 * places
        for plane, gain, (y, x) in zip(result, gains, sites, strict=True):
            plane += gain * resampled(detail, cv2.add(doubled, (x, y, 0, 0)))[0]
        return result

    return at


@cache
def _weights() -> Array:
    """(phases, taps)."""
    distance = np.arange(TAPS) - BEFORE - np.arange(PHASES)[:, None] / PHASES
    weights = np.sinc(distance) * np.sinc(2 * distance / TAPS)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _between(place: int, extent: int, cells: int) -> tuple[int, int, float]:
    """The two cells that a pixel lies between, and its share of the second."""
    position = min(max((place + 0.5) * (cells / extent) - 0.5, 0.0), cells - 1.0)
    return int(position), min(int(position) + 1, cells - 1), position - int(position)


@kernel
def _fill_places(
    shifts: Array, top: int, left: int, height: int, width: int, places: Array
) -> None:
    lines, held = np.empty((2, places.shape[1], 2), np.float32), -1
    upper, lower = lines[0].reshape(-1), lines[1].reshape(-1)
    for y in range(len(places)):
        above, below, share = _between(top + y, height, len(shifts))
        for x in range(places.shape[1] if above != held else 0):
            first, second, part = _between(left + x, width, shifts.shape[1])
            for line, row in enumerate((above, below)):
                for axis in range(2):
                    start = shifts[row, first, axis]
                    lines[line, x, axis] = start + part * (shifts[row, second, axis] - start)
                lines[line, x, 0] += left + x
        target, held = places[y].reshape(-1), above
        for at in range(len(target)):
            target[at] = upper[at] + share * (lower[at] - upper[at]) + at % 2 * (top + y)


@kernel
def _resample(planes: Array, places: Array, weights: Array, result: Array) -> None:
    count, height, width = planes.shape
    mirrored = np.empty((count, TAPS, TAPS), np.float32)
    for y in range(len(places)):
        for x in range(places.shape[1]):
            across, down = places[y, x, 0], places[y, x, 1]
            if not (-0.5 <= down <= height - 0.5 and -0.5 <= across <= width - 0.5):
                for plane in range(count):
                    result[plane, y, x] = np.nan
                continue
            top, row_phase = divmod(int((down + 1.0) * PHASES + 0.5), PHASES)
            left, column_phase = divmod(int((across + 1.0) * PHASES + 0.5), PHASES)
            top, left, phases = top - 1 - BEFORE, left - 1 - BEFORE, (row_phase, column_phase)
            if 0 <= top <= height - TAPS and 0 <= left <= width - TAPS:
                for plane in range(count):
                    result[plane, y, x] = _weighed(planes, (plane, top, left), weights, phases)
                continue
            for plane in range(count):
                for row, column in np.ndindex(TAPS, TAPS):
                    source = _mirrored(top + row, height), _mirrored(left + column, width)
                    mirrored[plane, row, column] = planes[plane, source[0], source[1]]
                result[plane, y, x] = _weighed(mirrored, (plane, 0, 0), weights, phases)


@kernel
def _mirrored(place: int, extent: int) -> int:
    return min(max(min(max(place, -1 - place), 2 * extent - 1 - place), 0), extent - 1)


def _weighing(typing: Any, planes: Any, corner: Any, weights: Any, phases: Any) -> Any:
    """The square of pixels from `corner`, times the weights of its row's and column's phases."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        pixels, table = (Operand(context, builder, signature.args[n], arguments[n]) for n in (0, 2))
        plane, top, left = (builder.extract_value(arguments[1], n) for n in range(3))
        down, across = (builder.extract_value(arguments[3], n) for n in range(2))
        total = ir.VectorType(ir.FloatType(), TAPS)(None)
        for row in map(top.type, range(TAPS)):
            weight = shuffled(builder, [0] * TAPS, table.load([down, row], 1))
            line = pixels.load([plane, builder.add(top, row), left], TAPS)
            total = fused_multiply_add(builder, weight, line, total)
        total = builder.fmul(total, table.load([across, top.type(0)], TAPS))
        while (half := total.type.count // 2) > 0:
            parts = (shuffled(builder, list(range(at, at + half)), total) for at in (0, half))
            total = reduce(builder.fadd, parts)
        return builder.extract_element(total, top.type(0))

    return numba.float32(planes, corner, weights, phases), generate


_weighed: Any = intrinsic(_weighing)
