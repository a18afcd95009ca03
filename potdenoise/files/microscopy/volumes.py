"""Files that are a header and then plain planes, as MRC and NIfTI are. Either may be gzipped."""

import io
import math

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.gzipped import Unpacked
from potdenoise.image.image import check_count, cut_short


class Volume(Unpacked):
    def read(self, start: int, count: int = -1) -> bytes:
        with io.BufferedReader(self.open()) as file:  # one bare read stops at 2 GB
            file.seek(start)
            return file.read(count)

    def check(self, start: int, shape: tuple[int, ...], dtype: np.dtype) -> int:
        """Where the planes end."""
        check_count(math.prod(shape[:-2]))
        if (end := start + math.prod(shape) * dtype.itemsize) > self.size or start < 0:
            raise cut_short()
        return end

    def plane(self, start: int, shape: tuple[int, ...], dtype: np.dtype, number: int) -> Array:
        """(height, width, 1), in this machine's byte order."""
        size = shape[-2] * shape[-1] * dtype.itemsize
        values = np.frombuffer(self.read(start + number * size, size), dtype)
        return values.astype(dtype.newbyteorder("=")).reshape(*shape[-2:], 1)
