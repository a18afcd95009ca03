"""Moving a camera's maker note. Many count their offsets from the TIFF header, not their start."""

import struct
from itertools import product

from potdenoise.files.tags.entries import ENTRY_BYTES, entries_at

LONGEST_LABEL = 20  # the maker's name, before the directory
# Cameras put the note within a few kilobytes, and JPEG has room for only 64 in all.
LONGEST_GAP = 2**14
CANON_FOOTERS = {b"II*\0": "<", b"MM\0*": ">"}


def placed(note: bytes, origin: int, earliest: int) -> tuple[int, bytes]:
    """Where a note from `origin` goes, and its bytes. Its old place suits even unknown makers."""
    if 0 <= origin - earliest <= LONGEST_GAP:
        return origin, note
    moved = bytearray(note)
    for field, order in _offset_fields(note, origin):
        (offset,) = struct.unpack_from(order + "I", note, field)
        struct.pack_into(order + "I", moved, field, (offset + earliest - origin) % 2**32)
    return earliest, bytes(moved)


def _offset_fields(note: bytes, origin: int) -> list[tuple[int, str]]:
    """Where the note holds offsets from the TIFF header, each with its byte order."""
    for start, order in product(range(0, LONGEST_LABEL + 1, 2), "<>"):
        entries = entries_at(note, start, order).values()
        if 2 * sum(entry.length is not None for entry in entries) > len(entries):
            break
    else:
        return []
    outside = [entry for entry in entries if (entry.length or 0) > 4 and entry.offset]
    table_end = origin + start + 2 + ENTRY_BYTES * len(entries)
    # Counted from the note's own start, the first value would seem to lie before the table's end.
    if not table_end <= min((entry.offset for entry in outside), default=0) < origin + len(note):
        return []
    fields = [(entry.start + 8, order) for entry in outside]
    # Canon ends a note with its own offset, by which readers would correct the others again.
    if note[-8:-4] in CANON_FOOTERS:
        fields.append((len(note) - 4, CANON_FOOTERS[note[-8:-4]]))
    return fields
