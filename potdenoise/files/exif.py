"""EXIF and the blocks built like it, edited in place: offsets within them must go on holding."""

import struct
from typing import NamedTuple

ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
SHORT, RATIONAL = 3, 5
INCH = 2
PER_INCH = {INCH: 1, 3: 2.54}
# Bytes in a value of each type.
SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1))
ENTRY = 12


class Entry(NamedTuple):
    start: int  # of the entry in its block
    kind: int
    length: int  # of its value, in bytes
    number: int  # the value if that is one integer, and otherwise the value's offset


def byte_order(block: bytes) -> str:
    return ">" if block.startswith(b"MM") else "<"


def directory(block: bytes, start: int, order: str) -> dict[int, Entry]:
    """The entries by their codes. There are none if they would run past the block."""
    (count,) = struct.unpack(order + "H", block[start : start + 2].ljust(2, b"\0"))
    if start + 2 + count * ENTRY > len(block):
        return {}
    entries = {}
    for at in range(start + 2, start + 2 + count * ENTRY, ENTRY):
        code, kind, items = struct.unpack_from(order + "HHI", block, at)
        (number,) = struct.unpack_from(order + "IH"[(kind, items) == (SHORT, 1)], block, at + 8)
        entries[code] = Entry(at, kind, items * SIZES.get(kind, 0), number)
    return entries


def first_directory(block: bytes) -> dict[int, Entry]:
    order = byte_order(block)
    (start,) = struct.unpack(order + "I", block[4:8].ljust(4, b"\0"))
    return directory(block, start, order)


def resolution(exif: bytes) -> tuple[float, float] | None:
    """Dots per inch, across and down."""
    entries = first_directory(exif)
    unit = entries[RESOLUTION_UNIT].number if RESOLUTION_UNIT in entries else INCH
    found = []
    for entry in map(entries.get, (X_RESOLUTION, Y_RESOLUTION)):
        if not entry or entry.kind != RATIONAL or entry.number + 8 > len(exif):
            return None
        dots, length = struct.unpack_from(byte_order(exif) + "II", exif, entry.number)
        found.append(length and dots / length * PER_INCH.get(unit, 0))
    return (found[0], found[1]) if all(found) else None


def with_resolution(exif: bytes, dpi: tuple[float, float]) -> bytes:
    """A new first directory goes after all the rest, so that nothing moves."""
    if resolution(exif) == dpi:
        return exif
    exif = exif if len(exif) >= 8 else b"II*\0" + bytes(4)
    order, old = byte_order(exif), first_directory(exif)
    entries = {code: exif[entry.start :][:ENTRY] for code, entry in old.items()}
    end = max((entry.start + ENTRY for entry in old.values()), default=len(exif))
    thumbnail = exif[end : end + 4].ljust(4, b"\0")
    exif += bytes(len(exif) % 2)
    for code, dots in zip((X_RESOLUTION, Y_RESOLUTION), dpi, strict=True):
        entries[code] = struct.pack(order + "HHII", code, RATIONAL, 1, len(exif))
        exif += struct.pack(order + "II", min(round(dots * 100), 2**32 - 1), 100)
    entries[RESOLUTION_UNIT] = struct.pack(order + "HHIH2x", RESOLUTION_UNIT, SHORT, 1, INCH)
    table = struct.pack(order + "H", len(entries)) + b"".join(entries[at] for at in sorted(entries))
    return exif[:4] + struct.pack(order + "I", len(exif)) + exif[8:] + table + thumbnail


def orientation(exif: bytes) -> int:
    entry = first_directory(exif).get(ORIENTATION)
    return entry.number if entry and 1 <= entry.number <= 8 else 1
