"""Moving windows between planes and panels, a vector of `LANES` neighbours at a time."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import BORDER
from potdenoise.filters.cascade.stage import STRIDES
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import LANES, PANEL, VECTORS, Operand, root, shuffled

CACHE_LINE = 16  # pixels
Covered = tuple[int, int, int, int]  # the top, bottom, left and right of what windows tile


def _for_each_stride(move: Callable[..., None]) -> Any:
    """An intrinsic `(stride, place, cell, arrays, numbers)` for one plane of a vector of windows.

    They start at `place` (plane, y, x) in the planes, and at `cell` (row, column) in the panel.
    Shuffles need the stride at compile time, so there is a branch for each.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        stride = arguments[0]
        place, cell, arrays, numbers = (cgutils.unpack_tuple(builder, a) for a in arguments[1:])
        arrays = [
            Operand(context, builder, *a) for a in zip(signature.args[3], arrays, strict=True)
        ]
        for known in STRIDES:
            with builder.if_then(builder.icmp_signed("==", stride, stride.type(known))):
                move(builder, known, place, cell, *arrays, *numbers)

    @intrinsic
    def moved(typing: Any, stride: Any, place: Any, cell: Any, arrays: Any, numbers: Any) -> Any:
        return numba.void(numba.int64, place, cell, arrays, numbers), generate

    return moved


@_for_each_stride
def _gather(
    builder: ir.IRBuilder,
    stride: int,
    place: list[Any],
    cell: list[Any],
    planes: Operand,
    panel: Operand,
    centred: Any,
) -> None:
    def phases(line: int, half: int) -> list[Any]:
        pixels = planes.load(_shifted(builder, place, 0, line, half), LANES * stride)
        orders = (range(phase, LANES * stride, stride) for phase in range(stride))
        return [shuffled(builder, list(order), pixels) for order in orders]

    centre = phases(stride, stride)[0]
    centre = builder.select(centred, centre, centre.type(0.0))
    for line in range(2 * stride):
        pixels = [builder.fsub(each, centre) for each in phases(line, 0) + phases(line, stride)]
        for column in range(0, 2 * stride, 2):
            target = _shifted(builder, cell, line * 2 * stride + column, 0)
            panel.store_pair(target, pixels[column], pixels[column + 1])


@_for_each_stride
def _subtract(
    builder: ir.IRBuilder,
    stride: int,
    place: list[Any],
    cell: list[Any],
    estimate: Operand,
    entry: Operand,
    panel: Operand,
    carried: Operand,
    result: Operand,
    share: Any,
) -> None:
    count = LANES * stride

    def overlapped(row: int) -> Any:
        """A column of the windows' left halves, plus that of the right halves of those before."""
        left, right = (_shifted(builder, cell, row + half, 0) for half in (0, stride))
        before = carried.broadcast(right[:1])
        carried.store(right[:1], panel.load(_shifted(builder, right, 0, LANES - 1), 1))
        moved = shuffled(builder, list(range(LANES - 1, 2 * LANES - 1)), before, panel.load(right))
        return builder.fadd(panel.load(left), moved)

    def pixels_or_zeros(planes: Operand, target: list[Any]) -> Any:
        exists = builder.icmp_signed("<", target[0], planes.shape[0])
        source = [builder.select(exists, target[0], target[0].type(0)), *target[1:]]
        pixels = planes.load(source, count)
        return builder.select(exists, pixels, pixels.type(0.0))

    shares = shuffled(builder, [0] * count, builder.bitcast(share, ir.VectorType(share.type, 1)))
    for line in range(2 * stride):
        target = _shifted(builder, place, 0, line, 0)
        if line < stride:
            start = result.load(target, count)
        else:
            current, entered = pixels_or_zeros(estimate, target), pixels_or_zeros(entry, target)
            start = builder.fadd(current, builder.fmul(shares, builder.fsub(entered, current)))
        parts = [overlapped(line * 2 * stride + phase) for phase in range(stride)]
        result.store(target, builder.fsub(start, _interleaved(builder, parts)))


def _interleaved(builder: ir.IRBuilder, parts: list[Any]) -> Any:
    while len(parts) > 1:
        half, count = len(parts) // 2, parts[0].type.count
        alternating = [lane + side for lane in range(count) for side in (0, count)]
        parts = [shuffled(builder, alternating, parts[i], parts[i + half]) for i in range(half)]
    return parts[0]


@_for_each_stride
def _prefetch(
    builder: ir.IRBuilder, stride: int, place: list[Any], cell: list[Any], planes: Operand
) -> None:
    for line in range(stride, 2 * stride):
        for across in range(0, LANES * stride + 1, CACHE_LINE):
            planes.prefetch(_shifted(builder, place, 0, line, across + stride))


