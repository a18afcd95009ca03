"""Small matrix products for Numba kernels, with the running sums in vector registers.

They work on *panels*: `PANEL` columns, one window of the image in each, so that a whole chain of
products stays in the first-level cache. The vectors are LLVM's portable ones.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.precision import FEATURES, INTEGER_LENGTH

# A block of ROWS x VECTORS sums fills three quarters of the registers: 32 with AVX-512, else 16.
LANES, ROWS = (16, 8) if "avx512f" in FEATURES else (8, 4)
VECTORS = 3
PANEL = LANES * VECTORS

_INDEX = ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_BITS = ir.VectorType(ir.IntType(32), LANES)
_HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)
_STARTS = [_INDEX(LANES * vector) for vector in range(VECTORS)]
# Floats this large lie 1 apart, so adding it rounds a number and leaves it in the lowest bits.
_ROUNDER = 1.5 * 2**23
_LEAST_SQUARE = 1e-30  # so that a column of zeros has a length to divide by


@kernel
def panel(rows: int) -> Array:
    """Zeros (rows, PANEL) whose vectors do not straddle cache lines."""
    memory = np.zeros(rows * PANEL + LANES, np.float32)
    start = (LANES - np.int64(memory.ctypes.data) // 4 % LANES) % LANES
    return memory[start : start + rows * PANEL].reshape(rows, PANEL)


@kernel
def recast(memory: Array, rows: int, like: Array) -> Array:
    """The start of a panel, as one of so many rows of the type of `like`.

    uint16 makes a panel of bfloat16. Each two of its rows are interleaved, so only `Finished` and
    `Operand.store_pair` can write it.
    """
    return memory.reshape(-1).view(like.dtype)[: rows * PANEL].reshape(rows, PANEL)


class Operand:
    """A C-ordered array, as an intrinsic's generated code sees it.

    It holds float32, or 16-bit numbers, which load in pairs as if one float32.
    """

    def __init__(self, context: Any, builder: ir.IRBuilder, kind: Any, value: Any) -> None:
        if kind.dtype not in _ARITHMETICS or kind.layout != "C":
            raise numba.TypingError(f"expected a C-ordered array of float32 or 16 bits, not {kind}")
        self.context, self.builder, self.kind = context, builder, kind
        self.array = context.make_array(kind)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self.array.shape)
        self.paired = kind.dtype != numba.float32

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

    def prefetch(self, place: list[Any]) -> None:
        """Start bringing a cache line to the second-level cache. Any address is harmless."""
        pointer = cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, place)
        for_reading, nearness, of_data = map(ir.IntType(32), (0, 2, 1))
        address = self.builder.bitcast(pointer, cgutils.voidptr_t)
        _call(self.builder, "prefetch.p0", ir.VoidType(), address, for_reading, nearness, of_data)

    def store(self, place: list[Any], vector: Any) -> None:
        self.builder.store(vector, self.pointer(place, vector.type.count), align=4)

    def load_pair(self, place: list[Any]) -> Any:
        """The bits of the two rows of a bfloat16 panel that `place` lies in."""
        return self.builder.load(self._pair_pointer(place))

    def store_pair(self, place: list[Any], first: Any, second: Any) -> None:
        """Two rows of a panel of either type, from an even one."""
        if self.paired:
            pair = _halves(self.builder, 1, *(_bfloat16(self.builder, v) for v in (first, second)))
            self.builder.store(pair, self._pair_pointer(place))
        else:
            self.store(place, first)
            self.store([self.builder.add(place[0], _INDEX(1)), place[1]], second)

    def _pair_pointer(self, place: list[Any]) -> Any:
        builder = self.builder
        start = self.pointer([builder.and_(place[0], _INDEX(-2)), _INDEX(0)])
        vectors = builder.bitcast(start, _BITS.as_pointer())
        return builder.gep(vectors, [builder.udiv(place[1], _INDEX(LANES))])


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
    odd: bool  # whether the row is
    waiting: dict[Operand, Any]  # what the even row before it stored in panels of bfloat16

    def load(self, panel: Operand) -> Any:
        """What a panel of either type holds at this place."""
        if not panel.paired:
            return panel.load(self.place)
        pair, builder = panel.load_pair(self.place), self.builder
        bits = builder.and_(pair, _BITS(-0x10000)) if self.odd else builder.shl(pair, _BITS(16))
        return builder.bitcast(bits, _VECTOR)

    def store(self, panel: Operand, vector: Any) -> None:
        if not panel.paired:
            panel.store(self.place, vector)
        elif self.odd:
            panel.store_pair(self.place, self.waiting.pop(panel), vector)
        else:
            self.waiting[panel] = vector


def product_then(finish: Callable[[Finished], None]) -> Any:
    """An intrinsic `(weights, columns, arrays)` that hands `weights @ columns` to `finish`.

    The weights are as `precision.laid_out` returns them, and the columns are rounded to match.
    No column's result depends on any other column.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        kinds = (*signature.args[:2], *signature.args[2])
        values = (*arguments[:2], *cgutils.unpack_tuple(builder, arguments[2]))
        weights, columns, *arrays = (
            Operand(context, builder, *pair) for pair in zip(kinds, values, strict=True)
        )
        count, depth = weights.shape[0], columns.shape[0]
        last = builder.sub(count, _INDEX(1))
        with (
            _ARITHMETICS[weights.kind.dtype](builder, weights, columns) as arithmetic,
            cgutils.for_range_slice(builder, _INDEX(0), count, _INDEX(ROWS)) as (first, _),
        ):
            rows = [builder.add(first, _INDEX(row)) for row in range(ROWS)]
            exists = [builder.icmp_signed("<=", row, last) for row in rows]
            # A last, short block repeats its final row, and drops the copies.
            rows = [builder.select(real, row, last) for real, row in zip(exists, rows, strict=True)]
            zero, step = arithmetic.sums(None), _INDEX(arithmetic.step)
            sums = [[cgutils.alloca_once_value(builder, zero) for _ in _STARTS] for _ in rows]
            with cgutils.for_range_slice(builder, _INDEX(0), depth, step) as (index, _):
                inputs = [arithmetic.load([index, start]) for start in _STARTS]
                for row, totals in zip(rows, sums, strict=True):
                    weight = weights.broadcast([row, index])
                    for vector, total in zip(inputs, totals, strict=True):
                        grown = arithmetic.multiply_add(weight, vector, builder.load(total))
                        builder.store(grown, total)
            together = 2 if any(array.paired for array in arrays) else 1
            for group in range(0, ROWS, together):
                with builder.if_then(exists[group], likely=True):
                    for vector, start in enumerate(_STARTS):
                        waiting: dict[Operand, Any] = {}
                        for row in range(group, group + together):
                            place = [rows[row], start]
                            total = arithmetic.value(builder.load(sums[row][vector]), place)
                            finish(Finished(builder, total, place, arrays, row % 2 == 1, waiting))

    @intrinsic
    def fused_product(typing: Any, weights: Any, columns: Any, arrays: Any) -> Any:
        return numba.void(weights, columns, arrays), generate

    return fused_product


