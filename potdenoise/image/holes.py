"""Samples that hold a file's no-data value in place of a measurement."""

import math

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.image import Page

# Markers past this, such as the largest float, are often written with only six digits.
ROUNDED_MARKER, MARKER_TOLERANCE = 1e30, 1e-5


def parse_nodata(written: object, dtype: np.dtype) -> float | None:
    """A number or its text as a value of `dtype`, or None if no such value can equal it."""
    text = str(written).strip(" \0").replace(",", ".")
    try:
        number = int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        return math.nan if dtype.kind == "f" and "#" in text else None  # Windows' 1.#QNAN
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        return float(dtype.type(min(max(number, -largest), largest)))
    if dtype.kind not in "ui" or number % 1 != 0:
        return None
    return int(number) if np.iinfo(dtype).min <= number <= np.iinfo(dtype).max else None


def holes(values: Array, nodata: float) -> Array:
    if values.dtype.kind == "f" and abs(nodata) > ROUNDED_MARKER:
        return np.abs(values / nodata - 1) < MARKER_TOLERANCE
    return values == nodata


def visible(pixels: Array, page: Page, layer: slice) -> Array:
    """Zero where a layer is transparent or has no data."""
    shown = np.array(True) if page.alpha is None else pixels[..., page.alpha] != 0
    if page.nodata is None:
        return shown
    missing = holes(pixels[..., layer], page.nodata)
    # Black or white in only some of the colours is an ordinary pixel that was clipped.
    clipped = (page.dtype.kind == "u" or page.maximum) and page.nodata in (0, page.white)
    return shown & ~(missing.all(-1) if clipped else missing.any(-1))


def hidden_pixels(pixels: Array, page: Page, layer: slice) -> Array | None:
    """Where a layer is not visible or not finite, or None if that is nowhere."""
    hidden = ~visible(pixels, page, layer)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels[..., layer]).all():
        hidden = hidden | ~np.isfinite(pixels[..., layer]).all(axis=-1)
    return hidden if hidden.any() else None


def keep_holes(result: Array, original: Array, nodata: float) -> None:
    """Give `result` the holes of `original` and no others, in place."""
    missing = holes(original, nodata)
    np.copyto(result, original, where=missing)
    # A measurement that lands on the marker takes the next value, on the side that it came from.
    landed = holes(result, nodata) & ~missing
    if result.dtype.kind == "f":
        result[landed] = np.nextafter(result[landed], original[landed])
    else:
        result[landed & (original > result)] += 1
        result[landed & (original < result)] -= 1
