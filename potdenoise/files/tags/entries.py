"""A directory's entries where they lie, for edits that must move nothing else."""

import struct
from typing import NamedTuple

from potdenoise.files.tags.codes import POINTER, SIZES

ENTRY_BYTES = 12


class Entry(NamedTuple):
    start: int  # of the entry in its block
    length: int | None  # of its value in bytes, if that is of a known kind
    offset: int  # of a value of more than four bytes


def entries_at(block: bytes, start: int, order: str) -> dict[int, Entry]:
    """By their codes. There are none if they would run past the block."""
    (count,) = struct.unpack(order + "H", block[start : start + 2].ljust(2, b"\0"))
    if (end := start + 2 + count * ENTRY_BYTES) > len(block):
        return {}
    entries = {}
    for at in range(start + 2, end, ENTRY_BYTES):
        code, kind, items, offset = struct.unpack_from(order + "HHII", block, at)
        size = 4 if kind == POINTER else SIZES.get(kind)
        entries[code] = Entry(at, size and items * size, offset)
    return entries
