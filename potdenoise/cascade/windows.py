"""Intrinsics that move a row of `LANES` neighbouring windows between a plane and a panel."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from potdenoise.cascade.stage import STRIDES
from potdenoise.simd import LANES, Operand, shuffled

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
def gather(
    builder: ir.IRBuilder, stride: int, planes: Operand, place: Any, panel: Operand, cells: Any
) -> None:
    pixels = planes.load(place, LANES * stride)
    for phase, cell in enumerate(cells):
        panel.store(cell, shuffled(builder, list(range(phase, LANES * stride, stride)), pixels))


@_for_each_stride
def subtract(
    builder: ir.IRBuilder, stride: int, planes: Operand, place: Any, panel: Operand, cells: Any
) -> None:
    parts = [panel.load(cell) for cell in cells]
    while len(parts) > 1:
        half, count = len(parts) // 2, parts[0].type.count
        alternating = [lane + side for lane in range(count) for side in (0, count)]
        parts = [shuffled(builder, alternating, parts[i], parts[i + half]) for i in range(half)]
    planes.store(place, builder.fsub(planes.load(place, LANES * stride), parts[0]))
