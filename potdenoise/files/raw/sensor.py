"""What a sensor recorded, and the way from its values to the engine's pixels and back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.files.raw.colours import Colours
from potdenoise.image.pixels import as_stored
from potdenoise.image.tiles import sides

FULL = 2**16 - 1
# A clipped site that denoising takes under this share of white was a hot pixel, not a highlight.
HIGHLIGHT = 0.75


@dataclass(frozen=True)
class Sensor:
    """Regions and patterns count from the corner of the visible area."""

    values: Callable[[], Array]  # (height, width, samples) linear, with the masked borders
    visible: Region  # of the values
    crop: Region  # the picture that the camera means
    pattern: Array  # (rows, columns) the colour of each site; empty if pixels have all colours
    black: Array  # (rows, columns, samples), repeated over the picture
    white: Array  # (samples,) where the values clip
    factor: int  # takes the values to 16 bits
    colours: Colours
    orientation: int = 1  # as in EXIF
    aspect: float = 1.0  # a pixel's width over its height
    bad_value: int | None = None  # marks the sites that an editor is to fill in

    @property
    def shape(self) -> tuple[int, int, int]:
        height, width = sides(self.visible)
        return height, width, self.black.shape[2]

    def scaled(self, values: Array) -> Array:
        scaled = np.minimum(values, FULL // self.factor)
        scaled *= self.factor
        return scaled

    def pixels(self, region: Region) -> Array:
        """In 16 bits, and with one black level, so that a flat grey has no pattern of its own."""
        pixels = self.scaled(self.values()[self.visible][region])
        lifts = self._lifts(region)
        np.minimum(pixels, FULL - lifts, out=pixels)
        pixels += lifts
        return pixels

    def stored(self, pixels: Array, region: Region) -> Array:
        """What a DNG holds for these denoised `pixels`, in which all that was clipped still is."""
        before, lifts = self.scaled(self.values()[self.visible][region]), self._lifts(region)
        after = np.maximum(as_stored(pixels, before.dtype), lifts)
        after -= lifts
        white = np.minimum(self.white * self.factor, FULL - lifts.max()).astype(np.uint16)
        np.minimum(after, white, out=after)
        kept = before >= white
        kept &= after > (HIGHLIGHT * white).astype(np.uint16)
        if self.bad_value is not None:
            kept |= before == self.bad_value * self.factor
        np.copyto(after, before, where=kept)
        return after

    def _lifts(self, region: Region) -> Array:
        lifts = ((self.black.max() - self.black) * self.factor).astype(np.uint16)
        if not lifts.any():
            return lifts[:1, :1]
        rows, columns = (
            np.arange(s.start, s.stop) % n for s, n in zip(region, lifts.shape[:2], strict=True)
        )
        return lifts[:, columns][rows]
