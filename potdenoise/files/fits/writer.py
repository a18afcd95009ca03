"""Writing FITS. All but the pictures' units is copied byte for byte."""

import math
import shutil
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from astropy.io import fits

from potdenoise.arrays import Array
from potdenoise.files.fits.cards import RECORD, Cards
from potdenoise.files.fits.compression import recompressed
from potdenoise.files.fits.reader import COLOUR, Source, open_units, stored_plane
from potdenoise.files.fits.scaling import Scaling
from potdenoise.files.gzipped import Unpacked, writing
from potdenoise.files.wording import HISTORY
from potdenoise.image.holes import holes
from potdenoise.image.image import Image, Page

COPY_BYTES = 2**24
UNSIGNED_ZERO = 2**15


def write(image: Image, path: Path, quality: int | None) -> None:
    source: Source | None = image.native
    if source is None:
        _write_new(image, path)
        return
    pages = iter(image.pages)
    with (
        open_units(source.file.open()) as units,
        open_units(source.file.open(), packed=True) as tables,
        source.file.open() as old,
        writing(image, path) as new,
    ):
        copied = 0
        for number, samples in source.pictures.items():
            unit, table, place = units[number], tables[number], tables[number].fileinfo()
            own = list(islice(pages, math.prod(unit.shape[:-2]) // samples))
            cards = Cards.read(old, place)
            if retyped := own[0].stretch is not None:
                planes = _retyped_planes(own)
                _retype(cards, unit.header, own[0])
            else:
                planes = _stored_planes(source.file, number, unit, own)
            parts: Any = (plane.astype(plane.dtype.newbyteorder(">"), "C").data for plane in planes)
            if isinstance(unit, fits.CompImageHDU):
                values = np.array(list(planes)).reshape(unit.shape)
                if not retyped and np.array_equal(values, unit.section[...], equal_nan=True):
                    continue  # quantising them again would change them
                parts = [recompressed(values, unit, table, cards, retyped)]
            if own[0].denoised:
                cards.add("HISTORY", HISTORY)
            _copy(old, new, copied, place["hdrLoc"])
            _write_unit(new, cards, parts)
            copied = place["datLoc"] + place["datSpan"]
        old.seek(copied)
        shutil.copyfileobj(old, new)


def _write_unit(file: IO[bytes], cards: Cards, parts: Iterable[bytes]) -> None:
    """The header comes last, since it may hold the sum of the data."""
    header = file.tell()
    start = file.seek(header + len(cards.packed()))
    file.writelines(parts)
    file.write(bytes(-file.tell() % RECORD))
    cards.renew_sums(file, start, end := file.tell())
    file.seek(header)
    file.write(cards.packed())
    file.seek(end)


def _planes(pages: list[Page]) -> Iterator[Array]:
    for page in pages:
        yield from np.moveaxis(page.load(), -1, 0)


def _stored_planes(file: Unpacked, number: int, unit: Any, pages: list[Page]) -> Iterator[Array]:
    scaling = Scaling.of(unit.header)
    for index, pixels in zip(np.ndindex(unit.shape[:-2]), _planes(pages), strict=True):
        plane = stored_plane(file, number, index)
        scaling.store(pixels, plane)
        yield plane


def _retyped_planes(pages: list[Page]) -> Iterator[Array]:
    for plane in _planes(pages):
        yield plane if plane.dtype.kind == "f" else (plane - UNSIGNED_ZERO).view(np.int16)


def _retype(cards: Cards, header: Any, page: Page) -> None:
    """Values are stored as they are, but for the offset that stands in for unsigned integers."""
    floating = page.dtype.kind == "f"
    cards.put("ZBITPIX" if "ZBITPIX" in cards else "BITPIX", -32 if floating else 16)
    cards.take("BZERO|BSCALE|Z?BLANK")
    if not floating:
        cards.add("BSCALE", 1)
        cards.add("BZERO", UNSIGNED_ZERO)
        for keyword in {"DATAMIN", "DATAMAX", "SATURATE"} & set(header):
            cards.put(keyword, header[keyword] * page.stretch)


def _copy(old: IO[bytes], new: IO[bytes], start: int, stop: int) -> None:
    for at in range(old.seek(start), stop, COPY_BYTES):
        new.write(old.read(min(COPY_BYTES, stop - at)))


def _write_new(image: Image, path: Path) -> None:
    planes = np.array([np.moveaxis(page.load(), -1, 0) for page in image.pages])
    shape = planes.shape[1:] if planes.shape[1] > 1 else planes.shape[2:]
    first = image.pages[0]
    if first.nodata is not None and first.dtype.kind == "f":
        planes[holes(planes, first.nodata)] = np.nan
    unit = fits.PrimaryHDU(planes.reshape(*image.stack_shape, *shape))
    if first.nodata is not None and first.dtype.kind != "f":
        unit.header["BLANK"] = first.nodata - int(unit.header.get("BZERO", 0))
    if unit.shape[-3:-2] == (3,):  # without a name, any three planes would pass for a colour
        unit.header["CTYPE3"] = COLOUR if first.layers[0].stop == 3 else "PLANE"
    if first.mosaic:
        unit.header["BAYERPAT"] = first.mosaic
    if first.denoised:
        unit.header.add_history(HISTORY)
    with writing(image, path) as file:
        unit.writeto(file)