def _shifted(builder: ir.IRBuilder, place: list[Any], *steps: int) -> list[Any]:
    return [builder.add(index, index.type(step)) for index, step in zip(place, steps, strict=True)]


@intrinsic
def _take_roots(typing: Any, levels: Any) -> Any:
    """Of a panel's first row, into its second. Numba's own loop would take them one by one."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        panel, index = Operand(context, builder, signature.args[0], arguments[0]), ir.IntType(64)
        for column in map(index, range(0, PANEL, LANES)):
            panel.store([index(1), column], root(builder, panel.load([index(0), column])))

    return numba.void(levels), generate


@kernel
def _vectors(covered: Covered, stride: int) -> tuple[int, int]:
    """How many there are in a row, and in all."""
    top, bottom, left, right = covered
    across = ((right - left) // stride - 2) // LANES + 1
    return across, ((bottom - top) // stride - 1) * across


@kernel
def panel_count(covered: Covered, stride: int) -> int:
    return (_vectors(covered, stride)[1] + VECTORS - 1) // VECTORS


@kernel
def place_windows(
    covered: Covered, stride: int, index: int, level: Array, corners: Array, levels: Array
) -> int:
    """Find a panel's vectors, and return how many it has.

    `corners` gets where each starts in a plane, and then those of the next panel as far as it has
    room. `levels` gets each window's level and its root.
    """
    top, _, left, _ = covered
    vectors_across, count = _vectors(covered, stride)
    filled = min(VECTORS, count - index * VECTORS)
    down, across = divmod(index * VECTORS, vectors_across)
    for vector in range(len(corners)):
        corners[vector, 0] = BORDER + top + down * stride
        corners[vector, 1] = BORDER + left + across * LANES * stride
        down, across = (down + 1, 0) if across + 1 == vectors_across else (down, across + 1)
    for vector in range(VECTORS):
        y, x = corners[vector, 0] - BORDER, corners[vector, 1] - BORDER
        row, last = np.uint64(min(max(y + stride, 0), len(level) - 1)), level.shape[1] - 1
        if x + stride >= 0 and x + LANES * stride <= last:
            for lane in range(LANES):
                levels[0, vector * LANES + lane] = level[row, np.uint64(x + (lane + 1) * stride)]
        elif x >= last:
            for lane in range(LANES):
                levels[0, vector * LANES + lane] = level[row, last]
        else:
            for lane in range(LANES):
                centre = min(max(x + (lane + 1) * stride, 0), last)
                levels[0, vector * LANES + lane] = level[row, centre]
    _take_roots(levels)  # type: ignore[call-arg]
    return filled


@kernel
def prefetch_windows(planes: Array, corners: Array, stride: int) -> None:
    """Ask for the lower halves of the next panel's windows, to arrive while a product runs."""
    for vector in range(VECTORS, 2 * VECTORS):
        for plane in range(len(planes)):
            place = (plane, corners[vector, 0], corners[vector, 1])
            _prefetch(stride, place, (0, 0), (planes,), ())


@kernel
def read_windows(
    planes: Array, corners: Array, filled: int, stride: int, centred: int, pixels: Array
) -> None:
    """In the first `centred` planes, each window is less its central pixel."""
    area = 4 * stride**2
    for vector in range(filled):
        y, x = corners[vector, 0], corners[vector, 1]
        for plane in range(len(pixels) // area):
            cell = (plane * area, vector * LANES)
            _gather(stride, (plane, y, x), cell, (planes, pixels), (plane < centred,))


@kernel
def subtract_windows(
    start: tuple[Array, Array, np.float32],
    pixels: Array,
    carried: Array,
    corners: Array,
    filled: int,
    stride: int,
    result: Array,
) -> None:
    """`result` becomes x + λ (y - x) less the windows, for `start` (x, y, λ) and panels in order.

    Planes that x or y lacks are zero. A window's lower half is the first to reach its pixels, and
    starts them. Its right half is written with the next window, and waits in `carried` (a number
    for each row of `pixels`) if that is in the next vector. So every pixel is summed in one order,
    whatever the tile, and the right half of a row's last window may be lost.
    """
    estimate, entry, share = start
    arrays = (estimate, entry, pixels, carried, result)
    for vector in range(filled):
        y, x = corners[vector, 0], corners[vector, 1]
        for plane in range(len(result)):
            cell = (plane * 4 * stride**2, vector * LANES)
            _subtract(stride, (plane, y, x), cell, arrays, (share,))
