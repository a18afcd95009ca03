"""The tags of a TIFF directory whose pixels change their type."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, imagej_metadata_tag

from potdenoise.files.ome import with_type
from potdenoise.files.tags.codes import Code
from potdenoise.files.tags.packing import Tag
from potdenoise.files.tiff import gdal
from potdenoise.image.image import Page

# Ranges of values, tables with an entry for each value, and MetaMorph's layout of the old pixels.
STALE = {280, 281, 291, 301, 320, 336, 340, 341, 342, 532, *range(33628, 33632)}
IMAGEJ_RANGE = re.compile(rb"(?<=\nm(?:in|ax)=)\d[-\d.E]*")  # of the values on display


def photometric(page: Page, old: Any) -> Any:
    """Floats can have no table of colours, and no white from which to count down."""
    inverted = old.photometric == PHOTOMETRIC.MINISWHITE and old.dtype.kind == "u"
    if page.dtype.kind == "f" and (inverted or old.photometric == PHOTOMETRIC.PALETTE):
        return PHOTOMETRIC.MINISBLACK
    return old.photometric


def retyped(carried: list[Tag], page: Page, old: Any) -> list[Tag]:
    stretch, new = page.stretch or 1, []
    if old.is_imagej and stretch != 1 and "Ranges" in (extras := old.parent.imagej_metadata):
        extras = extras | {"Ranges": [end * stretch for end in extras["Ranges"]]}
        packed = imagej_metadata_tag(extras, old.parent.byteorder)
        new += [Tag(code, kind, value) for code, kind, _, value, _ in packed]
    if page.nodata is not None:
        new.append(gdal.nodata_tag(page.nodata))
    stale = STALE | {tag.code for tag in new}
    return [_reworded(tag, page.dtype, stretch) for tag in carried if tag.code not in stale] + new


def _reworded(tag: Tag, dtype: np.dtype, stretch: float) -> Tag:
    text = tag.value
    if tag.code not in (Code.DESCRIPTION, Code.GDAL_METADATA) or not isinstance(text, bytes):
        return tag
    text = with_type(text, dtype)
    if stretch != 1:
        text = IMAGEJ_RANGE.sub(lambda end: b"%r" % (float(end[0]) * stretch), text)
        text = gdal.stretched(text, stretch)
    return replace(tag, value=text)
