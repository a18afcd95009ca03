"""FITS's BZERO, BSCALE and BLANK."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.holes import keep_holes
from potdenoise.image.pixels import as_stored


@dataclass(frozen=True)
class Scaling:
    """Between stored values and the physical ones that BZERO, BSCALE and BLANK define."""

    stored: np.dtype
    zero: float
    scale: float
    blank: int | None

    @classmethod
    def of(cls, header: Any) -> "Scaling":
        bits = header["BITPIX"]
        stored = np.dtype("u1" if bits == 8 else f"{'i' if bits > 0 else 'f'}{abs(bits) // 8}")
        blank = header.get("BLANK") if bits > 0 else None
        return cls(stored, header.get("BZERO", 0), header.get("BSCALE", 1), blank)

    @property
    def dtype(self) -> np.dtype:
        if self.scale == 1 and self.blank is None:
            if self.zero == 0:
                return self.stored
            if self.stored.kind == "i" and self.zero == -np.iinfo(self.stored).min:
                return np.dtype(f"u{self.stored.itemsize}")
        return np.dtype(np.float64)

    def physical(self, values: Array) -> Array:
        if self.dtype.kind != "f":
            return values.astype(self.dtype) + self.dtype.type(self.zero)  # wraps round, as meant
        if self.dtype == self.stored and (self.zero, self.scale) == (0, 1):
            return values
        return np.where(values == self.blank, np.nan, values * np.float64(self.scale) + self.zero)

    def store(self, pixels: Array, target: Array) -> None:
        if self.dtype.kind != "f":
            target[...] = (pixels - self.dtype.type(self.zero)).astype(self.stored)
            return
        known = np.isfinite(pixels)
        values = as_stored((pixels[known] - self.zero) / self.scale, self.stored)
        if self.blank is not None:
            keep_holes(values, target[known], self.blank)
        target[known] = values
