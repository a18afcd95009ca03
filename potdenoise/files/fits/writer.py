"""Writing FITS. All but the pictures' units is copied byte for byte."""

import math
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from astropy.io import fits

from potdenoise.arrays import Array
from potdenoise.files.fits.compression import recompressed
from potdenoise.files.fits.reader import Source, open_units, stored_plane
from potdenoise.files.fits.scaling import Scaling
from potdenoise.files.wording import HISTORY
from potdenoise.image.holes import holes
from potdenoise.image.image import Image, Page

RECORD = 2880
COPY_BYTES = 2**24
UNSIGNED_ZERO = 2**15


def write(image: Image, path: Path, quality: int | None) -> None:
    source: Source | None = image.native
    if source is None:
        _write_new(image, path)
        return
    pages, denoised, written = iter(image.pages), image.pages[0].denoised, []
    with (
        open_units(source.path) as units,
        open_units(source.path, packed=True) as tables,
        source.path.open("rb") as old,
        path.open("wb") as new,
    ):
        for number in source.pictures:
            unit, table, place = units[number], tables[number], tables[number].fileinfo()
            own, header = list(islice(pages, math.prod(unit.shape[:-2]))), table.header
            retyped = own[0].stretch is not None
            if retyped:
                planes = _retyped_planes(own)
                _retype(header, own[0])
            else:
                planes = _stored_planes(source.path, number, unit, iter(own))
            parts: Any = (plane.astype(plane.dtype.newbyteorder(">")).data for plane in planes)
            if isinstance(unit, fits.CompImageHDU):
                values = np.array(list(planes)).reshape(unit.shape)
                if not retyped and np.array_equal(values, unit.section[...], equal_nan=True):
                    continue  # quantising them again would change them
                header, *parts = recompressed(values, unit, table, retyped)
            if denoised:
                header.add_history(HISTORY)
            _copy(old, new, place["hdrLoc"])
            new.write(header.tostring().encode())
            new.writelines(parts)
            new.write(bytes(-new.tell() % RECORD))
            old.seek(place["datLoc"] + place["datSpan"])
            written.append(number)
        shutil.copyfileobj(old, new)
    _renew_checksums(path, written if denoised or image.retyped else [])


def _stored_planes(path: Path, number: int, unit: Any, pages: Iterator[Page]) -> Iterator[Array]:
    scaling = Scaling.of(unit.header)
    for index in np.ndindex(unit.shape[:-2]):
        plane = stored_plane(path, number, index)
        scaling.store(next(pages).load()[..., 0], plane)
        yield plane


def _retyped_planes(pages: list[Page]) -> Iterator[Array]:
    for page in pages:
        plane = page.load()[..., 0]
        yield plane if plane.dtype.kind == "f" else (plane - UNSIGNED_ZERO).view(np.int16)


def _retype(header: Any, page: Page) -> None:
    """Values are stored as they are, but for the offset that stands in for unsigned integers."""
    floating = page.dtype.kind == "f"
    header["ZBITPIX" if "ZBITPIX" in header else "BITPIX"] = -32 if floating else 16
    for keyword in ("BZERO", "BSCALE", "BLANK", "ZBLANK"):
        header.remove(keyword, ignore_missing=True)
    if not floating:
        header.update(BSCALE=1, BZERO=UNSIGNED_ZERO)
        for keyword in {"DATAMIN", "DATAMAX", "SATURATE"} & set(header):
            header[keyword] *= page.stretch


def _copy(old: IO[bytes], new: IO[bytes], stop: int) -> None:
    for start in range(old.tell(), stop, COPY_BYTES):
        new.write(old.read(min(COPY_BYTES, stop - start)))


def _renew_checksums(path: Path, numbers: list[int]) -> None:
    with open_units(path, packed=True) as units, path.open("r+b") as file:
        for unit in (units[number] for number in numbers):
            if "DATASUM" in unit.header:
                unit.add_datasum()
            if "CHECKSUM" in unit.header:
                unit.add_checksum(override_datasum="DATASUM" not in unit.header)
            file.seek(unit.fileinfo()["hdrLoc"])
            file.write(unit.header.tostring().encode())


def _write_new(image: Image, path: Path) -> None:
    planes = np.array([np.moveaxis(page.load(), -1, 0) for page in image.pages])
    shape = planes.shape[1:] if planes.shape[1] > 1 else planes.shape[2:]
    first = image.pages[0]
    if first.nodata is not None and first.dtype.kind == "f":
        planes[holes(planes, first.nodata)] = np.nan
    unit = fits.PrimaryHDU(planes.reshape(*image.stack_shape, *shape))
    if first.nodata is not None and first.dtype.kind != "f":
        unit.header["BLANK"] = first.nodata - int(unit.header.get("BZERO", 0))
    if first.denoised:
        unit.header.add_history(HISTORY)
    unit.writeto(path)
