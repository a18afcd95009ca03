"""JPEG. libjpeg-turbo does the pixels; the metadata segments are copied across byte for byte."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.image import Colour, Image, Metadata, Page, cut_short
from potdenoise.files.samples import widened

DEFAULT_QUALITY = 95

APP0, APP1, APP2, APP13, APP14, COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE
END = 0xD9
FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
BASELINE_FRAME, LOSSLESS_FRAME, FIRST_ARITHMETIC_FRAME = 0xC0, 0xC3, 0xC9
MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
JFIF, EXIF, ICC = b"JFIF\0", b"Exif\0\0", b"ICC_PROFILE\0"
XMP = b"http://ns.adobe.com/xap/1.0/\0"
LONGEST_SEGMENT = 65533
COLOURS: dict[int, Colour] = {1: "grey", 3: "RGB", 4: "CMYK"}
# Huffman coding spends at least a bit on every block of 8 x 8.
MOST_PIXELS_PER_BYTE = 512
# What libjpeg paints, without an error, where the data has run out.
MISSING_GREY = (127, 128)

Segment = tuple[int, bytes]


@dataclass(frozen=True)
class Coding:
    segments: list[Segment]
    bits: int = 8
    lossless: bool = False


def read(path: Path) -> Image:
    data = path.read_bytes()
    found = list(_segments(data))
    frame, header = next((marker, body) for marker, body, _ in found if marker in FRAMES)
    bits, height, width, samples = struct.unpack_from(">BHHB", header)
    shape, (last, _, end) = (height, width, samples), found[-1]

    def decode() -> Array:
        inks = "CMYK" if samples == 4 else None
        pixels = imagecodecs.jpeg8_decode(path.read_bytes(), outcolorspace=inks).reshape(shape)
        # Some cameras leave out only the end marker.
        if last != END and np.isin(pixels[-1, -1], MISSING_GREY).all():
            raise cut_short()
        # Adobe stores inks inverted, and everyone else has followed.
        return np.subtract(2**bits - 1, pixels, out=pixels) if inks else pixels

    dtype = np.dtype(np.uint8 if bits <= 8 else np.uint16)
    maximum = None if bits in (8, 16) else 2**bits - 1
    page = Page(shape, dtype, decode, COLOURS[samples], maximum=maximum)
    implausible = frame < FIRST_ARITHMETIC_FRAME and page.area > MOST_PIXELS_PER_BYTE * len(data)
    if implausible or (last != END and frame != BASELINE_FRAME):
        raise cut_short()

    segments = [(marker, body) for marker, body, _ in found if marker >= APP0]
    lost = []
    if _payloads(segments, APP2, b"MPF\0"):
        lost.append("the previews or gain map inside it (MPF)")
    elif last == END and data[end:].strip(b"\0\xff \r\n"):
        lost.append("the data after the picture, such as a motion photo's video")
    kept = [
        (marker, body)
        for marker, body in segments
        if not (_describes_coding(marker, body) or body.startswith(b"MPF\0"))
    ]
    coding = Coding(kept, bits, frame == LOSSLESS_FRAME)
    return Image([page], coding, lambda: _metadata(kept), lossy=not coding.lossless, lost=lost)


def write(image: Image, path: Path, quality: int | None) -> None:
    (page,) = image.pages
    coding = image.native
    if coding is None:
        page, coding = widened(page), Coding(list(_metadata_segments(image)))
    pixels = np.ascontiguousarray(page.load())
    inks = "CMYK" if page.colour == "CMYK" else None
    encoded = imagecodecs.jpeg8_encode(
        page.white - pixels if inks else pixels,
        level=quality or DEFAULT_QUALITY,
        subsampling="444",
        bitspersample=coding.bits,
        lossless=coding.lossless,
        colorspace=inks,
        outcolorspace=inks,
    )
    # The encoder's JFIF segment would hide the resolution that the metadata gives.
    marker, _, after = next(_segments(encoded))
    with path.open("wb") as file:
        file.write(b"\xff\xd8")
        for kind, body in coding.segments:
            file.write(struct.pack(">BBH", 0xFF, kind, len(body) + 2) + body)
        file.write(memoryview(encoded)[after if marker == APP0 else 2 :])


def _segments(data: bytes | bytearray) -> Iterator[tuple[int, bytes, int]]:
    """The first picture's markers, each with its body and where that ends."""
    position, marker = 2, 0
    while marker != END and (match := MARKER.search(data, position)):
        marker, start = match[0][1], match.end()
        position = start if marker == END else start + int.from_bytes(data[start : start + 2])
        yield marker, bytes(data[start + 2 : position]), position


def _describes_coding(marker: int, body: bytes) -> bool:
    """Adobe's segment names the colour transform, which the encoder chooses anew."""
    return marker == APP14 and body.startswith(b"Adobe")


def _payloads(segments: list[Segment], marker: int, label: bytes) -> list[bytes]:
    return [
        body.removeprefix(label)
        for found, body in segments
        if found == marker and body.startswith(label)
    ]


def _metadata(segments: list[Segment]) -> Metadata:
    def first(marker: int, label: bytes) -> bytes:
        return next(iter(_payloads(segments, marker, label)), b"")

    unit, across, down = struct.unpack_from(">2xBHH", first(APP0, JFIF) + bytes(7))
    per_inch = {1: 1, 2: 2.54}.get(unit)
    return Metadata(
        icc=b"".join(part[2:] for part in sorted(_payloads(segments, APP2, ICC))),
        exif=first(APP1, EXIF),
        xmp=first(APP1, XMP),
        dpi=(across * per_inch, down * per_inch) if per_inch else None,
        comment=first(COMMENT, b""),
        others=("IPTC",) if first(APP13, b"") else (),
    )


def _metadata_segments(image: Image) -> Iterator[Segment]:
    metadata = image.metadata()
    # JFIF would declare the samples to be grey or YCbCr.
    if image.pages[0].colour != "CMYK":
        across, down = (min(max(round(dpi), 1), 65535) for dpi in metadata.dpi or (1, 1))
        yield APP0, JFIF + struct.pack(">BBBHH2x", 1, 1, bool(metadata.dpi), across, down)
    for name, marker, label, payload in (
        ("EXIF", APP1, EXIF, metadata.exif),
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
