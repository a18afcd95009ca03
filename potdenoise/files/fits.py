"""FITS, through astropy. The output is a copy of the input in which only the pixels are updated."""

import math
import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.extras import needs_extra
from potdenoise.files.image import Image, Metadata, Page, Refusal, check_count, cut_short
from potdenoise.pixels import as_stored

with needs_extra("fits", "FITS"):
    from astropy.io import fits

# Extensions that describe the picture's pixels. Smoothing them would make them false.
ANCILLARY = re.compile(
    r"(^|[^A-Z])(ERR|UNC|I?VAR|SIGMA|RMS|STAT|WHT|WEIGHT|DQ|QUAL|FLAG|BPM|CON$|CTX|SAMP|TIME"
    r"|EXP|AREA|WAVE|WCS|D2IM|PSF|SEG)|MASK"
)
SPECTRAL = ("FREQ", "WAVE", "AWAV", "WAVN", "ENER", "VRAD", "VOPT", "VELO", "FELO", "ZOPT")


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
        target[known] = np.where(values == self.blank, target[known], values)


def read(path: Path) -> Image:
    with _open(path) as units:
        chosen = [number for number, unit in enumerate(units) if _is_picture(unit, number)]
        if not chosen:
            raise Refusal("this FITS file holds no image.")
        last = units.fileinfo(len(units) - 1)
        if not isinstance(units[-1], fits.CompImageHDU) and (
            last["datLoc"] + units[-1].size > path.stat().st_size
        ):
            raise cut_short()
        pages = [page for number in chosen for page in _pages(path, number, units[number])]
        first = units[chosen[0]]
        stack = first.shape[:-2] if len(chosen) == 1 else ()
        kinds = [str(first.header.get(f"CTYPE{len(stack) + 2 - at}")) for at in range(len(stack))]
    return Image(
        pages,
        (path, chosen),
        lambda: Metadata(others=("the FITS headers and tables",)),
        stack,
        next((axis for axis, kind in enumerate(kinds) if kind.startswith(SPECTRAL)), None),
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    if image.native is None:
        planes = np.array([np.moveaxis(page.load(), -1, 0) for page in image.pages])
        shape = planes.shape[1:] if planes.shape[1] > 1 else planes.shape[2:]
        fits.writeto(path, planes.reshape(*image.stack_shape, *shape))
        return
    source, chosen = image.native
    shutil.copyfile(source, path)
    pages = iter(image.pages)
    # On closing, astropy renews the checksums that the headers have.
    units = _open(path, "update")
    try:
        for number in chosen:
            scaling = Scaling.of(units[number].header)
            for index in np.ndindex(units[number].shape[:-2]):
                scaling.store(next(pages).load()[..., 0], units[number].data[index])
    finally:
        units.close(output_verify="ignore")


def _open(path: Path, mode: str = "readonly") -> Any:
    return fits.open(path, mode, do_not_scale_image_data=True, ignore_missing_end=True)


def _is_picture(unit: Any, number: int) -> bool:
    if not unit.is_image or len(unit.shape) < 2 or 0 in unit.shape:
        return False
    return number == 0 or not ANCILLARY.search(unit.name.upper())


def _pages(path: Path, number: int, unit: Any) -> list[Page]:
    scaling = Scaling.of(unit.header)
    check_count(math.prod(unit.shape[:-2]))

    def decode(index: tuple[int, ...]) -> Array:
        with _open(path) as units:
            plane = np.array(units[number].section[(*index, ...)], scaling.stored)
        return scaling.physical(plane)[..., None]

    return [
        Page((unit.shape[-2], unit.shape[-1], 1), scaling.dtype, partial(decode, index))
        for index in np.ndindex(unit.shape[:-2])
    ]
