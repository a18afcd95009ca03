"""BMP pixels whose samples lie under bit masks. Pillow knows few layouts, and no 16-bit alpha."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.image import Page, check_size, cut_short

BIT_FIELDS, ALPHA_BIT_FIELDS = 3, 6  # compressions
MASKS = 54  # where they begin, whether in the header or after it
HEADER_WITH_ALPHA = 56


@dataclass(frozen=True)
class BitFields:
    path: Path
    masks: tuple[int, ...]  # red, green, blue and perhaps alpha

    @classmethod
    def of(cls, path: Path, data: bytes) -> "BitFields | None":
        header, bits, compression = struct.unpack_from("<I10xHI", data.ljust(MASKS), 14)
        if header < 40 or bits not in (16, 32) or compression not in (BIT_FIELDS, ALPHA_BIT_FIELDS):
            return None
        count = 3 + (header >= HEADER_WITH_ALPHA or compression == ALPHA_BIT_FIELDS)
        masks = tuple(mask % 2**bits for mask in struct.unpack_from(f"<{count}I", data, MASKS))
        # Some programs declare alpha and never fill it in. Viewers show such a picture.
        alpha = count == 4 and (_words(data) & masks[3]).any()
        return cls(path, masks[: 3 + bool(alpha)]) if any(masks) else None

    @property
    def maximum(self) -> int:
        """Samples share one range: that of the widest, or a byte's."""
        return min(max(255, *(mask // _step(mask) for mask in self.masks)), 65535)

    def page(self, data: bytes) -> Page:
        dtype = np.uint8 if self.maximum == 255 else np.uint16

        def decode() -> Array:
            words = _words(self.path.read_bytes())
            samples = (
                np.rint((words & mask) * (self.maximum / (mask or 1))) for mask in self.masks
            )
            return np.dstack([sample.astype(dtype) for sample in samples])

        short = None if self.maximum in (255, 65535) else self.maximum
        height, width = _words(data).shape
        return Page.plain((height, width, len(self.masks)), dtype, decode, maximum=short)

    def file_with(self, pixels: Array) -> bytearray:
        """The file, with the colours of `pixels` in place of its own."""
        words = _words(data := bytearray(self.path.read_bytes()))
        for sample, mask in enumerate(self.masks[:3]):
            values = np.rint(pixels[..., sample] * (mask // _step(mask) / self.maximum))
            words ^= (words & mask) ^ (values.astype(words.dtype) * _step(mask))
        return data


def _step(mask: int) -> int:
    return mask & -mask or 1


def _words(data: bytes | bytearray) -> Array:
    """A view of the pixels, top row first."""
    start, width, height, bits = struct.unpack_from("<I4xii2xH", data, 10)
    check_size((abs(height), width), np.dtype(np.uint32))
    size, row = bits // 8, -(-width * bits // 32) * 4
    if start + row * (abs(height) - 1) + width * size > len(data):
        raise cut_short()
    rows = np.ndarray((abs(height), width), f"<u{size}", data, start, (row, size))
    return rows[::-1] if height > 0 else rows
