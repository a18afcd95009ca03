"""The directories for a TIFF that is written anew, each as like its old one as can be."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TIFF

from potdenoise.arrays import Array
from potdenoise.files.jpeg import DEFAULT_QUALITY
from potdenoise.files.tags.codes import Code
from potdenoise.files.tiff import gdal, retyping, triples
from potdenoise.files.tiff.drafts import TILE, Draft
from potdenoise.files.tiff.pixels import flipped, is_plain, stored_page, without_mask
from potdenoise.files.tiff.reader import Plane, Source
from potdenoise.files.tiff.segments import is_lossy_jpeg
from potdenoise.files.tiff.streaming import with_rebuilt_levels
from potdenoise.image.image import Image, Page

KEPT_COMPRESSIONS = {
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
}
DISPLAY_TABLE = "the display table"
# The palette, the range of its indices, and the definition of YCbCr.
NOT_FOR_RGB = {Code.COLOUR_MAP, 280, 281, 529, 531, 532}
# Tags on how the old pixels were coded or where they lay; tifffile writes its own.
CODING_TAGS = {288, 289, 292, 293, 347, *range(512, 522), 530, 50674}
CODING_TAGS |= {Code.X_RESOLUTION, Code.Y_RESOLUTION, Code.RESOLUTION_UNIT}
CODING_TAGS |= TIFF.TAG_FILTERED - {Code.EXIF, Code.GPS}


def drafts_from_tiff(
    image: Image, source: Source, scratch: Path, quality: int | None
) -> Iterator[Draft]:
    pages = with_rebuilt_levels(image.pages, [plane.level for plane in source.planes], scratch)
    # Readers of these find every page from the first directory alone.
    first, last = source.planes[0].directory, source.planes[-1]
    in_a_row = image.retyped and is_plain(first) and (first.is_imagej or last.shift)
    in_a_row = in_a_row and not first.is_ome  # Micro-Manager's pages each have their own record
    for page, plane in zip(pages, source.planes, strict=True):
        page, old = page_as_stored(page, plane, source), plane.directory
        if not page.stretch and triples.has_triples(old):
            page = triples.in_own_order(page, source.path, old)
        options = {
            "photometric": retyping.photometric(page, old),
            "planarconfig": old.planarconfig if old.samplesperpixel > 1 else None,
            "extrasamples": old.extrasamples or None,
            "tile": _tile(old),
            "subifds": plane.children or None,
            **_resolution(old),
            **_compression(page, old, source.path, quality),
        }
        kept = [tag for tag in source.tags_of(plane) if tag.code not in CODING_TAGS]
        kept = [gdal.without_statistics(tag) for tag in kept]
        if page.stretch:
            kept = retyping.retyped(kept, page, old)
        if in_a_row:
            options["contiguous"] = True
            kept = kept if plane is source.planes[0] else []
        draft = Draft(page, options, kept)
        if page.colour == "RGB" and old.photometric != PHOTOMETRIC.RGB:
            draft = _as_rgb(draft, old)
        elif options["photometric"] == PHOTOMETRIC.PALETTE:
            draft = _with_table(draft, old.colormap)
        elif old.photometric == PHOTOMETRIC.PALETTE and DISPLAY_TABLE not in image.lost:
            image.lost.append(DISPLAY_TABLE)
        yield draft


def page_as_stored(page: Page, plane: Plane, source: Source) -> Page:
    """`page` without what reading did to it."""
    if page.categorical:
        return stored_page(source.path, plane.directory, plane.shift)
    return flipped(without_mask(page) if plane.masked else page, plane.directory)


def _as_rgb(draft: Draft, old: Any) -> Draft:
    """For a page that was stored with a palette, or as YCbCr."""
    options, stale = draft.options | {"photometric": "rgb"}, NOT_FOR_RGB
    if old.photometric == PHOTOMETRIC.PALETTE:
        extras = None if draft.page.alpha is None else old.extrasamples[:1] or ["unassalpha"]
        options["extrasamples"], stale = extras, stale | {Code.GDAL_NODATA}
    return Draft(draft.page, options, [tag for tag in draft.carried if tag.code not in stale])


def _with_table(draft: Draft, table: Array) -> Draft:
    page = replace(draft.page, maximum=None)  # tifffile writes indices only in whole bytes
    entries = int(page.white) + 1
    if page.stretch:
        table = table[:, np.linspace(0, table.shape[1] - 1, entries).round().astype(int)]
    options = draft.options | {"colormap": np.pad(table, [(0, 0), (0, entries - table.shape[1])])}
    return Draft(page, options, [tag for tag in draft.carried if tag.code != Code.COLOUR_MAP])


def _resolution(old: Any) -> dict[str, Any]:
    ratios = [old.tags.valueof(code, (0, 0)) for code in (Code.X_RESOLUTION, Code.Y_RESOLUTION)]
    if not all(length for _, length in ratios):
        return {}
    return {"resolution": ratios, "resolutionunit": old.resolutionunit}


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
