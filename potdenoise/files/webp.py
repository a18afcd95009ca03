"""WebP, still and animated. Pillow does the pixels.

Its animation encoder merges like frames, clears hidden colours and can leave out the alpha flag,
so frames are encoded as stills and put together here.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from potdenoise.arrays import Array
from potdenoise.files import exif
from potdenoise.files.frames import Frame, shows_canvas
from potdenoise.files.jpeg import DEFAULT_QUALITY
from potdenoise.files.pillow import open_with_pillow, to_pillow
from potdenoise.files.wording import TIMING
from potdenoise.image.image import Image, Metadata, Page

FILE_HEADER, FRAME_HEADER, FLAGS = 12, 16, 20
ANIMATED, HAS_XMP, HAS_EXIF, HAS_ALPHA, HAS_PROFILE = 2, 4, 8, 16, 32
REPLACES = b"\2"  # a frame's flags: no blending, and no disposal
PIXEL_CHUNKS = (b"ALPH", b"VP8 ", b"VP8L")
# In lossless mode, Pillow's quality is effort. More than this gains little, slowly.
LOSSLESS_EFFORT = {"quality": 25, "method": 1}


@dataclass(frozen=True)
class Animation:
    settings: bytes  # the background and the number of loops
    durations: list[bytes]


def read(path: Path) -> Image:
    data = path.read_bytes()
    chunks = list(_chunks(memoryview(data)[FILE_HEADER:]))
    frames = [body for kind, body in chunks if kind == b"ANMF"]
    chunks += [chunk for frame in frames for chunk in _chunks(frame[FRAME_HEADER:])]
    picture, animation = open_with_pillow(data, "WEBP"), None
    if frames:
        settings = bytes(dict(chunks)[b"ANIM"])
        animation = Animation(settings, [bytes(frame[12:15]) for frame in frames])
        # Encoders crop transparent borders off the frames, and then see no alpha to flag.
        if shows_canvas([_layout(frame) for frame in frames], *picture.size):
            flagged = data[:FLAGS] + bytes([data[FLAGS] | HAS_ALPHA]) + data[FLAGS + 1 :]
            picture = open_with_pillow(flagged, "WEBP")

    def decode(index: int) -> Array:
        picture.seek(index)
        return np.asarray(picture)

    shape = (picture.height, picture.width, len(picture.mode))
    metadata = Metadata(
        icc=picture.info.get("icc_profile", b""),
        exif=picture.info.get("exif", b"").removeprefix(exif.LABEL),
        xmp=picture.info.get("xmp", b""),
        others=(TIMING,) if frames else (),
    )
    lossy = any(kind == b"VP8 " for kind, _ in chunks)
    return Image(
        [Page.plain(shape, np.uint8, partial(decode, at)) for at in range(picture.n_frames)],
        animation,
        lambda: metadata,
        lossy=lossy,
        subsampling=(2, 2) if lossy else (1, 1),
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    metadata, first = image.metadata(), image.pages[0]
    options: dict[str, Any] = {"lossless": True, **LOSSLESS_EFFORT}
    if quality or image.lossy:
        options = {"quality": quality or DEFAULT_QUALITY}
    options["exact"] = True  # keeps the colours of transparent pixels
    if image.native is None:
        tags = {"icc_profile": metadata.icc, "exif": metadata.exif, "xmp": metadata.xmp}
        to_pillow(first).save(path, "WEBP", **tags, **options)
        return
    present = {HAS_PROFILE: metadata.icc, HAS_EXIF: metadata.exif, HAS_XMP: metadata.xmp}
    flags = ANIMATED + HAS_ALPHA * (first.alpha is not None) + sum(filter(present.get, present))
    chunks = [
        (b"VP8X", struct.pack("<I", flags) + _triples(first.shape[1] - 1, first.shape[0] - 1)),
        (b"ICCP", metadata.icc),
        (b"ANIM", image.native.settings),
        *((b"ANMF", frame) for frame in _frames(image, options)),
        (b"EXIF", metadata.exif),
        (b"XMP ", metadata.xmp),
    ]
    body = b"".join(_packed(kind, body) for kind, body in chunks if body)
    path.write_bytes(_packed(b"RIFF", b"WEBP" + body))


def _frames(image: Image, options: dict[str, Any]) -> Iterator[bytes]:
    """Each holds the box in which it differs from the one before."""
    before = None
    for page, duration in zip(image.pages, image.native.durations, strict=True):
        pixels, box = page.load(), (0, 0, page.shape[1], page.shape[0])
        if before is not None:
            box = PIL.Image.fromarray((pixels != before).any(axis=2)).getbbox() or (0, 0, 1, 1)
        left, top, right, bottom = box[0] // 2 * 2, box[1] // 2 * 2, *box[2:]
        still, before = io.BytesIO(), pixels
        PIL.Image.fromarray(pixels[top:bottom, left:right]).save(still, "WEBP", **options)
        chunks = _chunks(still.getbuffer()[FILE_HEADER:])
        coded = b"".join(_packed(kind, body) for kind, body in chunks if kind in PIXEL_CHUNKS)
        place = _triples(left // 2, top // 2, right - left - 1, bottom - top - 1)
        yield place + duration + REPLACES + coded


def _layout(frame: memoryview) -> Frame:
    left, top, width, height = (int.from_bytes(frame[at:][:3], "little") for at in (0, 3, 6, 9))
    return Frame(2 * left, 2 * top, width + 1, height + 1, disposal=frame[15] & 1)


def _triples(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _packed(kind: bytes, body: bytes | memoryview) -> bytes:
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def _chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    position = 0
    while position + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, position)
        yield kind, data[position + 8 : position + 8 + length]
        position += 8 + length + length % 2
