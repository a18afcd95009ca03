"""EXIF blocks, and what they share with a TIFF's first directory."""

import io
import math
import struct

from potdenoise.files.tags.codes import RATIONAL, SHORT, Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.entries import ENTRY_BYTES, entries_at
from potdenoise.files.tags.packing import HEADER_BYTES, Dialect

LABEL = b"Exif\0\0"  # comes before the block in some formats
# Names, dates, orientation, rights, rating, and the texts that Windows adds.
SHARED_TAGS = {269, 270, 271, 272, 274, 305, 306, 315, 316, 18246, 33432, *range(40091, 40096)}
SHARED_TAGS |= {Code.EXIF, Code.GPS}
INCH = 2
PER_INCH = {INCH: 1, 3: 2.54}  # by the resolution's unit


def parsed(block: bytes) -> Directory:
    return Directory.first_in(io.BytesIO(block))


def packed(first: Directory) -> bytes:
    dialect, tags = Dialect(first.order), first.only(SHARED_TAGS).tags.values()
    return dialect.header() + dialect.pack(tags, HEADER_BYTES) if tags else b""


def orientation(block: bytes) -> int:
    number = parsed(block).numbers(Code.ORIENTATION, 1)[0]
    return int(number) if 1 <= number <= 8 else 1


def resolution(first: Directory) -> tuple[float, float] | None:
    """Dots per inch, across and down."""
    per_inch = PER_INCH.get(first.numbers(Code.RESOLUTION_UNIT, INCH)[0], 0)
    across, down = (
        float(first.numbers(code, 0)[0] * per_inch)
        for code in (Code.X_RESOLUTION, Code.Y_RESOLUTION)
    )
    return (across, down) if 0 < across < math.inf and 0 < down < math.inf else None


def with_resolution(block: bytes, dpi: tuple[float, float]) -> bytes:
    """A new first directory goes after all the rest, so that offsets into that still hold."""
    if resolution(parsed(block)) == dpi:
        return block
    dialect = Dialect.of(block)
    order, block = dialect.order, block.ljust(HEADER_BYTES, b"\0")
    old = entries_at(block, dialect.first_start(block), order)
    entries = {code: block[entry.start :][:ENTRY_BYTES] for code, entry in old.items()}
    end = max((entry.start + ENTRY_BYTES for entry in old.values()), default=len(block))
    thumbnail = block[end : end + 4].ljust(4, b"\0")
    block += bytes(len(block) % 2)
    for code, dots in zip((Code.X_RESOLUTION, Code.Y_RESOLUTION), dpi, strict=True):
        entries[code] = struct.pack(order + "HHII", code, RATIONAL, 1, len(block))
        block += struct.pack(order + "II", min(round(dots * 100), 2**32 - 1), 100)
    unit = Code.RESOLUTION_UNIT
    entries[unit] = struct.pack(order + "HHIH2x", unit, SHORT, 1, INCH)
    table = dialect.count.pack(len(entries)) + b"".join(entries[code] for code in sorted(entries))
    return dialect.header(len(block)) + block[HEADER_BYTES:] + table + thumbnail
