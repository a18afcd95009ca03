"""A file's format by its content, since names are often wrong. No format's library is loaded."""

import re
from pathlib import Path

from potdenoise.files.formats import FORMATS, RAW, ZARR, Format, is_zarr
from potdenoise.files.gzipped import is_gzipped, unzipped_start
from potdenoise.files.tags.codes import LONG, MOSAIC, Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import Dialect
from potdenoise.files.unreadable import SIGNATURE_BYTES, by_content, unreadable_kind
from potdenoise.image.image import Refusal

RAW_SIGNATURES = {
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


def recognise(path: Path) -> Format:
    if is_zarr(path):
        return ZARR
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    if not start:
        raise Refusal("the file is empty. Copy or export it again.")
    if is_gzipped(path):
        format = _by_signature(unzipped_start(path, SIGNATURE_BYTES))
        if format and format.suffixes[-1].endswith(".gz"):
            return format
        raise Refusal(
            "only FITS, MRC and NIfTI are read while gzipped. Unpack it with gunzip first."
        )
    if _is_raw(path, start):
        return RAW
    if not (kind := by_content(start)):  # asked first, since AVIF may begin as HEIC does
        if format := _by_signature(start):
            return format
        if path.suffix.lower() in RAW.suffixes:  # LibRaw knows some by their size alone
            return RAW
    if kind := kind or unreadable_kind(path):
        raise Refusal(f"{kind} is not a supported format. Convert the file to TIFF or PNG first.")
    names = ", ".join(format.name for format in FORMATS)
    raise Refusal(f"not an image in a supported format ({names}). Convert it to one first.")


def _by_signature(start: bytes) -> Format | None:
    found = (each for each in FORMATS if each.signature and re.match(each.signature, start, re.S))
    return next(found, None)


def _is_raw(path: Path, start: bytes) -> bool:
    """Most raw files begin as a TIFF does, and would pass for their own thumbnail."""
    if any(re.match(mark, start, re.DOTALL) for mark in RAW_SIGNATURES.values()):
        return True
    if path.suffix.lower() in RAW.suffixes:
        return start.startswith((b"II", b"MM"))
    return start.startswith((b"II*\0", b"MM\0*")) and _holds_sensor_data(path)


def _holds_sensor_data(path: Path) -> bool:
    """Whether a TIFF is a DNG, or has a mosaic below its thumbnail as NEF and ARW do."""
    with path.open("rb") as file:
        first = Directory.first_in(file)
        below = first.tags.get(Code.SUB_DIRECTORIES)
        starts = first.numbers(below.code) if below and below.kind == LONG else ()
        dialect = Dialect(first.order)
        children = (Directory.of(first.order, dialect.read(file, int(at))) for at in starts)
        return Code.VERSION in first.tags or any(
            child.numbers(Code.PHOTOMETRIC, 0)[0] == MOSAIC for child in children
        )
