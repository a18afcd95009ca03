"""A JPEG's markers, and the metadata in them."""

import re
import struct
from collections.abc import Iterator

from potdenoise.files import exif, phones
from potdenoise.image.image import Image, Metadata

APP0, APP1, APP2, APP13, APP14, COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE
END, SCAN = 0xD9, 0xDA
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
PROGRESSIVE_FRAME, LOSSLESS_FRAME, FIRST_ARITHMETIC_FRAME = 0xC2, 0xC3, 0xC9
MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
JFIF, ICC = b"JFIF\0", b"ICC_PROFILE\0"
XMP, EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
LONGEST_SEGMENT = 65533

Segment = tuple[int, bytes]


def markers(data: bytes | bytearray) -> Iterator[tuple[int, bytes, int]]:
    """The first picture's markers, each with its body and where that ends."""
    position, marker = 2, 0
    while marker != END and (match := MARKER.search(data, position)):
        marker, start = match[0][1], match.end()
        position = start if marker == END else start + int.from_bytes(data[start : start + 2])
        yield marker, bytes(data[start + 2 : position]), position


def packed(segment: Segment) -> bytes:
    marker, body = segment
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def metadata_of(segments: list[Segment], trailer: bytes) -> Metadata:
    def payloads(marker: int, label: bytes) -> list[bytes]:
        bodies = (body for found, body in segments if found == marker)
        return [body.removeprefix(label) for body in bodies if body.startswith(label)]

    def first(marker: int, label: bytes) -> bytes:
        return next(iter(payloads(marker, label)), b"")

    unit, across, down = struct.unpack_from(">2xBHH", first(APP0, JFIF) + bytes(7))
    per_inch = {1: 1, 2: 2.54}.get(unit) if across and down else None
    others = ["IPTC"] if first(APP13, b"") else []
    others += ["the extended XMP"] if first(APP1, EXTENDED_XMP) else []
    parts = phones.parts_in(*payloads(APP1, EXTENDED_XMP))
    # The main XMP alone proves nothing, since editors drop the parts and leave its claims.
    if trailer.strip(b"\0\xff \r\n"):
        claims = payloads(APP1, XMP) + payloads(APP1, EXTENDED_XMP)
        parts = phones.parts_in(trailer, *claims) or [phones.OTHER_DATA]
    return Metadata(
        icc=b"".join(part[2:] for part in sorted(payloads(APP2, ICC))),
        exif=first(APP1, exif.LABEL),
        xmp=phones.without_properties(phones.unclaimed(first(APP1, XMP)), rb"\w+:HasExtendedXMP"),
        dpi=(across * per_inch, down * per_inch) if per_inch else None,
        comment=first(COMMENT, b""),
        others=(*parts, *others),
    )


def segments_of(image: Image) -> Iterator[Segment]:
    metadata = image.metadata()
    # JFIF would declare the samples to be grey or YCbCr.
    if image.pages[0].colour != "CMYK":
        across, down = (min(max(round(dpi), 1), 65535) for dpi in metadata.dpi or (1, 1))
        yield APP0, JFIF + struct.pack(">BBBHH2x", 1, 1, bool(metadata.dpi), across, down)
    for name, marker, label, payload in (
        ("EXIF", APP1, exif.LABEL, metadata.exif),
        ("XMP", APP1, XMP, metadata.xmp),
        ("the comment", COMMENT, b"", metadata.comment),
    ):
        if len(label + payload) > LONGEST_SEGMENT:
            image.lost.append(name)
        elif payload:
            yield marker, label + payload
    room = LONGEST_SEGMENT - len(ICC) - 2
    starts = range(0, len(metadata.icc), room)
    for number, start in enumerate(starts, 1):
        yield APP2, ICC + bytes([number, len(starts)]) + metadata.icc[start : start + room]
