"""WebP, still and animated, through Pillow."""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.image import Image, Metadata, Page
from potdenoise.files.jpeg import DEFAULT_QUALITY
from potdenoise.files.pillow import open_with_pillow, to_pillow

FRAME_HEADER = 16
# In lossless mode, Pillow's quality is effort. More than this gains little, slowly.
LOSSLESS_EFFORT = {"quality": 25, "method": 1}


def read(path: Path) -> Image:
    data = path.read_bytes()
    picture = open_with_pillow(data, "WEBP")
    chunks = list(_chunks(memoryview(data)[12:]))
    frames = [body for kind, body in chunks if kind == b"ANMF"]
    chunks += [chunk for frame in frames for chunk in _chunks(frame[FRAME_HEADER:])]
    animation = {
        "duration": [int.from_bytes(frame[12:15], "little") for frame in frames],
        "loop": picture.info["loop"],
        "background": picture.info["background"],
    }

    def decode(index: int) -> Array:
        picture.seek(index)
        return np.asarray(picture)

    shape = (picture.height, picture.width, len(picture.mode))
    metadata = Metadata(
        icc=picture.info.get("icc_profile", b""),
        exif=picture.info.get("exif", b"").removeprefix(b"Exif\0\0"),
        xmp=picture.info.get("xmp", b""),
        others=("the animation's timing",) if frames else (),
    )
    return Image(
        [Page.plain(shape, np.uint8, partial(decode, at)) for at in range(picture.n_frames)],
        animation,
        lambda: metadata,
        lossy=any(kind == b"VP8 " for kind, _ in chunks),
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    first, *others = (to_pillow(page) for page in image.pages)
    metadata = image.metadata()
    options: dict[str, Any] = {"lossless": True, **LOSSLESS_EFFORT}
    if quality or image.lossy:
        options = {"quality": quality or DEFAULT_QUALITY}
    if others:
        options |= {"save_all": True, "append_images": others, **image.native}
    first.save(
        path,
        "WEBP",
        exact=True,  # keeps the colours of transparent pixels
        icc_profile=metadata.icc,
        exif=metadata.exif,
        xmp=metadata.xmp,
        **options,
    )


def _chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    position = 0
    while position + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, position)
        yield kind, data[position + 8 : position + 8 + length]
        position += 8 + length + length % 2
