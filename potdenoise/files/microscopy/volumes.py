"""Files that are a header and then plain planes, as MRC and NIfTI are. Either may be gzipped."""

import gzip
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.gzipped import has_gzip_name, is_gzipped
from potdenoise.image.image import Image, check_count, cut_short

GZIP_LEVEL = 1  # higher ones take many times as long, and gain little on measurements


class Volume:
    """A file's bytes at any place. Gzip has no index, so it is unpacked into a nameless file."""

    def __init__(self, path: Path) -> None:
        gzipped = is_gzipped(path)
        self._file: IO[bytes] = tempfile.TemporaryFile() if gzipped else path.open("rb")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        if gzipped:
            with gzip.open(path) as packed:
                shutil.copyfileobj(packed, self._file)
        self.size = self._file.seek(0, os.SEEK_END)

    def read(self, start: int, count: int = -1) -> bytes:
        self._file.seek(start)
        return self._file.read(count)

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


@contextmanager
def writing(image: Image, path: Path) -> Iterator[IO[bytes]]:
    """A file to move about in, which ends up gzipped if the output's name says so."""
    if not (image.destination and has_gzip_name(image.destination)):
        with path.open("wb") as file:
            yield file
        return
    with tempfile.TemporaryFile(dir=path.parent) as plain, path.open("wb") as file:
        yield plain
        plain.seek(0)
        with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as packed:
            shutil.copyfileobj(plain, packed)
