"""Which numbers the products multiply on this processor, and weights laid out in them.

Two 16-bit numbers share a lane, so one instruction does the work of two. Sums stay in 32 bits.
"""

import os
from enum import StrEnum

import numba
import numpy as np
from numba.core import codegen

from potdenoise.arrays import Array

_listed = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_listed = codegen.get_host_cpu_features() if _listed is None else _listed
FEATURES = frozenset(name[1:] for name in _listed.split(",") if name.startswith("+"))
SETTING = "POTDENOISE_PRECISION"
# Integer rows and columns are scaled to this length. Then every entry fits in 16 bits, and by the
# Cauchy-Schwarz inequality every sum fits in 32.
INTEGER_LENGTH = 32700


class Precision(StrEnum):
    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"
    INT16 = "int16"


def supported(features: frozenset[str] = FEATURES) -> list[Precision]:
    """Without VNNI, multiplying integers takes two instructions and gains too little."""
    integers = "avx512vnni" if "avx512f" in features else "avxvnni"
    needs = {Precision.BFLOAT16: "avx512bf16", Precision.INT16: integers}
    return [Precision.FLOAT32, *(each for each, feature in needs.items() if feature in features)]


def fastest(features: frozenset[str] = FEATURES) -> Precision:
    """Intel's bfloat16 product is slower than its float32 one. Only AMD has SSE4a."""
    if {"avx512bf16", "sse4a"} <= features:
        return Precision.BFLOAT16
    if Precision.INT16 in supported(features):
        return Precision.INT16
    return Precision.FLOAT32


def chosen() -> Precision:
    """The fastest, unless the environment asks for another."""
    asked = os.environ.get(SETTING) or fastest()
    if asked not in supported():
        raise ValueError(f"{SETTING} is {asked}. This processor has {', '.join(supported())}.")
    return Precision(asked)


def panel_type(precision: Precision) -> type[np.generic]:
    """Between products. A column can be rounded to integers only once all of it is known."""
    return np.uint16 if precision == Precision.BFLOAT16 else np.float32


def laid_out(weights: Array, precision: Precision) -> Array:
    """(..., rows, depth) as the products take them. Their type tells the precision.

    16-bit rows are padded to an even depth. bfloat16 is held as uint16, and a row of int16 ends
    with the float32 that one of its steps is worth.
    """
    if precision == Precision.FLOAT32:
        return np.require(weights, np.float32, ["C", "W"])
    *rows, depth = weights.shape
    even = np.zeros((*rows, depth + depth % 2), np.float32)
    even[..., :depth] = weights
    if precision == Precision.BFLOAT16:
        return ((even.view(np.uint32) + 0x8000) >> 16).astype(np.uint16)
    step = (np.linalg.norm(even, axis=-1, keepdims=True) / INTEGER_LENGTH).clip(min=1e-30)
    return np.concatenate([np.rint(even / step).astype(np.int16), step.view(np.int16)], axis=-1)
