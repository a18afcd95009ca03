"""Files that are kept gzipped, such as brain.nii.gz."""

import gzip
import zlib
from pathlib import Path

from potdenoise.image.image import cut_short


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
