"""Laying out a DNG: its pictures' coded data, and then their directories.

The directories are packed as raw tags, since a maker note must keep its offsets.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import IO

import imagecodecs
import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.tags.codes import LINEAR_RAW, LONG, MOSAIC, RATIONAL, SHORT, YCBCR, Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import Dialect, Order
from potdenoise.threads import threaded_map

UNCOMPRESSED, JPEG = 1, 7
MAIN, PREVIEW = 0, 1
SRGB = 2
TILE_SIDE, TILE_STEP = 256, 16
PREVIEW_QUALITY = 85


@dataclass(frozen=True)
class Part:
    tags: Directory
    segments: Iterable[bytes | bytearray | memoryview]  # its tiles or strips


def write_parts(file: IO[bytes], first: Part, below: list[Part]) -> None:
    dialect = Dialect(first.tags.order)

    def place(data: bytes | bytearray | memoryview) -> tuple[int, int]:
        start, length = file.tell(), file.write(data)
        file.write(bytes(length % 2))
        return start, length

    def place_part(part: Part, children: list[int]) -> int:
        tags = part.tags.without({Code.SUB_DIRECTORIES})
        offsets, lengths = zip(*map(place, part.segments), strict=True)
        tiled = Code.TILE_WIDTH in tags.tags
        tags.put(Code.TILE_OFFSETS if tiled else Code.STRIP_OFFSETS, LONG, offsets)
        tags.put(Code.TILE_LENGTHS if tiled else Code.STRIP_LENGTHS, LONG, lengths)
        if children:
            tags.put(Code.SUB_DIRECTORIES, LONG, children)
        return place(dialect.pack(tags.tags.values(), file.tell()))[0]

    file.write(dialect.header())
    start = place_part(first, [place_part(part, []) for part in below])
    file.seek(0)
    file.write(dialect.header(start))


def plain_part(values: Array, tags: Directory) -> Part:
    tags = tags | _raw_layout(values, tags, UNCOMPRESSED)
    tags.put(Code.ROWS_PER_STRIP, LONG, len(values))
    return Part(tags, [np.ascontiguousarray(values, tags.order + "u2").data])


def compressed_part(values: Array, tags: Directory) -> Part:
    """Tiles of lossless JPEG, the one compression that every reader of DNG knows."""
    height, width, samples = values.shape
    # LibRaw scrambles a tile that is wider than the picture, or exactly half as wide.
    side = next(n for n in range(TILE_SIDE, 0, -TILE_STEP) if n <= width != 2 * n)
    # Two components put sites of one colour side by side, so that each predicts the next.
    components = 2 if Code.PATTERN in tags.tags else samples
    space = {3: "RGB", 4: "CMYK"}.get(components)

    def coded(corner: tuple[int, int]) -> bytes | bytearray:
        top, left = corner
        tile = values[top : top + side, left : left + side]
        tile = np.pad(tile, [(0, side - tile.shape[0]), (0, side - tile.shape[1]), (0, 0)])
        return imagecodecs.jpeg8_encode(
            tile.reshape(side, -1, components),
            lossless=True,
            predictor=1,
            bitspersample=16,
            colorspace=space,
            outcolorspace=space,
        )

    tags = tags | _raw_layout(values, tags, JPEG)
    tags.put(Code.TILE_WIDTH, LONG, side)
    tags.put(Code.TILE_HEIGHT, LONG, side)
    corners = list(product(range(0, height, side), range(0, width, side)))
    return Part(tags, threaded_map(coded, corners))


def preview_part(picture: Array, tags: Directory) -> Part:
    picture = np.ascontiguousarray(np.broadcast_to(picture, (*picture.shape[:2], 3)))
    tags = tags | _layout(picture, tags.order, PREVIEW, JPEG, YCBCR)
    tags.put(Code.ROWS_PER_STRIP, LONG, len(picture))
    tags.put(Code.YCBCR_COEFFICIENTS, RATIONAL, [0.299, 0.587, 0.114])
    tags.put(Code.YCBCR_SUBSAMPLING, SHORT, [2, 2])
    tags.put(Code.YCBCR_POSITIONING, SHORT, 1)
    tags.put(Code.YCBCR_RANGES, RATIONAL, [0, 255, 128, 255, 128, 255])
    tags.put(Code.PREVIEW_COLOUR_SPACE, LONG, SRGB)
    return Part(tags, [imagecodecs.jpeg8_encode(picture, PREVIEW_QUALITY, subsampling=(2, 2))])


def _raw_layout(values: Array, tags: Directory, compression: int) -> Directory:
    photometric = MOSAIC if Code.PATTERN in tags.tags else LINEAR_RAW
    return _layout(values, tags.order, MAIN, compression, photometric)


def _layout(
    values: Array, order: Order, role: int, compression: int, photometric: int
) -> Directory:
    tags, (height, width, samples) = Directory(order), values.shape
    tags.put(Code.SUBFILE_TYPE, LONG, role)
    tags.put(Code.WIDTH, LONG, width)
    tags.put(Code.HEIGHT, LONG, height)
    tags.put(Code.BITS, SHORT, [8 * values.itemsize] * samples)
    tags.put(Code.COMPRESSION, SHORT, compression)
    tags.put(Code.PHOTOMETRIC, SHORT, photometric)
    tags.put(Code.SAMPLES, SHORT, samples)
    tags.put(Code.PLANAR, SHORT, 1)
    return tags
