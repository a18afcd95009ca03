"""GDAL's own tags: the no-data value, and a list of further items in XML."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from potdenoise.files.tags.codes import ASCII, Code
from potdenoise.files.tags.packing import Tag
from potdenoise.image.holes import parse_nodata

SCALE = re.compile(rb'(?<=role="scale">)[-+\d.eE]+')  # from stored values to physical ones
STATISTIC = re.compile(rb'\s*<Item name="STATISTICS_[^>]*>[^<]*</Item>')


def nodata_of(directory: Any, dtype: np.dtype) -> float | None:
    """Read from the tag's text, since tifffile turns what it cannot parse into 0."""
    own = Code.GDAL_NODATA in directory.tags or not directory.is_reduced or directory.is_mask
    found = (directory if own else directory.parent.pages.first).tags
    # The other way gives a value for each band.
    listed = re.search(r'"NODATA_VALUES">(\S+)( \1)*\s*<', str(found.valueof(Code.GDAL_METADATA)))
    return parse_nodata(found.valueof(Code.GDAL_NODATA, listed and listed[1]), dtype)


def nodata_tag(value: float) -> Tag:
    return Tag(Code.GDAL_NODATA, ASCII, f"{value}\0".encode())


def without_statistics(tag: Tag) -> Tag:
    """GDAL would go on giving those of the noisy pixels."""
    if tag.code != Code.GDAL_METADATA or not isinstance(tag.value, bytes):
        return tag
    return replace(tag, value=STATISTIC.sub(b"", tag.value))


def stretched(items: bytes, stretch: float) -> bytes:
    """For values that were multiplied by `stretch`. The tag stands in for a list of markers."""
    items = SCALE.sub(lambda scale: b"%r" % (float(scale[0]) / stretch), items)
    return re.sub(rb'<Item name="NODATA_VALUES">[^<]*</Item>', b"", items)
