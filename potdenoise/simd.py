"""Small float32 matrix products for Numba kernels, with the running sums in vector registers.

They work on *panels*: `PANEL` columns, one window of the image in each, so that a whole chain of
products stays in the first-level cache. The vectors are LLVM's portable ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from potdenoise.arrays import Array
from potdenoise.compiled import kernel

_features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_WIDE = "+avx512f" in (codegen.get_host_cpu_features() if _features is None else _features)
# A block of ROWS x VECTORS sums fills three quarters of the registers: 32 with AVX-512, else 16.
LANES, ROWS = (16, 8) if _WIDE else (8, 4)
VECTORS = 3
PANEL = LANES * VECTORS

_INDEX = ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@kernel
def panel(rows: int) -> Array:
    """Zeros (rows, PANEL) whose vectors do not straddle cache lines."""
    memory = np.zeros(rows * PANEL + LANES, np.float32)
    start = (LANES - np.int64(memory.ctypes.data) // 4 % LANES) % LANES
    return memory[start : start + rows * PANEL].reshape(rows, PANEL)


class Operand:
    """A C-ordered float32 array, as an intrinsic's generated code sees it."""

    def __init__(self, context: Any, builder: ir.IRBuilder, kind: Any, value: Any) -> None:
        if kind.dtype != numba.float32 or kind.layout != "C":
            raise numba.TypingError(f"expected a C-ordered float32 array, not {kind}")
        self.context, self.builder, self.kind = context, builder, kind
        self.array = context.make_array(kind)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self.array.shape)

    def pointer(self, place: list[Any], count: int = 1) -> Any:
        """To `count` numbers along the last axis. Numba's bounds checking covers all of them."""
        checked = self.context.enable_boundscheck
        last = [*place[:-1], self.builder.add(place[-1], _INDEX(count - 1))]
        for indices in (last, place) if checked else (place,):
            pointer = cgutils.get_item_pointer(
                self.context, self.builder, self.kind, self.array, indices, boundscheck=checked
            )
        return self.builder.bitcast(pointer, ir.VectorType(ir.FloatType(), count).as_pointer())

    def load(self, place: list[Any], count: int = LANES) -> Any:
        return self.builder.load(self.pointer(place, count), align=4)

    def store(self, place: list[Any], vector: Any) -> None:
        self.builder.store(vector, self.pointer(place, vector.type.count), align=4)


def shuffled(builder: ir.IRBuilder, order: list[int], first: Any, second: Any = None) -> Any:
    """The lanes of `first` followed by `second`, picked in `order`."""
    mask = ir.VectorType(ir.IntType(32), len(order))(order)
    return builder.shuffle_vector(first, first if second is None else second, mask)


@dataclass(frozen=True)
class Finished:
    """One vector of a product, still in its register, and the two panels that go with it."""

    builder: ir.IRBuilder
    total: Any
    place: list[Any]  # row and column
    product: Operand
    other: Operand


def product_then(finish: Callable[[Finished], None]) -> Any:
    """An intrinsic `(weights, columns, product, other)` that hands `weights @ columns` to `finish`.

    A last, short block repeats its final row, so `finish` must not read what it writes.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        weights, columns, product, other = (
            Operand(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True)
        )
        count, depth = weights.shape
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        starts = [_INDEX(LANES * vector) for vector in range(VECTORS)]
        last = builder.sub(count, _INDEX(1))
        with cgutils.for_range_slice(builder, _INDEX(0), count, _INDEX(ROWS)) as (first, _):
            rows = [builder.add(first, _INDEX(row)) for row in range(ROWS)]
            rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
            zero = _VECTOR([0.0] * LANES)
            sums = [[cgutils.alloca_once_value(builder, zero) for _ in starts] for _ in rows]
            with cgutils.for_range(builder, depth) as loop:
                inputs = [columns.load([loop.index, start]) for start in starts]
                for row, totals in zip(rows, sums, strict=True):
                    weight = shuffled(builder, [0] * LANES, weights.load([row, loop.index], 1))
                    for vector, total in zip(inputs, totals, strict=True):
                        updated = builder.call(fused, [weight, vector, builder.load(total)])
                        builder.store(updated, total)
            for row, totals in zip(rows, sums, strict=True):
                for start, total in zip(starts, totals, strict=True):
                    finish(Finished(builder, builder.load(total), [row, start], product, other))

    @intrinsic
    def fused_product(typing: Any, weights: Any, columns: Any, product: Any, other: Any) -> Any:
        return numba.void(weights, columns, product, other), generate

    return fused_product


plain_product = product_then(lambda done: done.product.store(done.place, done.total))


@kernel
def multiply(weights: Array, columns: Array, product: Array) -> None:
    """`product = weights @ columns`, for (rows, depth), (depth, PANEL) and (rows, PANEL)."""
    plain_product(weights, columns, product, product)
