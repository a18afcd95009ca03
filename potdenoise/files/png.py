"""PNG and animated PNG. imagecodecs does the pixels; the other chunks are copied across."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import imagecodecs
import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.frames import RESTORE, Frame, composed, shows_canvas
from potdenoise.files.palettes import with_colours_counted
from potdenoise.files.png_chunks import (
    PIXEL_CHUNKS,
    Chunk,
    chunks_in,
    chunks_of,
    metadata_of,
    packed,
)
from potdenoise.image.image import Image, Page, check_size
from potdenoise.image.samples import widened

GREY, PALETTE = 0, 3
SAMPLES = {GREY: 1, 2: 3, PALETTE: 3, 4: 2, 6: 4}  # by colour type
COLOUR_TYPES = {1: GREY, 2: 4, 3: 2, 4: 6}  # by samples
PALETTE_CHUNKS = {b"PLTE", b"hIST", b"bKGD", b"sBIT"}
# A capital last letter marks a chunk that depends on the pixels. These still hold once denoised.
STILL_TRUE = PALETTE_CHUNKS | {
    *(b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"cICP", b"mDCV", b"cLLI"),
    *(b"sPLT", b"tIME", b"pCAL", b"sCAL", b"sTER"),
}


@dataclass(frozen=True)
class Source:
    before: Sequence[Chunk]  # the pixels
    after: Sequence[Chunk]
    delays: tuple[bytes, ...] = ()  # one for each frame of an animation
    plays: bytes = b""


def read(path: Path) -> Image:
    data = path.read_bytes()
    width, height, depth, colour_type = struct.unpack_from(">IIBB", data, 16)
    # Refuse a size before anything else: such a header rarely has the data to go with it.
    check_size((height, width), np.dtype(np.uint8))
    found = list(chunks_in(data))
    kinds = [kind for kind, _ in found]
    keyed = b"tRNS" in kinds and colour_type <= PALETTE
    delays = tuple(bytes(body[20:24]) for kind, body in found if kind == b"fcTL")
    plays = b"".join(body[4:] for kind, body in found if kind == b"acTL")
    short = colour_type == GREY and depth < 8 and not keyed and not plays
    maximum = 2**depth - 1 if short else None

    start = kinds.index(b"IDAT")
    frames = [_layout(body) for kind, body in found if kind == b"fcTL"] if plays else []
    # The picture that viewers without animation show may be no frame of the animation.
    if plays and b"fcTL" not in kinds[:start]:
        frames.insert(0, Frame(0, 0, width, height, RESTORE))
    samples = SAMPLES[colour_type] + keyed
    gains_alpha = samples in (1, 3) and shows_canvas(frames, width, height)

    stale = set(PIXEL_CHUNKS)
    if colour_type == PALETTE or (depth < 8 and not short):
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
    if colour_type == PALETTE or (depth == 1 and not short):
        # An animation's frames must all keep one colour type, and an RGB profile fits no grey.
        to_grey = depth == 1 and not plays and b"iCCP" not in kinds
        pages = [with_colours_counted(page, to_grey) for page in pages]
    return Image(
        pages,
        Source(before, after, delays if plays else (), plays),
        lambda: metadata_of(before + after, animated=bool(plays)),
    )


def _layout(control: bytes | memoryview) -> Frame:
    width, height, left, top, disposal, blending = struct.unpack(">4x4I4x2B", control)
    return Frame(left, top, width, height, disposal, bool(blending))


def _patches(data: bytes, frames: list[Frame], add_alpha: bool) -> Iterator[Array]:
    """Each frame as a PNG of its own, since imagecodecs blends and disposes of them wrongly."""
    found = list(chunks_in(data))
    shared = [chunk for chunk in found if chunk[0] in (b"PLTE", b"tRNS")]
    runs: list[list[Chunk]] = [[]]
    for kind, body in found:
        if kind in (b"IDAT", b"fdAT"):
            runs[-1].append((b"IDAT", body[4:] if kind == b"fdAT" else body))
        elif kind == b"fcTL" and runs[-1]:
            runs.append([])
    for frame, run in zip(frames, runs, strict=True):
        header = struct.pack(">II", frame.width, frame.height) + found[0][1][8:]
        alone = b"".join(packed([(b"IHDR", header), *shared, *run, (b"IEND", b"")]))
        patch = np.atleast_3d(imagecodecs.png_decode(alone))
        opaque = np.full_like(patch[..., :1], np.iinfo(patch.dtype).max)
        yield np.dstack([patch, opaque]) if add_alpha else patch


def write(image: Image, path: Path, quality: int | None) -> None:
    source = image.native or Source(list(chunks_of(image.metadata())), [])
    if image.retyped:  # these hold values of the old depth
        before = [chunk for chunk in source.before if chunk[0] not in (b"bKGD", b"sBIT")]
        source = replace(source, before=before)
    with path.open("wb") as file:
        file.writelines(packed(_assemble(image.pages, source)))


def _assemble(pages: list[Page], source: Source) -> Iterator[Chunk]:
    height, width, samples = pages[0].shape
    depth = 8 * pages[0].dtype.itemsize
    if samples == 1 and pages[0].maximum in (1, 3, 15):
        depth = pages[0].maximum.bit_length()
    yield b"IHDR", struct.pack(">IIBB3x", width, height, depth, COLOUR_TYPES[samples])
    yield from source.before
    if source.plays:
        yield b"acTL", struct.pack(">I", len(source.delays)) + source.plays
    sequence = 0
    delays = [b""] * (len(pages) - len(source.delays)) + list(source.delays)
    for index, (page, delay) in enumerate(zip(pages, delays, strict=True)):
        if delay:
            yield b"fcTL", struct.pack(">III8x4s2x", sequence, width, height, delay)
            sequence += 1
        for part in _compress(page, depth):
            yield (b"fdAT", struct.pack(">I", sequence) + part) if index else (b"IDAT", part)
            sequence += index > 0
    yield from source.after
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
    return [body for kind, body in chunks_in(encoded) if kind == b"IDAT"]
