"""BMP, through Pillow, with the version 5 header that it does not write: alpha and colour space."""

import io
import struct
from pathlib import Path

import numpy as np
import PIL.Image

from potdenoise.arrays import Array
from potdenoise.files.image import Image, Metadata, Page
from potdenoise.files.pillow import open_with_pillow, to_pillow

# Places in the file, where its headers end and where their fields begin.
FILE_HEADER, PLAIN_HEADER, FULL_HEADER = 14, 54, 138
COMPRESSION, COLOUR_SPACE, PROFILE = 30, 70, 126
EMBEDDED, SRGB = b"DEBM", b"BGRs"
BIT_FIELDS = 3
BGRA_MASKS = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)


def read(path: Path) -> Image:
    data = path.read_bytes()
    picture = open_with_pillow(data, "BMP")
    mode = "RGB" if picture.mode == "P" else picture.mode
    shape = (picture.height, picture.width, len(mode))

    def decode() -> Array:
        pixels = np.asarray(open_with_pillow(path.read_bytes(), "BMP").convert(mode))
        return pixels.astype(np.uint8, copy=False).reshape(shape)

    header = data[: FILE_HEADER + data[FILE_HEADER]]
    space, icc = header[COLOUR_SPACE:PROFILE], b""
    if space.startswith(EMBEDDED):
        start, length = struct.unpack_from("<II", header, PROFILE)
        icc = data[FILE_HEADER + start :][:length]
    dpi = picture.info.get("dpi")
    metadata = Metadata(icc=icc, dpi=dpi if dpi and all(dpi) else None)
    page = Page.plain(shape, np.uint8, decode, maximum=1 if mode == "1" else None)
    return Image([page], space, lambda: metadata)


def write(image: Image, path: Path, quality: int | None) -> None:
    (page,) = image.pages
    metadata = image.metadata()
    picture = to_pillow(page)
    if page.maximum == 1:
        picture = picture.convert("1", dither=PIL.Image.Dither.NONE)
    buffer = io.BytesIO()
    picture.save(buffer, "BMP", dpi=metadata.dpi or (0, 0))
    plain = buffer.getbuffer()
    space = image.native or (EMBEDDED if metadata.icc else b"")
    if not space and page.alpha is None:
        path.write_bytes(plain)
        return

    header = bytearray(plain[:PLAIN_HEADER]) + BGRA_MASKS + (space or SRGB)
    header = header.ljust(FULL_HEADER, b"\0")
    growth = FULL_HEADER - PLAIN_HEADER
    end, pixels_start = (value + growth for value in struct.unpack_from("<I4xI", plain, 2))
    sizes = (end + len(metadata.icc), pixels_start, FULL_HEADER - FILE_HEADER)
    struct.pack_into("<I4xII", header, 2, *sizes)
    if page.alpha is not None:
        header[COMPRESSION] = BIT_FIELDS
    if metadata.icc:
        struct.pack_into("<II", header, PROFILE, end - FILE_HEADER, len(metadata.icc))
    with path.open("wb") as file:
        file.writelines([header, plain[PLAIN_HEADER:], metadata.icc])
