"""Sums of outer products over the columns of panels, which a weight's gradient is."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import LANES, PANEL, Finished, Operand, product_then, shuffled


@kernel
def add_outer_products(
    left: Array, right: Array, total: Array, spare: Array, turned: Array
) -> None:
    """Add `left @ right.T` to `total` (blocks, rows of left, PANEL), a block of columns at a time.

    `right` has `PANEL` rows for each block. `spare` is a panel at least as tall as `left`, in
    float32 or bfloat16, which sets the precision; `turned` is a square one.
    """
    weights = spare[: len(left)]
    values, target = left.reshape(-1), weights.reshape(-1)
    if spare.itemsize == 2:
        bits = values.view(np.uint32)
        for index in range(len(bits)):
            target[index] = np.uint32(bits[index] + np.uint32(0x8000)) >> np.uint32(16)
    else:
        for index in range(len(values)):
            target[index] = values[index]
    for block in range(len(total)):
        for row in range(0, PANEL, LANES):
            for column in range(0, PANEL, LANES):
                _transpose(right, block * PANEL + row, column, turned, column, row)  # type: ignore[call-arg]
        _add_product(weights, turned, (total[block],))


@product_then
def _add_product(done: Finished) -> None:
    (total,) = done.arrays
    total.store(done.place, done.builder.fadd(total.load(done.place), done.total))


@intrinsic
def _transpose(
    typing: Any, source: Any, top: Any, left: Any, target: Any, new_top: Any, new_left: Any
) -> Any:
    """Copy a square of `LANES`, turned about its diagonal."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        source, target = (
            Operand(context, builder, signature.args[i], arguments[i]) for i in (0, 3)
        )
        _, top, left, _, new_top, new_left = arguments
        rows = [source.load([builder.add(top, top.type(row)), left]) for row in range(LANES)]
        riffle, half = [lane + side for lane in range(LANES) for side in (0, LANES)], LANES // 2
        # Each riffle of the upper rows with the lower moves one bit of the row into the column.
        for _ in range(half.bit_length()):
            rows = [
                shuffled(builder, order, rows[row], rows[row + half])
                for row in range(half)
                for order in (riffle[:LANES], riffle[LANES:])
            ]
        for row, vector in enumerate(rows):
            target.store([builder.add(new_top, top.type(row)), new_left], vector)

    place = (numba.int64, numba.int64)
    return numba.void(source, *place, target, *place), generate
