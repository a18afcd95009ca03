"""Decoding a TIFF directory's strips and tiles, with the codings that tifffile gets wrong."""

import math
from itertools import product
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, PREDICTOR, TIFF

from potdenoise.arrays import Array, Region
from potdenoise.files.jpeg.segments import FRAMES, markers
from potdenoise.files.tags.codes import Code
from potdenoise.files.tags.packing import Dialect
from potdenoise.files.tiff import triples
from potdenoise.image.tiles import relative, sides

JPEGS = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
LOSSLESS_FRAMES = (0xC3, 0xCB)
JPEG_HEAD = 2**16  # bytes, within which a segment says how it is coded


def decode(path: Path, directory: Any, region: Region, dtype: np.dtype, fill: float) -> Array:
    """The strips or tiles that `region` touches, joined. `fill` stands for what is left out."""
    separate, _, height, width, joint = directory.shaped
    tall = directory.tilelength or min(directory.rowsperstrip, height)
    wide = directory.tilewidth or width
    down, across = math.ceil(height / tall), math.ceil(width / wide)
    rows, columns = region
    places = product(
        range(separate),
        range(rows.start // tall, math.ceil(rows.stop / tall)),
        range(columns.start // wide, math.ceil(columns.stop / wide)),
    )
    planes = np.full((separate, 1, *sides(region), joint), fill, dtype)
    with path.open("rb") as file:
        for plane, row, column in places:
            index, top, left = (plane * down + row) * across + column, row * tall, column * wide
            if not (directory.dataoffsets[index] and directory.databytecounts[index]):
                continue  # a sparse file leaves out its empty tiles
            file.seek(directory.dataoffsets[index])
            data = file.read(directory.databytecounts[index])
            segment = _segment(path, directory, data, index, fill)
            covered = slice(top, top + tall), slice(left, left + wide)
            common = (
                slice(max(top, rows.start), min(top + tall, rows.stop)),
                slice(max(left, columns.start), min(left + wide, columns.stop)),
            )
            planes[plane, 0][relative(common, region)] = segment[relative(common, covered)]
    return interleaved(planes)


def interleaved(planes: Array) -> Array:
    """tifffile's (separate, 1, height, width, joint) samples as (height, width, samples)."""
    return planes[0, 0] if len(planes) == 1 else np.moveaxis(planes[:, 0, :, :, 0], 0, -1)


def is_subsampled(directory: Any) -> bool:
    """Whether it is YCbCr with fewer colours than pixels, and no JPEG to undo that."""
    joint = directory.planarconfig == PLANARCONFIG.CONTIG
    plain = directory.photometric == PHOTOMETRIC.YCBCR and directory.compression not in JPEGS
    return joint and plain and directory.is_subsampled


def decode_subsampled(path: Path, directory: Any, dialect: Dialect) -> Array:
    """As RGB, through libtiff. It is shown a view of the file that begins with `directory`."""
    view: Any = np.memmap(path, mode="c")
    dialect.offset.pack_into(view, dialect.offset.size, directory.offset)
    if Code.ORIENTATION in directory.tags:  # or it would turn the pixels
        start = directory.tags[Code.ORIENTATION].valueoffset
        view[start : start + 2] = np.array([1], dialect.order + "u2").view(np.uint8)
    return imagecodecs.tiff_decode(view, asrgb=True)[..., :3]


def is_lossy_jpeg(path: Path, directory: Any) -> bool:
    if directory.compression not in JPEGS:
        return False
    with path.open("rb") as file:
        file.seek(max(directory.dataoffsets))
        frames = (marker for marker, _, _ in markers(file.read(JPEG_HEAD)) if marker in FRAMES)
    return next(frames, None) not in LOSSLESS_FRAMES


def _segment(path: Path, directory: Any, data: bytes, index: int, fill: float) -> Array:
    """(height, width, joint samples)."""
    if directory.compression == COMPRESSION.LERC:
        return _lerc(directory, data, fill)
    if directory.bitspersample == 24 and directory.predictor == PREDICTOR.FLOATINGPOINT:
        return _predicted_float24(directory, data)
    if triples.has_triples(directory):
        return triples.unpacked(path, directory, data)
    if directory.compression == COMPRESSION.JPEG and directory.shaped[0] > 1:
        # tifffile would take each plane of RGB for a colour picture.
        return imagecodecs.jpeg_decode(data, tables=directory.jpegtables)[..., None]
    tables = {"jpegtables": directory.jpegtables, "jpegheader": directory.jpegheader}
    return directory.decode(data, index, **tables)[0][0]


def _lerc(directory: Any, data: bytes, fill: float) -> Array:
    """LERC keeps NaN, and alpha that is only on or off, in a mask that tifffile leaves unread."""
    values, known = imagecodecs.lerc_decode(data, masks=True)
    wide, joint = directory.tilewidth or directory.imagewidth, directory.shaped[-1]
    if known is not None and known.ndim == 3:  # each band has holes of its own
        values, known = np.moveaxis(values, 0, -1), np.moveaxis(known, 0, -1)
    values = np.atleast_3d(values)
    known = np.atleast_3d(np.ones(values.shape[:2], bool) if known is None else known)
    if values.shape[2] == joint - 1:
        values = np.dstack([values, known * np.uint8(255)])
    else:
        values = np.where(known, values, np.nan if values.dtype.kind == "f" else fill)
    return values.view(values.dtype.newbyteorder(directory.parent.byteorder)).reshape(
        -1, wide, joint
    )


def _predicted_float24(directory: Any, data: bytes) -> Array:
    """A row holds all its high bytes, then the middle and the low ones, as differences."""
    wide, joint = directory.tilewidth or directory.imagewidth, directory.shaped[-1]
    steps = np.frombuffer(TIFF.DECOMPRESSORS[directory.compression](data), np.uint8)
    rows = steps.reshape(-1, 3 * wide, joint).cumsum(axis=1, dtype=np.uint8)
    ordered = rows.reshape(-1, 3, wide * joint).transpose(0, 2, 1).tobytes()
    return imagecodecs.float24_decode(ordered, byteorder=">").reshape(-1, wide, joint)
