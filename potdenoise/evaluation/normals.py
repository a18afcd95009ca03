"""The numbers of `np.random.RandomState(seed).standard_normal`, several times as fast.

Published scores rest on that stream, which threads cannot share, and NumPy draws it one number at a
time. Here each step of it is a loop of its own, so that all but the logarithm work on vectors.
"""

import math

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

# The Mersenne Twister MT19937: the words in its state, and how far on its recurrence looks.
STATE, LAG = 624, 397
WORDS_AT_ONCE = 2**15


class Normals:
    def __init__(self, seed: int) -> None:
        self._words = np.empty(STATE + WORDS_AT_ONCE, np.uint32)
        self._words[:STATE] = np.random.RandomState(seed).get_state(legacy=False)["state"]["key"]
        self._spare = np.empty(0)

    def take(self, count: int) -> Array:
        parts, missing = [self._spare], count - len(self._spare)
        while missing > 0:
            parts.append(_polar(_uniforms(self._words)))
            missing -= len(parts[-1])
        taken, self._spare = np.split(np.concatenate(parts), [count])
        return taken


@kernel
def _uniforms(words: Array) -> Array:
    """Numbers from -1 to 1, of 53 bits each. `words` starts with the state, which moves on."""
    for at in range(WORDS_AT_ONCE):
        joined = words[at] & 0x80000000 | words[at + 1] & 0x7FFFFFFF
        words[at + STATE] = words[at + LAG] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF
    uniforms = np.empty(WORDS_AT_ONCE // 2)
    for at in range(len(uniforms)):
        high, low = _tempered(words[STATE + 2 * at]), _tempered(words[STATE + 2 * at + 1])
        uniforms[at] = (high >> 5) * 2.0**-26 + (low >> 6) * 2.0**-52 - 1
    for at in range(STATE):
        words[at] = words[WORDS_AT_ONCE + at]
    return uniforms


@kernel
def _tempered(word: int) -> int:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


@kernel
def _polar(points: Array) -> Array:
    """Marsaglia's method, in place: two normals from each pair that lies in the unit circle."""
    squares = points * points  # apart from their sums, since a fused product would round otherwise
    count = 0
    for pair in range(len(points) // 2):
        square, at = squares[2 * pair] + squares[2 * pair + 1], np.uint64(2 * count)
        points[at], points[at + np.uint64(1)] = points[2 * pair + 1], points[2 * pair]
        squares[np.uint64(count)] = square
        count += (square > 0) & (square < 1)
    logarithms = np.log(squares[:count])
    for pair in range(count):
        factor = math.sqrt(-2 * logarithms[pair] / squares[pair])
        points[2 * pair] *= factor
        points[2 * pair + 1] *= factor
    return points[: 2 * count]
