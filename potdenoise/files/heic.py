"""HEIC, through pillow-heif."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.extras import needs_extra
from potdenoise.files.image import Image, Metadata, Page
from potdenoise.files.samples import widened

with needs_extra("heic", "HEIC"):
    import pillow_heif

DEFAULT_QUALITY = 90
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def read(path: Path) -> Image:
    container = pillow_heif.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    for picture in container:
        # The decoder turns the pixels upright, so the tags must not turn them again.
        pillow_heif.set_orientation(picture.info)
    info = container.info
    metadata = Metadata(
        icc=info.get("icc_profile", b""),
        exif=(info["exif"] or b"").removeprefix(b"Exif\0\0"),
        xmp=info.get("xmp", b""),
    )
    return Image(
        [_page(picture) for picture in container],
        [(picture.mode, picture.info) for picture in container],
        lambda: metadata,
        lossy=True,
        lost=["its depth or gain map"] if info.get("depth_images") or info.get("aux") else [],
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    pages, descriptions = image.pages, image.native
    if descriptions is None:
        metadata = image.metadata()
        exif = metadata.exif and b"Exif\0\0" + metadata.exif
        info = {"icc_profile": metadata.icc, "exif": exif, "xmp": metadata.xmp}
        pages = [widened(pages[0])]
        descriptions = [(MODES[pages[0].shape[2]], {key: info[key] for key in info if info[key]})]
    container = pillow_heif.HeifFile()
    for page, (mode, info) in zip(pages, descriptions, strict=True):
        container.add_frombytes(mode, page.shape[1::-1], page.load().tobytes()).info = info
    container.save(path, quality=quality or DEFAULT_QUALITY, chroma=444)


def _page(picture: Any) -> Page:
    channels, _, depth = picture.mode.partition(";")
    bits = int(depth or 8)
    shape = (picture.size[1], picture.size[0], len(channels))
    return Page.plain(
        shape,
        np.uint8 if bits == 8 else np.uint16,
        partial(_decode, picture, shape),
        premultiplied=picture.premultiplied_alpha,
        maximum=None if bits in (8, 16) else 2**bits - 1,
    )


def _decode(picture: Any, shape: tuple[int, ...]) -> Array:
    return np.asarray(picture).reshape(shape)
