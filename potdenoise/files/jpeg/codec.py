"""A JPEG's pixels, and how they are coded."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import imagecodecs
import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.jpeg.completeness import has_all_scans, runs_out
from potdenoise.files.jpeg.segments import (
    APP0,
    APP14,
    END,
    FIRST_ARITHMETIC_FRAME,
    FRAMES,
    LOSSLESS_FRAME,
    SCAN,
    Segment,
    markers,
    metadata_of,
    segments_of,
)
from potdenoise.files.jpeg.trailer import Trailer
from potdenoise.image.image import Colour, Image, Page, cut_short
from potdenoise.image.samples import widened

DEFAULT_QUALITY = 95

COLOURS: dict[int, Colour] = {1: "grey", 3: "RGB", 4: "CMYK"}
# Huffman coding spends at least a bit on every block of 8 x 8.
MOST_PIXELS_PER_BYTE = 512


@dataclass(frozen=True)
class Coding:
    segments: list[Segment]
    bits: int = 8
    lossless: bool = False
    trailer: Trailer = field(default_factory=Trailer)


def read(path: Path) -> Image:
    data = path.read_bytes()
    found = list(markers(data))
    frame, header = next(((at, body) for at, body, _ in found if at in FRAMES), (0, b""))
    if not header:
        raise cut_short()
    bits, height, width, samples = struct.unpack_from(">BHHB", header)
    shape, inks = (height, width, samples), "CMYK" if samples == 4 else None
    ended = found[-1][0] == END  # some cameras leave out only this marker
    end = found[-1][2] if ended else len(data)

    def decompress(picture: bytes) -> Array:
        return imagecodecs.jpeg8_decode(picture, outcolorspace=inks).reshape(shape)

    def decode() -> Array:
        pixels = decompress(picture := path.read_bytes()[:end])
        if runs_out(picture, frame, bits, pixels, decompress):
            raise cut_short()
        # Adobe stores inks inverted, and everyone else has followed.
        return np.subtract(2**bits - 1, pixels, out=pixels) if inks else pixels

    dtype = np.dtype(np.uint8 if bits <= 8 else np.uint16)
    maximum = None if bits in (8, 16) else 2**bits - 1
    page = Page(shape, dtype, decode, COLOURS[samples], maximum=maximum)
    kept = [(at, body) for at, body, _ in found if at >= APP0 and not _describes_coding(at, body)]
    trailer = Trailer.after(found, data, end)
    implausible = frame < FIRST_ARITHMETIC_FRAME and page.area > MOST_PIXELS_PER_BYTE * len(data)
    scans = [body for marker, body, _ in found if marker == SCAN and body]
    unfinished = not (ended or has_all_scans(frame, samples, scans))
    if implausible or unfinished or trailer.is_cut_short(kept):
        raise cut_short()
    return Image(
        [page],
        Coding(kept, bits, frame == LOSSLESS_FRAME, trailer),
        lambda: metadata_of(kept, trailer.data),
        lossy=frame != LOSSLESS_FRAME,
        subsampling=_subsampling(header),
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    (page,) = image.pages
    coding = image.native
    if coding is None:
        page, coding = widened(page), Coding(list(segments_of(image)))
    pixels = np.ascontiguousarray(page.load())
    inks = "CMYK" if page.colour == "CMYK" else None
    # imagecodecs subsamples inks only as YCCK, and then always 4:2:0.
    halved_inks = inks and image.subsampling != (1, 1) and not coding.lossless
    encoded = imagecodecs.jpeg8_encode(
        page.white - pixels if inks else pixels,
        level=quality or DEFAULT_QUALITY,
        subsampling=image.subsampling,
        bitspersample=coding.bits,
        lossless=coding.lossless,
        colorspace=inks,
        outcolorspace="YCCK" if halved_inks else inks,
    )
    # The encoder's JFIF segment would hide the resolution that the metadata gives.
    marker, _, after = next(markers(encoded))
    picture = memoryview(encoded)[after if marker == APP0 else 2 :]
    with path.open("wb") as file:
        file.writelines(coding.trailer.joined(coding.segments, picture))


def _subsampling(header: bytes) -> tuple[int, int]:
    """The frame's own if the encoder has it, or else the next finer."""
    luma, *others = (divmod(factors, 16) for factors in header[7::3])
    if not others:
        return 1, 1
    across, down = (luma[axis] // max(others[0][axis], others[1][axis], 1) for axis in (0, 1))
    return (4, 1) if (across, down) == (4, 1) else (1 + (across > 1), 1 + (down > 1))


def _describes_coding(marker: int, body: bytes) -> bool:
    """Adobe's segment names the colour transform, which the encoder chooses anew."""
    return marker == APP14 and body.startswith(b"Adobe")
