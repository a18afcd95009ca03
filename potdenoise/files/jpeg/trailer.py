"""What follows a JPEG's picture: gain maps, depth maps, previews and video, and their index."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from potdenoise.files import exif, phones
from potdenoise.files.jpeg.segments import APP1, APP2, XMP, Segment, packed

MPF = b"MPF\0"  # the Multi-Picture Format's index, whose offsets count from the end of this label
PICTURE_LIST, PICTURE_ENTRY = 0xB002, 16


@dataclass(frozen=True)
class Trailer:
    data: bytes = b""
    start: int = 0  # in the file that it came from
    index_start: int = 0  # likewise, of the MPF index

    @classmethod
    def after(cls, markers: list[tuple[int, bytes, int]], data: bytes, start: int) -> "Trailer":
        starts = (end - len(body) + len(MPF) for at, body, end in markers if _is_index(at, body))
        return cls(data[start:], start, next(starts, 0))

    def is_cut_short(self, segments: list[Segment]) -> bool:
        """Whether a listed picture begins and never ends. Editors often drop one altogether."""
        indexes = (body for marker, body in segments if _is_index(marker, body))
        places = (self._place(offset) for _, _, offset in _pictures(next(indexes, b"")))
        return any(
            self.data.startswith(b"\xff\xd8", at) and self.data.find(b"\xff\xd9", at) < 0
            for at in places
            if at >= 0
        )

    def joined(
        self, segments: list[Segment], picture: bytes | memoryview
    ) -> list[bytes | memoryview]:
        """A file's pieces, in order. `picture` runs from its tables to its end marker."""
        length = 0
        # The XMP may state the length, of which its own digits are a part.
        while length != (length := 2 + sum(4 + len(body) for _, body in segments) + len(picture)):
            segments = [
                (marker, phones.with_picture_length(body, length))
                if self.data and marker == APP1 and body.startswith(XMP)
                else (marker, body)
                for marker, body in segments
            ]
        head = bytearray(b"\xff\xd8")
        for marker, body in segments:
            if _is_index(marker, body):
                body = self._mended(body, len(head) + 4 + len(MPF), length)
            head += packed((marker, body))
        return [bytes(head), picture, phones.moved(self.data, length - self.start)]

    def _place(self, offset: int) -> int:
        return self.index_start + offset - self.start

    def _mended(self, index: bytes, index_start: int, length: int) -> bytes:
        mended, layout = bytearray(index), exif.parsed(index[len(MPF) :]).order + "II"
        for number, (at, size, offset) in enumerate(_pictures(index)):
            if number == 0:
                size = length
            elif offset:
                offset = (length + self._place(offset) - index_start) % 2**32
            struct.pack_into(layout, mended, at, size, offset)
        return bytes(mended)


def _is_index(marker: int, body: bytes) -> bool:
    return marker == APP2 and body.startswith(MPF)


def _pictures(index: bytes) -> Iterator[tuple[int, int, int]]:
    """For each picture, where the index has its size and offset, and those two."""
    directory = exif.parsed(index[len(MPF) :])
    listed = directory.data(PICTURE_LIST)
    for at in range(0, len(listed) - PICTURE_ENTRY + 1, PICTURE_ENTRY):
        size, offset = struct.unpack_from(directory.order + "4xII", listed, at)
        yield len(MPF) + directory.tags[PICTURE_LIST].origin + at + 4, size, offset
