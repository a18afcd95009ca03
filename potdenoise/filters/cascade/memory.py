"""Buffers that pass from tile to tile, as fresh pages cost a small cascade a sixth of its time."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import bordered_shape


class Memory:
    """Not cleared: no pixel of a result depends on one that its own tile has not written."""

    def __init__(self) -> None:
        self._buffers: dict[object, Array] = {}

    def bordered(self, name: object, planes: int, height: int, width: int) -> Array:
        shape = bordered_shape(planes, height, width)
        size = math.prod(shape)
        if len(self._buffers.get(name, ())) < size:
            # Tiles differ a little in size, and pages that are never touched cost nothing.
            self._buffers[name] = np.zeros(size + size // 4, np.float32)
        return self._buffers[name][:size].reshape(shape)


# A busy thread takes one straight back, so the length only bounds what is kept between calls.
_IDLE: deque[Memory] = deque(maxlen=4)


@contextmanager
def borrowed_memory() -> Iterator[Memory]:
    try:
        memory = _IDLE.pop()
    except IndexError:
        memory = Memory()
    yield memory
    _IDLE.append(memory)
