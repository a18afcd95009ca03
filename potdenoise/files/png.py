"""PNG and animated PNG. imagecodecs does the pixels; the other chunks are copied across."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import imagecodecs
import numpy as np

from potdenoise.arrays import Array
from potdenoise.files import cicp, exif
from potdenoise.files.frames import RESTORE, Frame, composed, shows_canvas
from potdenoise.files.palettes import with_colours_counted
from potdenoise.image.image import Image, Metadata, Page, check_size, cut_short
from potdenoise.image.samples import widened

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

    start = kinds.index(b"IDAT")
    frames = [_layout(body) for kind, body in found if kind == b"fcTL"] if plays else []
    # The picture that viewers without animation show may be no frame of the animation.
    if plays and b"fcTL" not in kinds[:start]:
        frames.insert(0, Frame(0, 0, width, height, RESTORE))
    samples = SAMPLES[colour_type] + keyed
    gains_alpha = samples in (1, 3) and shows_canvas(frames, width, height)

    stale = set(PIXEL_CHUNKS)
    if colour_type == PALETTE or (depth < 8 and not packed):
        stale |= PALETTE_CHUNKS
    elif keyed or gains_alpha:
        stale.add(b"sBIT")
    before, after = (
        [
            (kind, bytes(body))
            for kind, body in part
            if kind not in stale and (kind in STILL_TRUE or kind[3:].islower())
        ]
        for part in (found[:start], found[start:])
    )

    shape = (height, width, samples + gains_alpha)
    dtype = np.uint16 if depth == 16 else np.uint8

    @cache
    def animation() -> list[Array]:
        patches = _patches(path.read_bytes(), frames, gains_alpha)
        return list(composed(frames, patches, np.zeros(shape, dtype)))

    def frame(index: int) -> Array:
        return animation()[index]

    def still() -> Array:
        pixels = imagecodecs.png_decode(path.read_bytes()).reshape(shape)
        return pixels // (255 // maximum) if maximum else pixels

    decoders = [partial(frame, index) for index in range(len(frames))] if plays else [still]
    pages = [Page.plain(shape, dtype, decode, maximum=maximum) for decode in decoders]
    if colour_type == PALETTE or (depth == 1 and not packed):
        # An animation's frames must all keep one colour type, and an RGB profile fits no grey.
        to_grey = depth == 1 and not plays and b"iCCP" not in kinds
        pages = [with_colours_counted(page, to_grey) for page in pages]
    return Image(
        pages,
        Chunks(before, after, delays if plays else (), plays),
        lambda: _metadata(before + after, animated=bool(plays)),
    )


def _layout(control: bytes | memoryview) -> Frame:
    width, height, left, top, disposal, blending = struct.unpack(">4x4I4x2B", control)
    return Frame(left, top, width, height, disposal, bool(blending))


def _patches(data: bytes, frames: list[Frame], add_alpha: bool) -> Iterator[Array]:
    """Each frame as a PNG of its own, since imagecodecs blends and disposes of them wrongly."""
    found = list(_chunks(data))
    shared = [chunk for chunk in found if chunk[0] in (b"PLTE", b"tRNS")]
    runs: list[list[Chunk]] = [[]]
    for kind, body in found:
        if kind in (b"IDAT", b"fdAT"):
            runs[-1].append((b"IDAT", body[4:] if kind == b"fdAT" else body))
        elif kind == b"fcTL" and runs[-1]:
            runs.append([])
    for frame, run in zip(frames, runs, strict=True):
        header = struct.pack(">II", frame.width, frame.height) + found[0][1][8:]
        alone = b"".join(_packed([(b"IHDR", header), *shared, *run, (b"IEND", b"")]))
        patch = np.atleast_3d(imagecodecs.png_decode(alone))
        opaque = np.full_like(patch[..., :1], np.iinfo(patch.dtype).max)
        yield np.dstack([patch, opaque]) if add_alpha else patch


def write(image: Image, path: Path, quality: int | None) -> None:
    chunks = image.native or Chunks(list(_metadata_chunks(image.metadata())), [])
    if image.retyped:  # these hold values of the old depth
        before = [chunk for chunk in chunks.before if chunk[0] not in (b"bKGD", b"sBIT")]
        chunks = replace(chunks, before=before)
    with path.open("wb") as file:
        file.writelines(_packed(_assemble(image.pages, chunks)))


def _packed(chunks: Iterable[Chunk]) -> Iterator[bytes | memoryview]:
    yield SIGNATURE
    for kind, body in chunks:
        yield struct.pack(">I4s", len(body), kind)
        yield body
        yield struct.pack(">I", zlib.crc32(body, zlib.crc32(kind)))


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
        "PNG's gamma and primaries": {b"gAMA", b"cHRM"} & bodies.keys(),
        "the animation's timing": animated,
    }
    return Metadata(
        icc=_inflate(bodies[b"iCCP"].partition(b"\0")[2][1:]) if b"iCCP" in bodies else b"",
        exif=bodies.get(b"eXIf", b"").removeprefix(exif.LABEL),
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


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, LONGEST_TEXT)


def _metadata_chunks(metadata: Metadata) -> Iterator[Chunk]:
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
