"""PNG and animated PNG. imagecodecs does the pixels; the other chunks are copied across."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import imagecodecs
import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.image import Image, Metadata, Page, check_size, cut_short
from potdenoise.files.samples import widened

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, PALETTE = 0, 3
SAMPLES = {GREY: 1, 2: 3, PALETTE: 3, 4: 2, 6: 4}  # by colour type
COLOUR_TYPES = {1: GREY, 2: 4, 3: 2, 4: 6}  # by samples
METRES_PER_INCH = 0.0254
XMP_KEYWORD = b"XML:com.adobe.xmp"
LONGEST_TEXT = 2**26

PIXEL_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"tRNS", b"acTL", b"fcTL", b"fdAT"}
TEXT_CHUNKS = {b"tEXt", b"zTXt", b"iTXt"}
PALETTE_CHUNKS = {b"PLTE", b"hIST", b"bKGD", b"sBIT"}
# A capital last letter marks a chunk that depends on the pixels. These still hold once denoised.
STILL_TRUE = PALETTE_CHUNKS | {
    *(b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"cICP", b"mDCV", b"cLLI"),
    *(b"sPLT", b"tIME", b"pCAL", b"sCAL", b"sTER"),
}

Chunk = tuple[bytes, bytes | memoryview]


@dataclass(frozen=True)
class Chunks:
    before: Sequence[Chunk]  # the pixels
    after: Sequence[Chunk]
    delays: tuple[bytes, ...] = ()  # one for each frame of an animation
    plays: bytes = b""


def read(path: Path) -> Image:
    data = path.read_bytes()
    width, height, depth, colour_type = struct.unpack_from(">IIBB", data, 16)
    # Refuse a size before anything else: such a header rarely has the data to go with it.
    check_size((height, width), np.dtype(np.uint8))
    found = list(_chunks(data))
    kinds = [kind for kind, _ in found]
    keyed = b"tRNS" in kinds and colour_type <= PALETTE
    delays = tuple(bytes(body[20:24]) for kind, body in found if kind == b"fcTL")
    plays = b"".join(body[4:] for kind, body in found if kind == b"acTL")
    packed = colour_type == GREY and depth < 8 and not keyed and not plays
    maximum = 2**depth - 1 if packed else None

    stale = set(PIXEL_CHUNKS)
    if colour_type == PALETTE or (depth < 8 and not packed):
        stale |= PALETTE_CHUNKS
    elif keyed:
        stale.add(b"sBIT")
    start = kinds.index(b"IDAT")
    before, after = (
        [
            (kind, bytes(body))
            for kind, body in part
            if kind not in stale and (kind in STILL_TRUE or kind[3:].islower())
        ]
        for part in (found[:start], found[start:])
    )

    shape = (height, width, SAMPLES[colour_type] + keyed)
    frames = cache(lambda: imagecodecs.apng_decode(path.read_bytes()).reshape(-1, *shape))

    def frame(index: int) -> Array:
        return frames()[index]

    def still() -> Array:
        pixels = imagecodecs.png_decode(path.read_bytes()).reshape(shape)
        return pixels // (255 // maximum) if maximum else pixels

    # The picture that viewers without animation show may be no frame of the animation.
    count = len(delays) + (kinds.index(b"fcTL") > start) if plays else 1
    decoders = [partial(frame, index) for index in range(count)] if plays else [still]
    dtype = np.uint16 if depth == 16 else np.uint8
    return Image(
        [Page.plain(shape, dtype, decode, maximum=maximum) for decode in decoders],
        Chunks(before, after, delays if plays else (), plays),
        lambda: _metadata(before + after, animated=bool(plays)),
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    chunks = image.native or Chunks(list(_metadata_chunks(image.metadata())), [])
    with path.open("wb") as file:
        file.write(SIGNATURE)
        for kind, body in _assemble(image.pages, chunks):
            file.write(struct.pack(">I4s", len(body), kind))
            file.write(body)
            file.write(struct.pack(">I", zlib.crc32(body, zlib.crc32(kind))))


def _assemble(pages: list[Page], chunks: Chunks) -> Iterator[Chunk]:
    height, width, samples = pages[0].shape
    depth = 8 * pages[0].dtype.itemsize
    if samples == 1 and pages[0].maximum in (1, 3, 15):
        depth = pages[0].maximum.bit_length()
    yield b"IHDR", struct.pack(">IIBB3x", width, height, depth, COLOUR_TYPES[samples])
    yield from chunks.before
    if chunks.plays:
        yield b"acTL", struct.pack(">I", len(chunks.delays)) + chunks.plays
    sequence = 0
    delays = [b""] * (len(pages) - len(chunks.delays)) + list(chunks.delays)
    for index, (page, delay) in enumerate(zip(pages, delays, strict=True)):
        if delay:
            yield b"fcTL", struct.pack(">III8x4s2x", sequence, width, height, delay)
            sequence += 1
        for part in _compress(page, depth):
            yield (b"fdAT", struct.pack(">I", sequence) + part) if index else (b"IDAT", part)
            sequence += index > 0
    yield from chunks.after
    yield b"IEND", b""


def _compress(page: Page, depth: int) -> list[bytes | memoryview]:
    if depth < 8:
        # PNG filters packed rows bytewise, so they compress exactly as an 8-bit image would.
        bits = np.unpackbits(page.load(), axis=-1)[..., -depth:]
        pixels = np.packbits(bits.reshape(len(bits), -1), axis=-1)
    else:
        pixels = widened(page).load()
    # On photographs this is smaller than zlib's default level, and several times as fast.
    encoded = imagecodecs.png_encode(
        np.ascontiguousarray(pixels),
        level=1,
        strategy=imagecodecs.PNG.STRATEGY.RLE,
        filter=imagecodecs.PNG.FILTER.PAETH,
    )
    return [body for kind, body in _chunks(encoded) if kind == b"IDAT"]


def _chunks(data: bytes | bytearray) -> Iterator[Chunk]:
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


def _metadata(chunks: Sequence[Chunk], animated: bool) -> Metadata:
    bodies = {kind: bytes(body) for kind, body in chunks}
    texts = dict(_text(kind, bytes(body)) for kind, body in chunks if kind in TEXT_CHUNKS)
    across, down, in_metres = struct.unpack(">IIB", bodies.get(b"pHYs", bytes(9)))
    xmp, comment = texts.pop(XMP_KEYWORD, b""), texts.pop(b"Comment", b"")
    others = {
        "PNG's text": texts,
        "PNG's gamma and primaries": {b"gAMA", b"cHRM", b"cICP"} & bodies.keys(),
        "the animation's timing": animated,
    }
    return Metadata(
        icc=_inflate(bodies[b"iCCP"].partition(b"\0")[2][1:]) if b"iCCP" in bodies else b"",
        exif=bodies.get(b"eXIf", b"").removeprefix(b"Exif\0\0"),
        xmp=xmp,
        dpi=(across * METRES_PER_INCH, down * METRES_PER_INCH) if in_metres else None,
        comment=comment,
        others=tuple(name for name, present in others.items() if present),
    )


def _text(kind: bytes, body: bytes) -> tuple[bytes, bytes]:
    """A text chunk's keyword, and its text in UTF-8."""
    keyword, _, rest = body.partition(b"\0")
    if kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]
        return keyword, _inflate(text) if rest[0] else text
    return keyword, (_inflate(rest[1:]) if kind == b"zTXt" else rest).decode("latin-1").encode()


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, LONGEST_TEXT)


def _metadata_chunks(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    if metadata.dpi:
        across, down = (min(round(dpi / METRES_PER_INCH), 2**31 - 1) for dpi in metadata.dpi)
        yield b"pHYs", struct.pack(">IIB", across, down, 1)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    for keyword, text in ((XMP_KEYWORD, metadata.xmp), (b"Comment", metadata.comment)):
        if text:
            yield b"iTXt", keyword + bytes(5) + text.rstrip(b"\0")
