"""A page with all that goes into its directory, and how tifffile is made to write that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from tifffile import PLANARCONFIG, TIFF, TiffWriter

from potdenoise.arrays import Array
from potdenoise.files.tags.codes import RATIONALS, TYPES
from potdenoise.files.tags.packing import Dialect, Tag
from potdenoise.files.tiff.streaming import tiles
from potdenoise.image.image import Page

TILE = (512, 512)


@dataclass(frozen=True)
class Draft:
    page: Page
    options: dict[str, Any]  # of `TiffWriter.write`
    carried: list[Tag]


def is_bilevel(page: Page) -> bool:
    return page.maximum == 1 and page.shape[2] == 1


def write_draft(writer: TiffWriter, draft: Draft, dialect: Dialect) -> None:
    page, options = draft.page, dict(draft.options)
    dtype = page.dtype
    if is_bilevel(page):
        options["predictor"], dtype = False, np.dtype(bool)
    elif page.maximum:
        # tifffile packs odd depths only without compression.
        options |= {
            "bitspersample": page.maximum.bit_length(),
            "compression": None,
            "predictor": False,
        }
    height, width, samples = page.shape
    separate = options["planarconfig"] == PLANARCONFIG.SEPARATE
    shape = (samples, height, width) if separate else page.shape[: 2 + (samples > 1)]
    data: Any
    if options["tile"]:
        found = tiles(page, options["tile"], separate, Path(writer.filehandle.path).parent)
        data = (tile.astype(dtype, copy=False) for tile in found)
    else:
        pixels = page.load().astype(dtype, copy=False)
        data = (np.moveaxis(pixels, -1, 0) if separate else pixels).reshape(shape)
    if bits := options.get("bitspersample"):
        # A stream of bits has no byte order, but tifffile would swap the bytes before packing.
        parts = (
            data if options["tile"] else data.reshape(-1, height, width, 1 if separate else samples)
        )
        data = (_packed(part, bits, options["tile"]) for part in parts)
        options["rowsperstrip"] = height
    writer.write(
        data,
        shape=shape,
        dtype=dtype.newbyteorder(dialect.order),
        extratags=[_extra_tag(writer, tag, dialect) for tag in draft.carried],
        metadata=None,
        software=False,
        buffersize=2**25,
        **options,
    )


def _packed(part: Array, bits: int, tile: tuple[int, int] | None) -> bytes:
    if tile:
        part = np.pad(part, [(0, tile[0] - part.shape[0]), (0, tile[1] - part.shape[1]), (0, 0)])
    return bytes(imagecodecs.packints_encode(np.ascontiguousarray(part), bits, runlen=part[0].size))


def _extra_tag(writer: TiffWriter, tag: Tag, dialect: Dialect) -> tuple[Any, ...]:
    if isinstance(tag.value, list):
        # The directory goes ahead of the page. tifffile takes a pointer to it only by name.
        file = writer.filehandle
        file.write(bytes(file.tell() % 2))
        start = file.tell()
        file.write(dialect.pack(tag.value, start))
        return TIFF.TAGS[tag.code], dialect.pointer_kind, 1, start, True
    if tag.kind in RATIONALS:
        # Given bytes, tifffile would count numerators and denominators apart.
        numbers = np.frombuffer(tag.value, dialect.order + TYPES[tag.kind])
        return tag.code, tag.kind, len(numbers) // 2, numbers.tolist(), True
    return tag.code, tag.kind, None, tag.value, True
