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
Move = Callable[..., None]


def _for_each_stride(move: Move) -> Any:
    """An intrinsic `(planes, (plane, y, x), stride, panel, (row, column), options)`.

    Shuffles need the stride at compile time, so there is a branch for each.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        planes, panel = (Operand(context, builder, signature.args[i], arguments[i]) for i in (0, 3))
        place, cell, options = (cgutils.unpack_tuple(builder, arguments[i]) for i in (1, 4, 5))
        stride = arguments[2]
        for known in STRIDES:
            with builder.if_then(builder.icmp_signed("==", stride, stride.type(known))):
                move(builder, known, planes, place, panel, cell, *options)

    @intrinsic
    def moved(
        typing: Any, planes: Any, place: Any, stride: Any, panel: Any, cell: Any, options: Any
    ) -> Any:
        return numba.void(planes, place, numba.int64, panel, cell, options), generate

    return moved


def _shifted(builder: ir.IRBuilder, place: list[Any], *steps: int) -> list[Any]:
    return [builder.add(index, index.type(step)) for index, step in zip(place, steps, strict=True)]


@_for_each_stride
def _gather(
    builder: ir.IRBuilder,
    stride: int,
    planes: Operand,
    place: list[Any],
    panel: Operand,
    cell: list[Any],
    centred: Any,
) -> None:
    """One plane of a vector of windows, each less its central pixel if `centred`."""

    def phases(line: int, half: int) -> list[Any]:
        pixels = planes.load(_shifted(builder, place, 0, line, half), LANES * stride)
        orders = (range(phase, LANES * stride, stride) for phase in range(stride))
        return [shuffled(builder, list(order), pixels) for order in orders]

    centre = phases(stride, stride)[0]
    centre = builder.select(centred, centre, centre.type(0.0))
    for line in range(2 * stride):
        for column, pixels in enumerate(phases(line, 0) + phases(line, stride)):
            target = _shifted(builder, cell, line * 2 * stride + column, 0)
            panel.store(target, builder.fsub(pixels, centre))


@_for_each_stride
def _subtract(
    builder: ir.IRBuilder,
    stride: int,
    planes: Operand,
    place: list[Any],
    panel: Operand,
    cell: list[Any],
) -> None:
    """The left or the right halves, in one plane, of a vector of windows."""
    for line in range(2 * stride):
        first = line * 2 * stride
        parts = [panel.load(_shifted(builder, cell, first + phase, 0)) for phase in range(stride)]
        while len(parts) > 1:
            half, count = len(parts) // 2, parts[0].type.count
            alternating = [lane + side for lane in range(count) for side in (0, count)]
            parts = [shuffled(builder, alternating, parts[i], parts[i + half]) for i in range(half)]
        target = _shifted(builder, place, 0, line, 0)
        planes.store(target, builder.fsub(planes.load(target, LANES * stride), parts[0]))


@intrinsic
def _prefetch(typing: Any, planes: Any, place: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        planes = Operand(context, builder, signature.args[0], arguments[0])
        planes.prefetch(cgutils.unpack_tuple(builder, arguments[1]))

    return numba.void(planes, place), generate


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

    `corners` gets where each starts in a plane, and `levels` each window's level and its root.
    """
    top, _, left, _ = covered
    vectors_across, count = _vectors(covered, stride)
    filled = min(VECTORS, count - index * VECTORS)
    for vector in range(VECTORS):
        down, across = divmod(index * VECTORS + vector, vectors_across)
        y, x = top + down * stride, left + across * LANES * stride
        corners[vector, 0], corners[vector, 1] = y + BORDER, x + BORDER
        centre_row = min(max(y + stride, 0), len(level) - 1)
        for lane in range(LANES):
            centre = min(max(x + (lane + 1) * stride, 0), level.shape[1] - 1)
            levels[0, vector * LANES + lane] = level[centre_row, np.uint64(centre)]
    _take_roots(levels)  # type: ignore[call-arg]
    return filled


@kernel
def prefetch_below(planes: Array, corners: Array, stride: int) -> None:
    """Ask for what the next row of windows adds, so that it arrives while products run."""
    for vector in range(VECTORS):
        y, x = corners[vector, 0] + 2 * stride, corners[vector, 1]
        for plane in range(len(planes)):
            for line in range(y, y + stride):
                for step in range(LANES * stride // CACHE_LINE):
                    _prefetch(planes, (plane, line, x + step * CACHE_LINE))  # type: ignore[call-arg]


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
            _gather(planes, (plane, y, x), stride, pixels, cell, (plane < centred,))


@kernel
def subtract_windows(
    pixels: Array, corners: Array, filled: int, stride: int, planes: Array
) -> None:
    area = 4 * stride**2
    for vector in range(filled):
        y, x = corners[vector, 0], corners[vector, 1]
        # Right halves first: each pixel then sums its windows in one order, whatever the tile.
        for half in (stride, 0):
            for plane in range(len(pixels) // area):
                cell = (plane * area + half, vector * LANES)
                _subtract(planes, (plane, y, x + half), stride, pixels, cell, ())
