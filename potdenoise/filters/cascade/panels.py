"""Moving windows between planes and panels, a vector of `LANES` neighbours at a time."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import BORDER
from potdenoise.filters.cascade.stage import STRIDES
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import LANES, VECTORS, Operand, shuffled

Covered = tuple[int, int, int, int]  # the top, bottom, left and right of what windows tile
Move = Callable[[ir.IRBuilder, int, Operand, list[Any], Operand, list[list[Any]]], None]


def _for_each_stride(move: Move) -> Any:
    """An intrinsic `(planes, plane, y, x, stride, panel, row, column)`.

    It pairs the pixel at `x + lane * stride + phase` with `panel[row + phase, column + lane]`.
    Shuffles need the stride at compile time, so there is a branch for each.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        planes, panel = (Operand(context, builder, signature.args[i], arguments[i]) for i in (0, 5))
        _, *place, stride, _, row, column = arguments
        for known in STRIDES:
            with builder.if_then(builder.icmp_signed("==", stride, stride.type(known))):
                cells = [[builder.add(row, row.type(phase)), column] for phase in range(known)]
                move(builder, known, planes, place, panel, cells)

    @intrinsic
    def moved(
        typing: Any,
        planes: Any,
        plane: Any,
        y: Any,
        x: Any,
        stride: Any,
        panel: Any,
        row: Any,
        column: Any,
    ) -> Any:
        return numba.void(planes, *[numba.int64] * 4, panel, numba.int64, numba.int64), generate

    return moved


@_for_each_stride
def _gather(
    builder: ir.IRBuilder, stride: int, planes: Operand, place: Any, panel: Operand, cells: Any
) -> None:
    pixels = planes.load(place, LANES * stride)
    for phase, cell in enumerate(cells):
        panel.store(cell, shuffled(builder, list(range(phase, LANES * stride, stride)), pixels))


@_for_each_stride
def _subtract(
    builder: ir.IRBuilder, stride: int, planes: Operand, place: Any, panel: Operand, cells: Any
) -> None:
    parts = [panel.load(cell) for cell in cells]
    while len(parts) > 1:
        half, count = len(parts) // 2, parts[0].type.count
        alternating = [lane + side for lane in range(count) for side in (0, count)]
        parts = [shuffled(builder, alternating, parts[i], parts[i + half]) for i in range(half)]
    planes.store(place, builder.fsub(planes.load(place, LANES * stride), parts[0]))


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
            levels[0, vector * LANES + lane] = level[centre_row, centre]
    for column in range(VECTORS * LANES):
        levels[1, column] = np.sqrt(levels[0, column])
    return filled


@kernel
def read_windows(planes: Array, corners: Array, filled: int, stride: int, pixels: Array) -> None:
    window = 2 * stride
    for vector in range(filled):
        y, x = corners[vector, 0], corners[vector, 1]
        for plane in range(len(pixels) // window**2):
            for line in range(window):
                for half in (0, stride):
                    row = (plane * window + line) * window + half
                    _gather(planes, plane, y + line, x + half, stride, pixels, row, vector * LANES)


@kernel
def subtract_windows(
    pixels: Array, corners: Array, filled: int, stride: int, planes: Array
) -> None:
    window = 2 * stride
    for vector in range(filled):
        y, x = corners[vector, 0], corners[vector, 1]
        # Right halves first: each pixel then sums its windows in one order, whatever the tile.
        for half in (stride, 0):
            for plane in range(len(pixels) // window**2):
                for line in range(window):
                    row = (plane * window + line) * window + half
                    _subtract(
                        planes, plane, y + line, x + half, stride, pixels, row, vector * LANES
                    )
