"""PBM, PGM, PPM, PAM and PFM. netpbmfile reads them; it writes neither floats nor sequences."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from netpbmfile import NetpbmFile

from potdenoise.arrays import Array
from potdenoise.image.image import Colour, Image, Metadata, Page, cut_short

LONGEST_HEADER = 4096  # all that netpbmfile looks at
BINARY = {"P1": "P4", "P2": "P5", "P3": "P6", "P7 332": "P6"}
TUPLE_TYPES: dict[Colour, str] = {"grey": "GRAYSCALE", "RGB": "RGB", "CMYK": "CMYK"}


@dataclass(frozen=True)
class Header:
    magic: str
    comments: bytes = b""  # whole lines
    tuple_type: str = ""
    scale: float = 1.0


def read(path: Path) -> Image:
    pages, headers = zip(*_pictures(path), strict=True)
    comment = re.sub(rb"(?m)^# ?", b"", headers[0].comments).strip()
    return Image(list(pages), headers, lambda: Metadata(comment=comment))


def write(image: Image, path: Path, quality: int | None) -> None:
    headers = image.native or [_new_header(image)]
    with path.open("wb") as file:
        for page, header in zip(image.pages, headers, strict=True):
            file.write(header.magic.encode() + b"\n" + header.comments)
            file.write(_fields(page, header).encode())
            file.write(np.ascontiguousarray(_raster(page.load(), header)).data)


def _pictures(path: Path) -> Iterator[tuple[Page, Header]]:
    """A file may hold several, one after another."""
    size, start = path.stat().st_size, 0
    with path.open("rb") as file:
        while re.match(rb"P[1-7fF]\s", head := file.read(LONGEST_HEADER)):
            found = NetpbmFile(io.BytesIO(head))
            # netpbmfile ends a header saved on Windows at the carriage return.
            if found.header.endswith("\r") and "\r\n" in found.header:
                found.dataoffset += head[found.dataoffset :].startswith(b"\n")
            page, end = _picture(path, found, start)
            if end > size:
                raise cut_short()
            lines = re.findall(rb"#[^\r\n]*", head[: found.dataoffset])
            magic = BINARY.get(found.magicnumber, found.magicnumber)
            comments = b"".join(line + b"\n" for line in lines)
            yield page, Header(magic, comments, found.tupltype, found.scale)
            start = file.seek(end)


def _picture(path: Path, found: NetpbmFile, start: int) -> tuple[Page, int]:
    """The page, and where it ends in the file."""
    magic, shape = found.magicnumber, (found.height, found.width, found.depth)
    bilevel, floating = magic in ("P1", "P4"), found.dtype.kind == "f"
    dtype = np.dtype(np.uint8) if bilevel else found.dtype.newbyteorder("=")
    row = -(-found.width // 8) if bilevel else found.width * found.depth * dtype.itemsize
    end = path.stat().st_size if magic in BINARY else start + found.dataoffset + found.height * row

    def decode() -> Array:
        with path.open("rb") as file:
            file.seek(start)
            opened = NetpbmFile(io.BytesIO(file.read(end - start)))
        opened.dataoffset = found.dataoffset
        pixels = opened.asarray().reshape(shape)
        # PBM counts black as 1, and PFM's rows run upwards.
        return (~pixels if bilevel else pixels[::-1] if floating else pixels).astype(dtype)

    alpha = found.depth - 1 if found.tupltype.endswith("_ALPHA") else None
    named = (key for key, name in TUPLE_TYPES.items() if found.tupltype.startswith(name))
    colour = next(named, "RGB" if found.depth == 3 and not found.tupltype else "grey")
    short = not floating and found.maxval != np.iinfo(dtype).max
    return Page(shape, dtype, decode, colour, alpha, maximum=found.maxval if short else None), end


def _new_header(image: Image) -> Header:
    (page,) = image.pages
    comments = b"".join(b"# " + line + b"\n" for line in image.metadata().comment.splitlines())
    if len(comments) > LONGEST_HEADER // 2:
        comments = b""
        image.lost.append("the comment")
    grey = page.shape[2] == 1
    magic = {
        "PBM": "P4",
        "PGM": "P5",
        "PPM": "P5" if grey else "P6",
        "PAM": "P7",
        "PFM": "Pf" if grey else "PF",
    }[str(image.converted_to)]
    tuple_type = TUPLE_TYPES[page.colour] + ("" if page.alpha is None else "_ALPHA")
    return Header(magic, b"" if page.dtype.kind == "f" else comments, tuple_type)


def _fields(page: Page, header: Header) -> str:
    height, width, samples = page.shape
    if header.magic == "P7":
        kinds = "".join(f"TUPLTYPE {kind}\n" for kind in header.tuple_type.split())
        size = f"WIDTH {width}\nHEIGHT {height}\nDEPTH {samples}\n"
        return f"{size}MAXVAL {page.white}\n{kinds}ENDHDR\n"
    if header.magic == "P4":
        return f"{width} {height}\n"
    # A negative scale marks little-endian floats.
    return f"{width} {height}\n{-header.scale if page.dtype.kind == 'f' else page.white}\n"


def _raster(pixels: Array, header: Header) -> Array:
    if header.magic == "P4":
        return np.packbits(pixels[..., 0] == 0, axis=1)
    if pixels.dtype.kind == "f":
        return pixels[::-1].astype("<f4")
    return pixels.astype(pixels.dtype.newbyteorder(">"), copy=False)
