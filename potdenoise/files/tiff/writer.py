"""Writing TIFF a page, or a row of tiles, at a time."""

import json
import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TIFF, TiffWriter

from potdenoise.arrays import Array
from potdenoise.files import ome
from potdenoise.files.converting import CALIBRATION
from potdenoise.files.jpeg import DEFAULT_QUALITY
from potdenoise.files.tiff import depth, tags
from potdenoise.files.tiff.ome import point_to_itself
from potdenoise.files.tiff.palettes import has_palette
from potdenoise.files.tiff.pixels import flipped, is_raw, stored_page, without_mask
from potdenoise.files.tiff.reader import Plane, Source
from potdenoise.files.tiff.segments import is_lossy_jpeg
from potdenoise.files.tiff.streaming import tiles, with_rebuilt_levels
from potdenoise.image.axes import stacked_axes
from potdenoise.image.image import COLOUR_SAMPLES, Image, Page
from potdenoise.image.samples import widened

LARGEST_CLASSIC = 2**32 - 2**28  # bytes of pixels that leave room for the tags
TILE = (512, 512)
KEPT_COMPRESSIONS = {
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
}
PHOTOMETRICS = {"grey": "minisblack", "other": "minisblack", "RGB": "rgb", "CMYK": "separated"}
COLOUR_MAP = 320
# The palette, the range of its indices, and the definition of YCbCr.
NOT_FOR_RGB = {COLOUR_MAP, 280, 281, 529, 531, 532}
# Tags on how the old pixels were coded or where they lay; tifffile writes its own.
CODING_TAGS = {288, 289, 292, 293, 347, *range(512, 522), 530, 50674}
CODING_TAGS |= {tags.X_RESOLUTION, tags.Y_RESOLUTION, tags.RESOLUTION_UNIT}
CODING_TAGS |= TIFF.TAG_FILTERED - {tags.EXIF, tags.GPS}


@dataclass(frozen=True)
class Entry:
    """A page with all that goes into its directory."""

    page: Page
    options: dict[str, Any]  # of `TiffWriter.write`
    carried: list[tags.Tag]


def write(image: Image, path: Path, quality: int | None) -> None:
    source = image.native
    if source and not image.retyped and all(map(_can_overwrite, image.pages, source.planes)):
        _overwrite(image, source, path)
    else:
        _rewrite(image, source, path, quality)
    if source and image.destination and source.planes[0].directory.is_ome:
        point_to_itself(path, source.path, image.destination)


def _rewrite(image: Image, source: Source | None, path: Path, quality: int | None) -> None:
    size = sum(math.prod(page.shape) * page.dtype.itemsize for page in image.pages)
    if source:
        order, entries = source.dialect.order, _own_entries(image, source, path.parent, quality)
    else:
        exif, order = tags.from_exif(image.metadata().exif)
        entries = _new_entries(image, exif)
    # LZW can make noise half as large again.
    dialect = tags.Dialect(
        order, 1.5 * size > LARGEST_CLASSIC or bool(source and source.dialect.big)
    )
    with TiffWriter(path, bigtiff=dialect.big, byteorder=order, ome=False, shaped=False) as writer:
        for entry in entries:
            _write_entry(writer, entry, dialect)


def _can_overwrite(page: Page, plane: Plane) -> bool:
    plain = is_raw(plane.directory) and not has_palette(plane.directory) and not plane.level
    return plain or not page.has_shades


def _as_stored(page: Page, plane: Plane, source: Source) -> Page:
    """`page` without what reading did to it."""
    if page.categorical:
        return stored_page(source.path, plane.directory, plane.shift)
    return flipped(without_mask(page) if plane.masked else page, plane.directory)


def _overwrite(image: Image, source: Source, path: Path) -> None:
    """A copy with new pixels keeps even what lies outside the tags, like Micro-Manager's index."""
    shutil.copyfile(source.path, path)
    with path.open("r+b") as file:
        for page, plane in zip(image.pages, source.planes, strict=True):
            pixels = _as_stored(page, plane, source).load()
            if not page.has_shades:  # decoded all the same, so that damage is found
                continue
            if plane.directory.shaped[0] > 1:
                pixels = np.moveaxis(pixels, -1, 0)
            file.seek(plane.directory.dataoffsets[0] + plane.shift)
            stored = page.dtype.newbyteorder(source.dialect.order)
            file.write(np.ascontiguousarray(pixels, stored).data)


def _own_entries(
    image: Image, source: Source, scratch: Path, quality: int | None
) -> Iterator[Entry]:
    pages = with_rebuilt_levels(image.pages, [plane.level for plane in source.planes], scratch)
    # Readers of these find every page from the first directory alone.
    first, last = source.planes[0].directory, source.planes[-1]
    in_a_row = image.retyped and is_raw(first) and (first.is_imagej or last.shift)
    in_a_row = in_a_row and not first.is_ome  # Micro-Manager's pages each have their own record
    for page, plane in zip(pages, source.planes, strict=True):
        page, old, stale = _as_stored(page, plane, source), plane.directory, set(CODING_TAGS)
        options = {
            "photometric": depth.photometric(page, old),
            "planarconfig": old.planarconfig if old.samplesperpixel > 1 else None,
            "extrasamples": old.extrasamples or None,
            "tile": _tile(old),
            "subifds": plane.children or None,
            **_compression(page, old, source.path, quality),
        }
        if tags.X_RESOLUTION in old.tags and tags.Y_RESOLUTION in old.tags:
            across, down = old.tags[tags.X_RESOLUTION].value, old.tags[tags.Y_RESOLUTION].value
            if across[1] and down[1]:
                options |= {"resolution": (across, down), "resolutionunit": old.resolutionunit}
        if page.colour == "RGB" and old.photometric != PHOTOMETRIC.RGB:
            options["photometric"] = "rgb"
            stale |= NOT_FOR_RGB
            if old.photometric == PHOTOMETRIC.PALETTE:
                stale.add(tags.GDAL_NODATA)
                extras = None if page.alpha is None else old.extrasamples[:1] or ["unassalpha"]
                options["extrasamples"] = extras
        elif old.photometric == PHOTOMETRIC.PALETTE and page.stretch:
            if page.dtype.kind == "u":
                options["colormap"] = depth.display_table(old.colormap)
            elif "the display table" not in image.lost:
                image.lost.append("the display table")
        elif old.photometric == PHOTOMETRIC.PALETTE:
            # tifffile writes indices only in whole bytes.
            page = replace(page, maximum=None)
            spare = int(page.white) + 1 - old.colormap.shape[1]
            options["colormap"] = np.pad(old.colormap, [(0, 0), (0, spare)])
            stale.add(COLOUR_MAP)
        kept = [tag for tag in source.raw_tags(plane) if tag.code not in stale]
        if page.stretch:
            kept = depth.retyped(kept, page, old)
        if in_a_row:
            options["contiguous"] = True
            kept = kept if plane is source.planes[0] else []
        yield Entry(page, options, kept)


