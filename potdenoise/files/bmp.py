"""BMP, through Pillow, with the version 5 header that it does not write: alpha and colour space."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from potdenoise.arrays import Array
from potdenoise.files.bit_fields import BIT_FIELDS, BitFields
from potdenoise.files.palettes import with_colours_counted
from potdenoise.files.pillow import open_with_pillow, to_pillow
from potdenoise.image.image import Image, Metadata, Page

# Places in the file, where its headers end and where their fields begin.
FILE_HEADER, PLAIN_HEADER, FULL_HEADER = 14, 54, 138
COMPRESSION, RESOLUTION, COLOUR_SPACE, PROFILE = 30, 38, 70, 126
DEPTH, OS2_DEPTH = 28, 24
EMBEDDED, SRGB = b"DEBM", b"BGRs"
METRES_PER_INCH = 0.0254
BGRA_MASKS = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)


@dataclass(frozen=True)
class Source:
    space: bytes = b""  # the header's fields for the colour space
    deep: BitFields | None = None  # where samples have more than 8 bits


def read(path: Path) -> Image:
    data = path.read_bytes()
    header = data[: FILE_HEADER + data[FILE_HEADER]]
    space, icc = header[COLOUR_SPACE:PROFILE], b""
    if space.startswith(EMBEDDED):
        start, length = struct.unpack_from("<II", header, PROFILE)
        icc = data[FILE_HEADER + start :][:length]
    across, down = struct.unpack_from("<II", header.ljust(PLAIN_HEADER, b"\0"), RESOLUTION)
    dpi = (across * METRES_PER_INCH, down * METRES_PER_INCH) if across and down else None
    fields = BitFields.of(path, data)
    page = fields.page(data) if fields else _page(path, data, len(header), bool(icc))
    source = Source(space, fields if page.dtype != np.uint8 else None)
    return Image([page], source, lambda: Metadata(icc=icc, dpi=dpi))


def _page(path: Path, data: bytes, palette_start: int, profiled: bool) -> Page:
    picture = open_with_pillow(data, "BMP")
    indexed = picture.mode in ("1", "L", "P")
    mode = {"1": "L", "P": "RGB"}.get(picture.mode, picture.mode)
    shape = (picture.height, picture.width, len(mode))

    def decode() -> Array:
        data = path.read_bytes()
        if picture.mode not in ("1", "L"):
            return np.asarray(open_with_pillow(data, "BMP").convert(mode)).reshape(shape)
        # Given a grey palette, Pillow guesses the depth from its length. A tint stops that.
        tinted = data[:palette_start] + b"\1" + data[palette_start + 1 :]
        return np.asarray(open_with_pillow(tinted, "BMP").convert("RGB"))[..., 1:2]

    page = Page.plain(shape, np.uint8, decode)
    one_bit = data[DEPTH if palette_start >= PLAIN_HEADER else OS2_DEPTH] == 1
    return with_colours_counted(page, to_grey=one_bit and not profiled) if indexed else page


def write(image: Image, path: Path, quality: int | None) -> None:
    (page,) = image.pages
    metadata, source = image.metadata(), image.native or Source()
    if source.deep:
        path.write_bytes(source.deep.file_with(page.load()))
        return
    picture = to_pillow(page)
    if page.maximum == 1:
        picture = picture.convert("1", dither=PIL.Image.Dither.NONE)
    buffer = io.BytesIO()
    picture.save(buffer, "BMP", dpi=metadata.dpi or (0, 0))
    plain = buffer.getbuffer()
    space = source.space or (EMBEDDED if metadata.icc else b"")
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
