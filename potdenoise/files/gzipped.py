"""Files that are kept gzipped, such as brain.nii.gz."""

import gzip
import io
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from potdenoise.image.image import Image, cut_short

GZIP_LEVEL = 1  # higher ones take many times as long, and gain little on measurements


class Unpacked:
    """A file's bytes at any place. Gzip has no index, so it is unpacked into a nameless file."""

    def __init__(self, path: Path) -> None:
        self._path, self._copy = path, None
        if is_gzipped(path):
            self._copy = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._copy.close)
            with gzip.open(path) as packed:
                shutil.copyfileobj(packed, self._copy)
            self._copy.flush()
        self.size = self._copy.tell() if self._copy else path.stat().st_size

    def open(self) -> io.FileIO:
        """Those of a nameless file share their place, so each must seek before it reads on."""
        if self._copy is None:
            return io.FileIO(self._path)
        file = io.FileIO(self._copy.fileno(), closefd=False)
        file.seek(0)
        return file


@contextmanager
def writing(image: Image, path: Path) -> Iterator[IO[bytes]]:
    """A file to move about in, which ends up gzipped if the output's name says so."""
    if not (image.destination and has_gzip_name(image.destination)):
        with path.open("w+b") as file:
            yield file
        return
    with tempfile.TemporaryFile(dir=path.parent) as plain, path.open("wb") as file:
        yield plain
        plain.seek(0)
        with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as packed:
            shutil.copyfileobj(plain, packed)


def is_gzipped(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(3) == b"\x1f\x8b\x08"


def has_gzip_name(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unzipped_start(path: Path, count: int) -> bytes:
    try:
        with gzip.open(path) as file:
            return file.read(count)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise cut_short() from error
