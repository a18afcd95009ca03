"""Telling a camera's raw file from other images, without loading the library that reads it."""

import re
import struct
from pathlib import Path

# fmt: off
RAW_SUFFIXES = (
    ".dng", ".3fr", ".arq", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".erf", ".fff", ".iiq", ".k25",
    ".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef", ".raf", ".raw", ".rw2",
    ".rwl", ".sr2", ".srf", ".srw", ".x3f",
)
# fmt: on
SIGNATURES = {
    "CR2": rb"II\*\0....CR\x02\0",
    "CR3": rb"....ftypcrx ",
    "CRW": rb"II....HEAPCCDR",
    "IIQ": rb".{0,8}IIII.waR",
    "MRW": rb"\0MRM",
    "ORF": rb"IIR[OS]|MMOR",
    "RAF": rb"FUJIFILM",
    "RW2": rb"IIU\0",
    "X3F": rb"FOVb",
}
PHOTOMETRIC, SUB_DIRECTORIES, DNG_VERSION = 262, 330, 50706
MOSAIC = 32803


def is_raw(path: Path, start: bytes) -> bool:
    """Most raw files begin as a TIFF does, and would pass for their own thumbnail."""
    if any(re.match(mark, start, re.DOTALL) for mark in SIGNATURES.values()):
        return True
    if path.suffix.lower() in RAW_SUFFIXES:
        return start.startswith((b"II", b"MM"))
    return start.startswith((b"II*\0", b"MM\0*")) and _holds_sensor_data(path, start)


def _holds_sensor_data(path: Path, start: bytes) -> bool:
    """Whether a TIFF is a DNG, or has a mosaic below its thumbnail as NEF and ARW do."""
    from potdenoise.files.tiff.tags import LONG, Dialect

    dialect = Dialect("<" if start.startswith(b"II") else ">")
    mosaic = struct.pack(dialect.order + "H", MOSAIC)
    with path.open("rb") as file:
        for tag in dialect.read(file, *dialect.offset.unpack(start[4:8].ljust(4, b"\0"))):
            if tag.code == DNG_VERSION:
                return True
            if (tag.code, tag.kind) == (SUB_DIRECTORIES, LONG) and isinstance(tag.value, bytes):
                for (child,) in dialect.offset.iter_unpack(tag.value):
                    if (PHOTOMETRIC, mosaic) in (
                        (t.code, t.value) for t in dialect.read(file, child)
                    ):
                        return True
    return False
