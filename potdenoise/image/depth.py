"""Results in another type than the input's, with the finer shades that it can hold.

The engine is given floats in the input's own units, so its result is rounded only once.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.holes import holes, parse_nodata
from potdenoise.image.image import Image, Page, Refusal

FLOATS, WORDS = np.dtype(np.float32), np.dtype(np.uint16)
WHITE = 2**16 - 1


def parse_dtype(name: Any) -> np.dtype | None:
    if name is None:
        return None
    try:
        if np.dtype(name) in (FLOATS, WORDS):
            return np.dtype(name)
    except TypeError:
        pass
    raise ValueError(f"dtype must be float32 or uint16, not {name}.")


def array_in_type(array: Any, dtype: np.dtype | None, denoise: Callable[[Any], Any]) -> Any:
    """`denoise(array)` as `dtype`, for a plain, masked or Dask array."""
    if dtype is None or array.dtype.kind not in "uif":  # which `denoise` refuses
        return denoise(array)
    if array.dtype.name == dtype.name:
        return denoise(array).astype(dtype, copy=False)
    result = denoise(array.astype(_working_type(array.dtype, dtype), copy=False))
    if array.dtype.kind == "u":
        result = result.clip(None, white := np.iinfo(array.dtype).max)
    return _stretched(result, WHITE / white) if dtype == WORDS else result.astype(dtype, copy=False)


def in_floats(image: Image, dtype: np.dtype | None) -> Image:
    """`image` as it is denoised for a result of `dtype`."""
    if dtype is None:
        return image
    # Labels and masks have no finer shades to gain, and stretching would rename their values.
    if not any(page.has_shades for page in image.main_pages):
        return replace(image, notes=(*image.notes, "It has no shades, and keeps its type."))
    return replace(image, pages=[_page_in_floats(page, dtype) for page in image.pages])


def in_type(image: Image, dtype: np.dtype | None) -> Image:
    """`image`, with the pages that `in_floats` changed as `dtype`."""
    if dtype is None:
        return image
    return replace(image, pages=[_page_in_type(page, dtype) for page in image.pages])


def _working_type(own: np.dtype, asked: np.dtype) -> np.dtype:
    if asked == WORDS and not np.can_cast(own, WORDS):
        kind = {"f": "Floating-point", "i": "Signed", "u": f"{8 * own.itemsize}-bit"}[own.kind]
        raise Refusal(f"{kind} pixels do not fit in uint16. Ask for float32.")
    return np.promote_types(own, FLOATS)


def _page_in_floats(page: Page, dtype: np.dtype) -> Page:
    if page.maximum == 1 or (page.dtype == dtype and page.maximum is None):
        return page
    if dtype == FLOATS and page.colour == "Lab":
        raise Refusal("Lab does not fit in float32 with its own units. Ask for uint16.")
    exact = _working_type(page.dtype, dtype)
    return page.mapped(
        lambda pixels: pixels.astype(exact, copy=False),
        dtype=exact,
        maximum=int(page.white) if page.dtype.kind == "u" else None,
        stretch=WHITE / page.white if dtype == WORDS else 1.0,
    )


def _page_in_type(page: Page, dtype: np.dtype) -> Page:
    if page.stretch is None:
        return page
    factors = np.full(page.shape[2], page.stretch, FLOATS)
    if page.colour == "Lab":  # whose neutral must stay in the middle of the range
        factors[1:3] = (WHITE + 1) / (page.white + 1)
    marker = None
    if page.nodata is not None:
        moved = min(round(page.nodata * page.stretch), WHITE) if dtype == WORDS else page.nodata
        marker = parse_nodata(moved, dtype)

    def convert(pixels: Array) -> Array:
        with np.errstate(over="ignore"):  # the largest float64 is a common marker
            result = _stretched(pixels, factors) if dtype == WORDS else pixels.astype(dtype)
        if page.nodata is not None and marker is not None:
            # A measurement that is rounded onto the marker takes the value next to it.
            inwards = 1 if marker <= 0 else -1
            beside = marker + inwards
            if dtype == FLOATS:
                beside = np.nextafter(dtype.type(marker), inwards * np.inf)
            result[result == marker] = beside
            result[holes(pixels, page.nodata)] = marker
        if pixels.dtype.itemsize > 4 and (np.isinf(result) & np.isfinite(pixels)).any():
            raise Refusal("its largest values do not fit in float32. Keep its own type.")
        return result

    return page.mapped(convert, dtype=dtype, maximum=None, nodata=marker)


def _stretched(values: Any, factor: Any) -> Any:
    return np.rint(values * factor).clip(0, WHITE).astype(WORDS)