@dataclass(frozen=True)
class _Arithmetic:
    step: int  # the rows of a panel that one instruction takes
    load: Callable[[list[Any]], Any]  # those rows, from a place
    multiply_add: Callable[[Any, Any, Any], Any]  # a weight, those rows and a sum
    sums: ir.Type = _VECTOR
    value: Callable[[Any, list[Any]], Any] = lambda total, place: total  # a sum, in float32


@contextmanager
def _in_float32(builder: ir.IRBuilder, weights: Operand, columns: Operand) -> Iterator[_Arithmetic]:
    yield _Arithmetic(1, columns.load, partial(fused_multiply_add, builder))


@contextmanager
def _in_bfloat16(
    builder: ir.IRBuilder, weights: Operand, columns: Operand
) -> Iterator[_Arithmetic]:
    def rounded(place: list[Any]) -> Any:
        return _bfloat16(builder, columns.load(place))

    def multiply_add(weight: Any, pair: Any, total: Any) -> Any:
        weight = builder.bitcast(weight, _BITS)
        return _call(builder, "x86.avx512bf16.dpbf16ps.512", _VECTOR, total, pair, weight)

    ready = nullcontext(columns.load_pair)
    with ready if columns.paired else _paired(builder, columns, rounded, half=1) as load:
        yield _Arithmetic(2, load, multiply_add)


