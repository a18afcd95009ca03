"""A directory as bytes in a file, read and written."""

import io
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Literal

from potdenoise.files.tags import maker_notes
from potdenoise.files.tags.codes import LONG, LONG8, POINTER, SIZES, Code

HEADER_BYTES = 8
# The tags that lead to other directories, by the directory that holds them.
CHILDREN: dict[int | None, tuple[int, ...]] = {
    None: (Code.EXIF, Code.GPS),
    Code.EXIF: (Code.INTEROPERABILITY,),
}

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

    @classmethod
    def of(cls, header: bytes) -> "Dialect":
        return cls(">" if header.startswith(b"MM") else "<")

    def header(self, start: int = HEADER_BYTES) -> bytes:
        """Of a classic TIFF whose first directory is at `start`."""
        return (b"II*\0" if self.order == "<" else b"MM\0*") + self.offset.pack(start)

    def first_start(self, header: bytes) -> int:
        return self.offset.unpack(header[4:HEADER_BYTES].ljust(4, b"\0"))[0]

    @property
    def pointer_kind(self) -> int:
        return LONG8 if self.big else LONG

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
        if not HEADER_BYTES <= start <= size - self.count.size:
            return []
        file.seek(start)
        (count,) = self.count.unpack(file.read(self.count.size))
        count = min(count, (size - file.tell()) // self.entry.size)
        tags, room = [], 2 * size
        for code, kind, items, field in self.entry.iter_unpack(file.read(count * self.entry.size)):
            (place,), length = self.offset.unpack(field), items * SIZES.get(kind, 0)
            if code in CHILDREN.get(parent, ()):
                if kind in (LONG, POINTER):
                    (place,) = struct.unpack_from(self.order + "I", field)
                tags.append(Tag(code, self.pointer_kind, self.read(file, place, code)))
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
                kind, items = self.pointer_kind, 1
                values += self.pack(tag.value, start + len(values))
            else:
                kind, items = tag.kind, len(tag.value) // SIZES[tag.kind]
                if len(tag.value) <= len(field):
                    field = tag.value
                elif tag.code == Code.MAKER_NOTE:
                    place, note = maker_notes.placed(tag.value, tag.origin, start + len(values))
                    field = self.offset.pack(place)
                    values = values.ljust(place - start, b"\0") + note
                else:
                    values += tag.value
            values += bytes(len(values) % 2)
            table += self.entry.pack(tag.code, kind, items, field)
        return table + self.offset.pack(0) + values
