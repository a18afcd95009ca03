"""A PNG's chunks, and the metadata in them."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence

from potdenoise.files import cicp, exif
from potdenoise.files.wording import TIMING
from potdenoise.image.image import Metadata, cut_short

SIGNATURE = b"\x89PNG\r\n\x1a\n"
METRES_PER_INCH = 0.0254
XMP_KEYWORD = b"XML:com.adobe.xmp"
LONGEST_TEXT = 2**26

PIXEL_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"tRNS", b"acTL", b"fcTL", b"fdAT"}
TEXT_CHUNKS = {b"tEXt", b"zTXt", b"iTXt"}

Chunk = tuple[bytes, bytes | memoryview]


def chunks_in(data: bytes | bytearray) -> Iterator[Chunk]:
    view, position, kind = memoryview(data), len(SIGNATURE), b""
    while kind != b"IEND":
        if position + 12 > len(data):
            raise cut_short()
        length, kind = struct.unpack_from(">I4s", data, position)
        end = position + 8 + length
        # Viewers pass over metadata with a wrong checksum. libpng checks the pixels' chunks.
        if kind in PIXEL_CHUNKS or (
            zlib.crc32(view[position + 4 : end]) == int.from_bytes(view[end : end + 4])
        ):
            yield kind, view[position + 8 : end]
        position = end + 4


def packed(chunks: Iterable[Chunk]) -> Iterator[bytes | memoryview]:
    yield SIGNATURE
    for kind, body in chunks:
        yield struct.pack(">I4s", len(body), kind)
        yield body
        yield struct.pack(">I", zlib.crc32(body, zlib.crc32(kind)))


def metadata_of(chunks: Sequence[Chunk], animated: bool) -> Metadata:
    bodies = {kind: bytes(body) for kind, body in chunks}
    texts = dict(_text(kind, bytes(body)) for kind, body in chunks if kind in TEXT_CHUNKS)
    across, down, in_metres = struct.unpack(">IIB", bodies.get(b"pHYs", bytes(9)))
    xmp, comment = texts.pop(XMP_KEYWORD, b""), texts.pop(b"Comment", b"")
    xmp = xmp or _raw_profile(texts, b"xmp")
    block = bodies.get(b"eXIf") or _raw_profile(texts, b"exif") or _raw_profile(texts, b"APP1")
    others = {
        "PNG's text": texts,
        "PNG's gamma and primaries": {b"gAMA", b"cHRM"} & bodies.keys(),
        TIMING: animated,
    }
    return Metadata(
        icc=_inflate(bodies[b"iCCP"].partition(b"\0")[2][1:]) if b"iCCP" in bodies else b"",
        exif=block.removeprefix(exif.LABEL),
        xmp=xmp,
        dpi=(across * METRES_PER_INCH, down * METRES_PER_INCH) if in_metres else None,
        comment=comment,
        cicp=cicp.unless_srgb(*bodies[b"cICP"][:2]) if b"cICP" in bodies else None,
        others=tuple(name for name, present in others.items() if present),
    )


def _text(kind: bytes, body: bytes) -> tuple[bytes, bytes]:
    """A text chunk's keyword, and its text in UTF-8."""
    keyword, _, rest = body.partition(b"\0")
    if kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]
        return keyword, _inflate(text) if rest[0] else text
    return keyword, (_inflate(rest[1:]) if kind == b"zTXt" else rest).decode("latin-1").encode()


def _raw_profile(texts: dict[bytes, bytes], kind: bytes) -> bytes:
    """Takes it out of `texts`, where GIMP and darktable put a name, a length and hexadecimal."""
    digits = b"".join(texts.pop(b"Raw profile type " + kind, b"").split()[2:])
    try:
        return bytes.fromhex(digits.decode())
    except ValueError:  # viewers pass over damaged metadata
        return b""


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, LONGEST_TEXT)


def chunks_of(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    if metadata.cicp:
        yield b"cICP", bytes([*metadata.cicp, 0, 1])  # RGB, in the full range
    if metadata.dpi:
        across, down = (min(round(dpi / METRES_PER_INCH), 2**31 - 1) for dpi in metadata.dpi)
        yield b"pHYs", struct.pack(">IIB", across, down, 1)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    for keyword, text in ((XMP_KEYWORD, metadata.xmp), (b"Comment", metadata.comment)):
        if text:
            yield b"iTXt", keyword + bytes(5) + text.rstrip(b"\0")