@contextmanager
def _in_int16(builder: ir.IRBuilder, weights: Operand, columns: Operand) -> Iterator[_Arithmetic]:
    """Each column counts in a step of its own, which follows from its length."""
    squares = [cgutils.alloca_once_value(builder, _VECTOR(_LEAST_SQUARE)) for _ in _STARTS]
    with cgutils.for_range(builder, columns.shape[0]) as loop:
        for start, total in zip(_STARTS, squares, strict=True):
            entry = columns.load([loop.index, start])
            builder.store(fused_multiply_add(builder, entry, entry, builder.load(total)), total)
    steps = {
        start: builder.fmul(root(builder, builder.load(total)), _VECTOR(1 / INTEGER_LENGTH))
        for start, total in zip(_STARTS, squares, strict=True)
    }
    scales = {start: builder.fdiv(_VECTOR(1.0), step) for start, step in steps.items()}

    def rounded(place: list[Any]) -> Any:
        return fused_multiply_add(builder, columns.load(place), scales[place[1]], _VECTOR(_ROUNDER))

    def multiply_add(weight: Any, pair: Any, total: Any) -> Any:
        weight = builder.bitcast(weight, _BITS)
        return _call(builder, f"x86.avx512.vpdpwssd.{32 * LANES}", _BITS, total, pair, weight)

    def value(total: Any, place: list[Any]) -> Any:
        row_step = weights.broadcast([place[0], builder.sub(weights.shape[1], _INDEX(2))])
        return builder.fmul(builder.fmul(builder.sitofp(total, _VECTOR), row_step), steps[place[1]])

    with _paired(builder, columns, rounded, half=0) as load:
        yield _Arithmetic(2, load, multiply_add, _BITS, value)


_ARITHMETICS = {numba.float32: _in_float32, numba.uint16: _in_bfloat16, numba.int16: _in_int16}


@contextmanager
def _paired(
    builder: ir.IRBuilder, columns: Operand, rounded: Callable[[list[Any]], Any], half: int
) -> Iterator[Callable[[list[Any]], Any]]:
    """Copies the columns onto the stack with two rows in each lane, and yields how to load them.

    What is kept of a number is the lower (0) or upper (1) `half` of what `rounded` makes of it.
    """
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
            both = (rounded([each, start]) for each in (row, following))
            builder.store(_halves(builder, half, *both), pair_at([row, start]))
    yield lambda place: builder.load(pair_at(place))
    _call(builder, "stackrestore", ir.VoidType(), stack)


def _bfloat16(builder: ir.IRBuilder, vector: Any) -> Any:
    """Bits whose upper halves are the nearest bfloat16."""
    return builder.add(builder.bitcast(vector, _BITS), _BITS(0x8000))


def _halves(builder: ir.IRBuilder, half: int, first: Any, second: Any) -> Any:
    """In each lane, the lower (0) or upper (1) half of that lane of both vectors."""
    order = [side + 2 * lane + half for lane in range(LANES) for side in (0, 2 * LANES)]
    both = (builder.bitcast(each, _HALVES) for each in (first, second))
    return builder.bitcast(shuffled(builder, order, *both), _BITS)


def root(builder: ir.IRBuilder, vector: Any) -> Any:
    return _call(builder, f"sqrt.v{LANES}f32", _VECTOR, vector)


def fused_multiply_add(builder: ir.IRBuilder, first: Any, second: Any, added: Any) -> Any:
    return _call(builder, f"fmuladd.v{first.type.count}f32", first.type, first, second, added)


def _call(builder: ir.IRBuilder, name: str, returns: ir.Type, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


plain_product = product_then(lambda done: done.store(done.arrays[0], done.total))


@kernel
def multiply(weights: Array, columns: Array, product: Array) -> None:
    """`product = weights @ columns`, for (rows, depth), (depth, PANEL) and (rows, PANEL)."""
    plain_product(weights, columns, (product,))
