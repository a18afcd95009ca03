"""What a Zarr array's metadata says of its values, in the words of OME, xarray, CF and GDAL."""

import base64
import math
import struct
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from potdenoise.image.axes import Axes, first_of_each
from potdenoise.image.axis_names import CHANNELS, LETTERS, PAGES, axis_role
from potdenoise.image.holes import parse_nodata

NODATA_ATTRIBUTES = ("_FillValue", "missing_value", "nodata", "_nodata")
# Attributes of programs that, in Zarr 2, give a fill value only to mean "no data".
MAP_ATTRIBUTES = {"_CRS", "grid_mapping", "scale_factor"}
LABEL_ATTRIBUTES = {"image-label", "flag_values", "flag_masks"}


def roles_of(array: Any) -> list[str]:
    """Of its axes. Zarr 2 has no place for their names, so xarray uses an attribute."""
    names = getattr(array.metadata, "dimension_names", None)
    return [axis_role(name) for name in names or array.attrs.get("_ARRAY_DIMENSIONS", [])]


def axes_of(array: Any, roles: list[str]) -> Axes:
    axes = _layout(array, roles)
    if len(roles) != array.ndim:
        return axes
    inner = {axes.rows: "Y", axes.columns: "X", axes.samples: "S"}
    names = (inner.get(axis) or LETTERS.get(role, "Q") for axis, role in enumerate(roles))
    return replace(axes, names=first_of_each(names))


def _layout(array: Any, roles: list[str]) -> Axes:
    shape = array.shape
    free = [axis for axis, role in enumerate(roles) if role not in (*CHANNELS, *PAGES)]
    if len(roles) != len(shape) or len(shape) < 2 or not any(roles):
        return Axes.guess(shape)
    if {"y", "x"} <= set(roles):
        rows, columns = roles.index("y"), roles.index("x")
    elif len(free) < 2:  # such as a section through z and x
        others = [axis for axis, role in enumerate(roles) if role not in CHANNELS]
        rows, columns = others[-2:] if len(others) > 1 else (len(shape) - 2, len(shape) - 1)
    else:
        rows, columns = free[-3:-1] if len(free) > 2 and shape[free[-1]] <= 4 else free[-2:]
    # A fourth band is infrared, say, and no alpha.
    counts = () if roles[-1] in PAGES else (3,) if roles[-1] == "band" else (3, 4)
    if len(shape) - 1 > max(rows, columns) and shape[-1] in counts:
        return Axes(shape, rows, columns, len(shape) - 1)
    # OME-Zarr has no RGB of its own: a slide's colours are three channels of 8 bits.
    channels = [axis for axis, role in enumerate(roles) if role in CHANNELS and shape[axis] == 3]
    colour = channels and channels[0] not in (rows, columns) and array.dtype == np.uint8
    return Axes(shape, rows, columns, channels[0] if colour else None)


def nodata_of(array: Any) -> float | None:
    """Every array has a fill value, and 0 by default. That one alone is taken for data."""
    attributes = dict(array.attrs)
    stated = [_number(attributes[name]) for name in NODATA_ATTRIBUTES if name in attributes]
    fill = array.metadata.fill_value
    on_a_map = array.metadata.zarr_format == 2 and MAP_ATTRIBUTES & attributes.keys()
    if fill is not None and (fill != 0 or on_a_map):
        stated.append(fill.item() if isinstance(fill, np.generic) else fill)
    values = (parse_nodata(value, array.dtype) for value in stated)
    return next((value for value in values if value is not None and not math.isnan(value)), None)


def is_labels(node: Any) -> bool:
    """Whether an array or a group holds the numbers of objects or classes."""
    return bool(LABEL_ATTRIBUTES & set(node.attrs.get("ome", node.attrs)))


def _number(value: Any) -> Any:
    """In Zarr 3, xarray writes a float as the base 64 of its bytes."""
    if isinstance(value, str) and value.endswith("="):
        with suppress(ValueError, struct.error):
            return struct.unpack("<d", base64.b64decode(value))[0]
    return value[0] if isinstance(value, list) and value else value
