"""Calling LibRaw, with its failures worded for users."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import rawpy

from potdenoise.files.recognising import RAW_SIGNATURES
from potdenoise.files.tags.codes import Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import Dialect
from potdenoise.image.image import Refusal, cut_short

# Sixteen bits that stay proportional to the light, in the sensor's own orientation.
LINEAR: dict[str, Any] = {
    "gamma": (1, 1),
    "no_auto_bright": True,
    "output_bps": 16,
    "user_flip": 0,
    "adjust_maximum_thr": 0,
}


def unpacked(path: Path) -> Any:
    """Its memory is freed with the last array that views it."""
    with path.open("rb") as file, _refusing():  # by name, LibRaw would take only UTF-8
        _check_whole(file)
        file.seek(0)
        return unpacked_from(file)


def unpacked_from(file: IO[bytes]) -> Any:
    raw = rawpy.imread(file)  # type: ignore[arg-type]
    raw.unpack()
    return raw


def has_more_frames(path: Path) -> bool:
    """rawpy hides LibRaw's count, but a frame beyond it is refused before any decoding."""
    with path.open("rb") as file, rawpy.imread(file, shot_select=1) as raw:  # type: ignore[arg-type]
        try:
            raw.unpack()
        except rawpy.LibRawError as error:
            return not isinstance(error, rawpy.LibRawRequestForNonexistentImageError)
    return True


def _check_whole(file: IO[bytes]) -> None:
    """LibRaw would print a line of its own. A CR2's header leads to the length of its values."""
    if re.match(RAW_SIGNATURES["CR2"], header := file.read(16), re.DOTALL):
        main = Directory.of("<", Dialect().read(file, int.from_bytes(header[12:], "little")))
        ends = main.numbers(Code.STRIP_OFFSETS, 0) + main.numbers(Code.STRIP_LENGTHS, 0)
        if ends.max() > file.seek(0, io.SEEK_END):
            raise cut_short()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except rawpy.LibRawFileUnsupportedError as error:
        raise Refusal(
            "LibRaw cannot read this file as camera raw. Copy it again or, if its camera or "
            "compression is new, upgrade rawpy or convert it to a lossless DNG."
        ) from error
    except (rawpy.LibRawIOError, rawpy.LibRawDataError) as error:
        raise cut_short() from error
