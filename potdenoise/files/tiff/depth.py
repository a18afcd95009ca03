"""The tags of a TIFF directory whose pixels change their type."""

import re
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, imagej_metadata_tag

from potdenoise.arrays import Array
from potdenoise.files.ome import with_type
from potdenoise.files.tiff import tags
from potdenoise.image.image import Page

# Ranges of values, tables with an entry for each value, and MetaMorph's layout of the old pixels.
STALE = {280, 281, 291, 301, 320, 336, 340, 341, 342, 532, *range(33628, 33632)}


def photometric(page: Page, old: Any) -> Any:
    """Floats can have no table of colours, and no white from which to count down."""
    inverted = old.photometric == PHOTOMETRIC.MINISWHITE and old.dtype.kind == "u"
    if page.dtype.kind == "f" and (inverted or old.photometric == PHOTOMETRIC.PALETTE):
        return PHOTOMETRIC.MINISBLACK
    return old.photometric


def display_table(table: Array) -> Array:
    """With an entry for each of 16 bits' values."""
    return table[:, np.linspace(0, table.shape[1] - 1, 2**16).round().astype(int)]


def retyped(carried: list[tags.Tag], page: Page, old: Any) -> list[tags.Tag]:
    found = {tag.code: tag for tag in carried if tag.code not in STALE}
    stretch = page.stretch or 1

    def rewrite(code: int, pattern: bytes, new: Any) -> None:
        if code in found and isinstance(text := found[code].value, bytes):
            found[code] = tags.Tag(code, found[code].kind, re.sub(pattern, new, text))

    def stretched(number: re.Match[bytes]) -> bytes:
        return str(float(number[0]) * stretch).encode()

    if old.is_ome:
        rewrite(tags.DESCRIPTION, rb"(?s).+", lambda xml: with_type(xml[0], page.dtype))
    if old.is_imagej and stretch != 1:  # the range that is on display
        rewrite(tags.DESCRIPTION, rb"(?<=\nm(?:in|ax)=)[-\d.E]+", stretched)
        if "Ranges" in (extras := old.parent.imagej_metadata):
            extras = extras | {"Ranges": [end * stretch for end in extras["Ranges"]]}
            for code, kind, _, value, _ in imagej_metadata_tag(extras, old.parent.byteorder):
                found[code] = tags.Tag(code, kind, value)
    if page.nodata is not None:
        found[tags.GDAL_NODATA] = tags.nodata(page.nodata)
        rewrite(tags.GDAL_METADATA, rb'<Item name="NODATA_VALUES">[^<]*</Item>', b"")
    if stretch != 1:  # GDAL's factor from stored values to physical ones
        pattern = rb'(?<=role="scale">)[-+\d.eE]+'
        rewrite(tags.GDAL_METADATA, pattern, lambda old: str(float(old[0]) / stretch).encode())
    return list(found.values())
