"""TIFF directories as raw tags, so that they and the EXIF inside them move without a change.

tifffile decodes values as it reads them, and writes no EXIF or GPS directory.
"""

import io
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Literal

from potdenoise.files import maker_notes

DESCRIPTION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 270, 282, 283, 296
XMP, EXIF, ICC, GPS, INTEROPERABILITY = 700, 34665, 34675, 34853, 40965
GDAL_METADATA, GDAL_NODATA = 42112, 42113
POINTERS = {None: (EXIF, GPS), EXIF: (INTEROPERABILITY,)}  # by the directory that holds them
# What EXIF's first directory shares with a TIFF's: names, dates, orientation, rights, rating.
EXIF_TAGS = {269, 270, 271, 272, 274, 305, 306, 315, 316, 18246, 33432, EXIF, GPS}
EXIF_TAGS |= set(range(40091, 40096))

BYTE, ASCII, LONG, UNDEFINED, LONG8 = 1, 2, 4, 7, 16
RATIONALS = {5: "u4", 10: "i4"}
# Bytes in a value of each type. Types 13 and 18 point to directories, and cannot just be copied.
SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8, 17: 8}

Order = Literal["<", ">"]


@dataclass(frozen=True)
class Tag:
    code: int
    kind: int
    value: "bytes | list[Tag]"
    origin: int = 0  # where a long value lay


@dataclass(frozen=True)
class Dialect:
    order: Order = "<"
    big: bool = False

    @property
    def offset(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "I"))

    @property
    def count(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "H"))

    @property
    def entry(self) -> struct.Struct:
        return struct.Struct(self.order + ("HHQ8s" if self.big else "HHI4s"))

    def read(self, file: IO[bytes], start: int, parent: int | None = None) -> list[Tag]:
        """The directory at `start`. As in viewers, tags that point outside the file are skipped."""
        size = file.seek(0, io.SEEK_END)
        if not 8 <= start <= size - self.count.size:
            return []
        file.seek(start)
        (count,) = self.count.unpack(file.read(self.count.size))
        count = min(count, (size - file.tell()) // self.entry.size)
        tags, room = [], 2 * size
        for code, kind, items, field in self.entry.iter_unpack(file.read(count * self.entry.size)):
            (place,), length = self.offset.unpack(field), items * SIZES.get(kind, 0)
            if code in POINTERS.get(parent, ()):
                if kind in (LONG, 13):
                    (place,) = struct.unpack_from(self.order + "I", field)
                tags.append(Tag(code, LONG8 if self.big else LONG, self.read(file, place, code)))
            elif 0 < length <= len(field):
                tags.append(Tag(code, kind, field[:length]))
            elif 0 < length <= min(size - place, room):
                file.seek(place)
                tags.append(Tag(code, kind, file.read(length), place))
                room -= length
        return [tag for tag in tags if tag.value]

    def pack(self, tags: Iterable[Tag], start: int) -> bytes:
        """A directory and its values, to be written at the even offset `start`."""
        tags = sorted(tags, key=lambda tag: tag.code)
        table, values = self.count.pack(len(tags)), b""
        start += self.count.size + len(tags) * self.entry.size + self.offset.size
        for tag in tags:
            field = self.offset.pack(start + len(values))
            if isinstance(tag.value, list):
                kind, items = LONG8 if self.big else LONG, 1
                values += self.pack(tag.value, start + len(values))
            else:
                kind, items = tag.kind, len(tag.value) // SIZES[tag.kind]
                if len(tag.value) <= len(field):
                    field = tag.value
                elif tag.code == maker_notes.MAKER_NOTE:
                    place, note = maker_notes.placed(tag.value, tag.origin, start + len(values))
                    field, values = (
                        self.offset.pack(place),
                        values.ljust(place - start, b"\0") + note,
                    )
                    values += bytes(len(values) % 2)
                else:
                    values += tag.value + bytes(len(tag.value) % 2)
            table += self.entry.pack(tag.code, kind, items, field)
        return table + self.offset.pack(0) + values


def nodata(value: float) -> Tag:
    return Tag(GDAL_NODATA, ASCII, f"{value}\0".encode())


def to_exif(tags: list[Tag], order: Order) -> bytes:
    wanted = [tag for tag in tags if tag.code in EXIF_TAGS]
    header = b"II*\0\x08\0\0\0" if order == "<" else b"MM\0*\0\0\0\x08"
    return header + Dialect(order).pack(wanted, len(header)) if wanted else b""


def from_exif(exif: bytes) -> tuple[list[Tag], Order]:
    """The tags of an EXIF block that a TIFF takes, and their byte order."""
    order: Order = ">" if exif.startswith(b"MM") else "<"
    start = int.from_bytes(exif[4:8], "big" if order == ">" else "little")
    tags = Dialect(order).read(io.BytesIO(exif), start)
    return [tag for tag in tags if tag.code in EXIF_TAGS], order
