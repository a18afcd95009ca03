"""Small float32 matrix products for Numba kernels, with the running sums in vector registers.

They work on *panels*: `PANEL` columns, one window of the image in each, so that a whole chain of
products stays in the first-level cache. The vectors are LLVM's portable ones.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

_features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_features = codegen.get_host_cpu_features() if _features is None else _features
_WIDE = "+avx512f" in _features
HAS_BFLOAT16 = "+avx512bf16" in _features
# A block of ROWS x VECTORS sums fills three quarters of the registers: 32 with AVX-512, else 16.
LANES, ROWS = (16, 8) if _WIDE else (8, 4)
VECTORS = 3
PANEL = LANES * VECTORS

_INDEX = ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_BITS = ir.VectorType(ir.IntType(32), LANES)
_STARTS = [_INDEX(LANES * vector) for vector in range(VECTORS)]


@kernel
def panel(rows: int) -> Array:
    """Zeros (rows, PANEL) whose vectors do not straddle cache lines."""
    memory = np.zeros(rows * PANEL + LANES, np.float32)
    start = (LANES - np.int64(memory.ctypes.data) // 4 % LANES) % LANES
    return memory[start : start + rows * PANEL].reshape(rows, PANEL)


class Operand:
    """A C-ordered array, as an intrinsic's generated code sees it.

    It holds float32, or uint16 for the bits of bfloat16, which load in pairs as if one float32.
    """

    def __init__(self, context: Any, builder: ir.IRBuilder, kind: Any, value: Any) -> None:
        if kind.dtype not in (numba.float32, numba.uint16) or kind.layout != "C":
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

    def broadcast(self, place: list[Any]) -> Any:
        return shuffled(self.builder, [0] * LANES, self.load(place, 1))

    def store(self, place: list[Any], vector: Any) -> None:
        self.builder.store(vector, self.pointer(place, vector.type.count), align=4)


def shuffled(builder: ir.IRBuilder, order: list[int], first: Any, second: Any = None) -> Any:
    """The lanes of `first` followed by `second`, picked in `order`."""
    mask = ir.VectorType(ir.IntType(32), len(order))(order)
    return builder.shuffle_vector(first, first if second is None else second, mask)


@dataclass(frozen=True)
class Finished:
    """One vector of a product, still in its register, and the arrays that go with it."""

    builder: ir.IRBuilder
    total: Any
    place: list[Any]  # row and column
    arrays: list[Operand]


def product_then(finish: Callable[[Finished], None]) -> Any:
    """An intrinsic `(weights, columns, arrays)` that hands `weights @ columns` to `finish`.

    With weights in bfloat16, padded to an even depth, the columns are rounded to it too. That takes
    half the time, which suits training, and needs `HAS_BFLOAT16`.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        kinds = (*signature.args[:2], *signature.args[2])
        values = (*arguments[:2], *cgutils.unpack_tuple(builder, arguments[2]))
        weights, columns, *arrays = (
            Operand(context, builder, *pair) for pair in zip(kinds, values, strict=True)
        )
        count, depth = weights.shape
        arithmetic = _in_float32 if weights.kind.dtype == numba.float32 else _in_bfloat16
        last = builder.sub(count, _INDEX(1))
        with (
            arithmetic(builder, columns) as (step, load, multiply_add),
            cgutils.for_range_slice(builder, _INDEX(0), count, _INDEX(ROWS)) as (first, _),
        ):
            rows = [builder.add(first, _INDEX(row)) for row in range(ROWS)]
            exists = [builder.icmp_signed("<=", row, last) for row in rows]
            # A last, short block repeats its final row, and drops the copies.
            rows = [builder.select(real, row, last) for real, row in zip(exists, rows, strict=True)]
            zero = _VECTOR([0.0] * LANES)
            sums = [[cgutils.alloca_once_value(builder, zero) for _ in _STARTS] for _ in rows]
            with cgutils.for_range_slice(builder, _INDEX(0), depth, _INDEX(step)) as (index, _):
                inputs = [load([index, start]) for start in _STARTS]
                for row, totals in zip(rows, sums, strict=True):
                    weight = weights.broadcast([row, index])
                    for vector, total in zip(inputs, totals, strict=True):
                        builder.store(multiply_add(weight, vector, builder.load(total)), total)
            for real, row, totals in zip(exists, rows, sums, strict=True):
                with builder.if_then(real, likely=True):
                    for start, total in zip(_STARTS, totals, strict=True):
                        finish(Finished(builder, builder.load(total), [row, start], arrays))

    @intrinsic
    def fused_product(typing: Any, weights: Any, columns: Any, arrays: Any) -> Any:
        return numba.void(weights, columns, arrays), generate

    return fused_product


# The rows of a panel that one instruction takes, how to load them, and that instruction.
Arithmetic = Iterator[tuple[int, Callable[..., Any], Callable[..., Any]]]


@contextmanager
def _in_float32(builder: ir.IRBuilder, columns: Operand) -> Arithmetic:
    yield 1, columns.load, lambda *terms: _call(builder, f"fmuladd.v{LANES}f32", _VECTOR, *terms)


@contextmanager
def _in_bfloat16(builder: ir.IRBuilder, columns: Operand) -> Arithmetic:
    """Rounds the columns onto the stack, with two rows in each lane."""
    depth = columns.shape[0]
    stack = _call(builder, "stacksave", cgutils.voidptr_t)
    pairs = builder.alloca(_BITS, builder.mul(builder.add(depth, _INDEX(1)), _INDEX(VECTORS)))

    def pair_at(place: list[Any]) -> Any:
        first = builder.mul(builder.lshr(place[0], _INDEX(1)), _INDEX(VECTORS))
        return builder.gep(pairs, [builder.add(first, _INDEX(place[1].constant // LANES))])

    with cgutils.for_range_slice(builder, _INDEX(0), depth, _INDEX(2)) as (row, _):
        # Past an odd depth the weights are zero, so any row will do.
        following = builder.add(row, _INDEX(1))
        following = builder.select(builder.icmp_signed("<", following, depth), following, row)
        for start in _STARTS:
            low, high = (
                builder.add(builder.bitcast(columns.load([each, start]), _BITS), _BITS(0x8000))
                for each in (row, following)
            )
            pair = builder.or_(builder.lshr(low, _BITS(16)), builder.and_(high, _BITS(-0x10000)))
            builder.store(pair, pair_at([row, start]))

    def multiply_add(weight: Any, pair: Any, total: Any) -> Any:
        weight = builder.bitcast(weight, _BITS)
        return _call(builder, "x86.avx512bf16.dpbf16ps.512", _VECTOR, total, pair, weight)

    yield 2, lambda place: builder.load(pair_at(place)), multiply_add
    _call(builder, "stackrestore", ir.VoidType(), stack)


def _call(builder: ir.IRBuilder, name: str, returns: ir.Type, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


plain_product = product_then(lambda done: done.arrays[0].store(done.place, done.total))


@kernel
def multiply(weights: Array, columns: Array, product: Array) -> None:
    """`product = weights @ columns`, for (rows, depth), (depth, PANEL) and (rows, PANEL)."""
    plain_product(weights, columns, (product,))
