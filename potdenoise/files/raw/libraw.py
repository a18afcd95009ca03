"""Calling LibRaw, with its failures worded for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import rawpy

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
        return unpacked_from(file)


def unpacked_from(file: IO[bytes]) -> Any:
    raw = rawpy.imread(file)  # type: ignore[arg-type]
    raw.unpack()
    return raw


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except rawpy.LibRawFileUnsupportedError as error:
        raise Refusal(
            "LibRaw cannot read this file as camera raw. If the camera or its compression is new, "
            "upgrade rawpy, or convert the file to a DNG with lossless JPEG compression."
        ) from error
    except (rawpy.LibRawIOError, rawpy.LibRawDataError) as error:
        raise cut_short() from error