def _tile(old: Any) -> tuple[int, int] | None:
    if not old.is_tiled:
        return None
    return TILE if old.tilelength % 16 or old.tilewidth % 16 else (old.tilelength, old.tilewidth)


def _compression(page: Page, old: Any, path: Path, quality: int | None) -> dict[str, Any]:
    if is_lossy_jpeg(path, old) and page.dtype == np.uint8 and page.shape[2] in (1, 3):
        level = {"level": quality or DEFAULT_QUALITY}
        if page.colour == "RGB" and old.planarconfig == PLANARCONFIG.CONTIG:
            return {"compression": "jpeg", "compressionargs": level, "subsampling": (1, 1)}
        if page.shape[2] == 1:
            return {"compression": "jpeg", "compressionargs": level}
    if old.compression in KEPT_COMPRESSIONS:
        return {
            "compression": old.compression,
            "predictor": old.predictor > 1 and old.compression != COMPRESSION.NONE,
        }
    return {"compression": "zlib"}


def _new_entries(image: Image, exif: list[tags.Tag]) -> Iterator[Entry]:
    metadata = image.metadata()
    description = metadata.comment
    if metadata.calibrations and ome.can_describe(image):
        description = ome.describe(image)
    elif len(image.stack) > 1 or image.axes.strip("Q"):
        axes = stacked_axes(image)
        description = json.dumps({"shape": axes.shape, "axes": axes.names}).encode()
    if metadata.calibrations and not ome.can_describe(image):
        image.lost.append(CALIBRATION)
    if any(tag.code == tags.DESCRIPTION for tag in exif):
        image.lost.extend(["the comment"] * bool(description))
        description = b""
    added = [
        tags.Tag(tags.DESCRIPTION, tags.ASCII, description),
        tags.Tag(tags.XMP, tags.BYTE, metadata.xmp),
        tags.Tag(tags.ICC, tags.UNDEFINED, metadata.icc),
    ]
    first_tags = exif + [tag for tag in added if tag.value]
    for index, page in enumerate(image.pages):
        extras = [
            "unassalpha" if sample == page.alpha else "unspecified"
            for sample in range(max(1, COLOUR_SAMPLES[page.colour]), page.shape[2])
        ]
        options = {
            "photometric": PHOTOMETRICS[page.colour],
            "planarconfig": "contig" if page.shape[2] > 1 else None,
            "extrasamples": extras or None,
            "tile": TILE if page.streamed else None,
            "resolution": metadata.dpi,
            "compression": "zlib",
            "compressionargs": {"level": 1},
            "predictor": page.dtype.kind != "f" and page.dtype.itemsize <= 4,
        }
        carried = [] if index else first_tags
        if page.nodata is not None:
            carried = [*carried, tags.nodata(page.nodata)]
        yield Entry(page if _is_bilevel(page) else widened(page), options, carried)


def _is_bilevel(page: Page) -> bool:
    return page.maximum == 1 and page.shape[2] == 1


def _write_entry(writer: TiffWriter, entry: Entry, dialect: tags.Dialect) -> None:
    page, options = entry.page, dict(entry.options)
    dtype = page.dtype
    if _is_bilevel(page):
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
        extratags=[_extra_tag(writer, tag, dialect) for tag in entry.carried],
        metadata=None,
        software=False,
        buffersize=2**25,
        **options,
    )


def _packed(part: Array, bits: int, tile: tuple[int, int] | None) -> bytes:
    if tile:
        part = np.pad(part, [(0, tile[0] - part.shape[0]), (0, tile[1] - part.shape[1]), (0, 0)])
    return bytes(imagecodecs.packints_encode(np.ascontiguousarray(part), bits, runlen=part[0].size))


def _extra_tag(writer: TiffWriter, tag: tags.Tag, dialect: tags.Dialect) -> tuple[Any, ...]:
    if isinstance(tag.value, list):
        # The directory goes ahead of the page. tifffile takes a pointer to it only by name.
        file = writer.filehandle
        file.write(bytes(file.tell() % 2))
        start = file.tell()
        file.write(dialect.pack(tag.value, start))
        return TIFF.TAGS[tag.code], tags.LONG8 if dialect.big else tags.LONG, 1, start, True
    if tag.kind in tags.RATIONALS:
        # Given bytes, tifffile would count numerators and denominators apart.
        numbers = np.frombuffer(tag.value, dialect.order + tags.RATIONALS[tag.kind])
        return tag.code, tag.kind, len(numbers) // 2, numbers.tolist(), True
    return tag.code, tag.kind, None, tag.value, True
