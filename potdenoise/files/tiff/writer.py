"""Writing TIFF: into a copy of the source where its layout allows, and otherwise anew."""

import math
import shutil
from pathlib import Path

import numpy as np
from tifffile import TiffWriter

from potdenoise.files import exif, ome
from potdenoise.files.tags.packing import Dialect
from potdenoise.files.tiff.drafts import write_draft
from potdenoise.files.tiff.from_others import drafts_from_others
from potdenoise.files.tiff.from_tiff import drafts_from_tiff, page_as_stored
from potdenoise.files.tiff.gdal import without_statistics
from potdenoise.files.tiff.palettes import has_palette
from potdenoise.files.tiff.pixels import is_plain
from potdenoise.files.tiff.reader import Plane, Source
from potdenoise.image.image import Image, Page

LARGEST_CLASSIC = 2**32 - 2**28  # bytes of pixels that leave room for the tags


def write(image: Image, path: Path, quality: int | None) -> None:
    source = image.native
    if (
        source
        and _tags_hold(image, source)
        and all(map(_can_overwrite, image.pages, source.planes))
    ):
        _overwrite(image, source, path)
    else:
        _rewrite(image, source, path, quality)
    if source and image.destination and source.planes[0].directory.is_ome:
        ome.point_to_itself(path, source.path, image.destination)


def _rewrite(image: Image, source: Source | None, path: Path, quality: int | None) -> None:
    size = sum(math.prod(page.shape) * page.dtype.itemsize for page in image.pages)
    if source:
        order, drafts = source.dialect.order, drafts_from_tiff(image, source, path.parent, quality)
    else:
        first = exif.parsed(image.metadata().exif).only(exif.SHARED_TAGS)
        order, drafts = first.order, drafts_from_others(image, first)
    big = 1.5 * size > LARGEST_CLASSIC  # LZW can make noise half as large again
    dialect = Dialect(order, big or bool(source and source.dialect.big))
    with TiffWriter(path, bigtiff=dialect.big, byteorder=order, ome=False, shaped=False) as writer:
        for draft in drafts:
            write_draft(writer, draft, dialect)


def _tags_hold(image: Image, source: Source) -> bool:
    """Whether the old tags are still true of the new pixels."""
    tags = source.tags_of(source.planes[0])
    return not image.retyped and tags == [without_statistics(tag) for tag in tags]


def _can_overwrite(page: Page, plane: Plane) -> bool:
    plain = is_plain(plane.directory) and not has_palette(plane.directory) and not plane.level
    return plain or not page.has_shades


def _overwrite(image: Image, source: Source, path: Path) -> None:
    """A copy with new pixels keeps even what lies outside the tags, like Micro-Manager's index."""
    shutil.copyfile(source.path, path)
    with path.open("r+b") as file:
        for page, plane in zip(image.pages, source.planes, strict=True):
            pixels = page_as_stored(page, plane, source).load()
            if not page.has_shades:  # decoded all the same, so that damage is found
                continue
            if plane.directory.shaped[0] > 1:
                pixels = np.moveaxis(pixels, -1, 0)
            file.seek(plane.directory.dataoffsets[0] + plane.shift)
            stored = page.dtype.newbyteorder(source.dialect.order)
            file.write(np.ascontiguousarray(pixels, stored).data)
