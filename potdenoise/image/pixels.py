"""Checking and storing the pixels of a whole image."""

import numpy as np
from numpy.typing import ArrayLike

from potdenoise.arrays import Array


def checked_image(image: ArrayLike, role: str = "image") -> Array:
    """`image` as a finite (height, width) or (height, width, channels) array."""
    image = np.asarray(image)
    if image.dtype.kind not in "uif":
        raise ValueError(f"The {role}'s pixels must be integers or floats, not {image.dtype}.")
    if image.ndim not in (2, 3) or image.size == 0:
        raise ValueError(
            f"The {role}'s shape is {image.shape}. "
            "It must be (height, width) or (height, width, channels), and not empty."
        )
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        raise ValueError(f"The {role} has NaN or infinite pixels. Crop or fill them first.")
    return image


def as_stored(values: Array, dtype: np.dtype) -> Array:
    """`values` as saving them would leave them: rounded and clipped, if `dtype` is an integer."""
    if dtype.kind == "f" or values.dtype == dtype:
        return values.astype(dtype, copy=False)
    rounded = np.rint(values, dtype=np.result_type(values, dtype, np.float32))
    return np.clip(rounded, *storable_range(dtype), out=rounded).astype(dtype)


def native(pixels: Array) -> Array:
    """The one layout that the kernels are compiled for. Numba has no 16- or 128-bit floats."""
    dtype = pixels.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.require(pixels, dtype, ["C", "A", "W"])


def unmasked(image: ArrayLike) -> Array:
    """A plain array. A masked one becomes floats, with NaN where it is masked."""
    if isinstance(image, np.ma.MaskedArray) and image.dtype.kind in "uif":
        return np.ma.filled(image.astype(np.result_type(image.dtype, np.float32)), np.nan)
    return np.asarray(image)


def masked_like(image: ArrayLike, result: Array) -> Array:
    """`result`, made from `unmasked(image)`, with the mask, type and masked values of `image`."""
    if not isinstance(image, np.ma.MaskedArray):
        return result
    masked, shown = image.copy(), ~np.ma.getmaskarray(image)
    masked.data[shown] = as_stored(result[shown], image.dtype)
    return masked


def storable_range(dtype: np.dtype) -> tuple[float, float]:
    """The lowest and highest floats that `dtype` can take."""
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    limits = np.iinfo(dtype)
    # The largest 64-bit integers round up as floats, and would then wrap.
    return float(limits.min), float(min(limits.max, np.nextafter(limits.max + 1.0, 0)))
