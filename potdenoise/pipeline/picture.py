"""One grey or colour picture, and how an array of any shape divides into such pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable


@dataclass(frozen=True)
class Picture:
    pixels: Sliceable  # (height, width, 1 or 3)
    alpha: Sliceable | None = None  # (height, width); pixels are hidden where it is 0

    def read(self, region: Region) -> tuple[Array, Array | None]:
        """A region's pixels, and which of them are hidden or not finite, if any is."""
        pixels = np.asarray(self.pixels[region])
        hidden = None if self.alpha is None else np.asarray(self.alpha[region]) == 0
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            broken = ~np.isfinite(pixels).all(axis=-1)
            hidden = broken if hidden is None else hidden | broken
        return pixels, hidden if hidden is not None and hidden.any() else None


def channels_last(image: Any, channel_axis: int | None) -> Any:
    """A view of `image` as (..., height, width, channels)."""
    if image.dtype.kind not in "uif":
        raise ValueError(f"Pixels must be integers or floats, not {image.dtype}.")
    if image.size == 0:
        raise ValueError(f"The image is empty: its shape is {image.shape}.")
    if channel_axis is None:
        if image.ndim == 2:
            return image[..., None]
        if image.ndim == 3 and image.shape[-1] in (3, 4):
            return image
        raise ValueError(
            f"Shape {image.shape} is neither (height, width) nor (height, width, 3 or 4). "
            "Give channel_axis; for a grey stack, any axis but the height and width."
            if image.ndim > 2
            else f"An image needs two axes or more, but the shape is {image.shape}."
        )
    if image.ndim < 3 or not -image.ndim <= channel_axis < image.ndim:
        raise ValueError(f"channel_axis {channel_axis} does not fit shape {image.shape}.")
    return np.moveaxis(image, channel_axis, -1)


def pictures(image: Any) -> Iterator[tuple[tuple[Any, ...], Picture]]:
    """The pictures in (..., height, width, channels), each with its index.

    Three channels are RGB and four are RGBA. Any other number are unrelated grey pictures.
    """
    channels = image.shape[-1]
    for page in np.ndindex(image.shape[:-3]):
        if channels in (3, 4):
            index = (*page, ..., slice(0, 3))
            yield index, Picture(image[index], image[(*page, ..., 3)] if channels == 4 else None)
        else:
            for channel in range(channels):
                index = (*page, ..., slice(channel, channel + 1))
                yield index, Picture(image[index])
