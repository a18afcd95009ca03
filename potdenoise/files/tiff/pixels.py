"""One TIFF directory's pixels as a page."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TIFF

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.files.tags.packing import Dialect
from potdenoise.files.tiff import gdal, segments
from potdenoise.files.tiff.palettes import has_palette, in_full_colour
from potdenoise.files.tiff.segments import JPEGS
from potdenoise.image.bayer import bayer_name
from potdenoise.image.image import (
    COLOUR_SAMPLES,
    SMALL_PAGE_BYTES,
    Colour,
    Page,
    Refusal,
    check_size,
    cut_short,
)
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.tiles import whole

COLOURS: dict[int, Colour] = {
    PHOTOMETRIC.MINISWHITE: "grey",
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.PALETTE: "grey",
    PHOTOMETRIC.MASK: "grey",
    PHOTOMETRIC.CFA: "grey",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "Lab",
    PHOTOMETRIC.ICCLAB: "Lab",
}


def page_of(path: Path, directory: Any, shift: int = 0) -> Page:
    """`shift` is how many bytes further on its pixels lie, in a stack with a single directory."""
    page = stored_page(path, directory, shift)
    return in_full_colour(page, directory) if has_palette(directory) else flipped(page, directory)


def stored_page(path: Path, directory: Any, shift: int = 0) -> Page:
    """With the file's own values: a palette's indices, say."""
    _check(directory, shift)
    if directory.compression in JPEGS:
        _ = directory.decode  # tifffile looks into the file to build this, so do it while open
    subsampled = segments.is_subsampled(directory)
    colour = "RGB" if subsampled else COLOURS.get(directory.photometric, "other")
    if directory.photometric == PHOTOMETRIC.YCBCR and directory.compression in JPEGS:
        colour = "RGB" if directory.planarconfig == PLANARCONFIG.CONTIG else colour
    samples, bits = directory.samplesperpixel, directory.bitspersample
    if samples < COLOUR_SAMPLES[colour]:
        colour = "other"
    alpha, premultiplied = _alpha(directory, colour)
    dtype = np.dtype(np.uint8 if bits == 1 else directory.dtype).newbyteorder("=")
    shape = (directory.imagelength, directory.imagewidth, samples)
    nodata, file = gdal.nodata_of(directory, dtype), directory.parent

    def decode(region: Region) -> Array:
        return segments.decode(path, directory, region, dtype, nodata or 0)

    def open_pixels() -> Sliceable:
        if subsampled:
            dialect = Dialect(file.byteorder, file.is_bigtiff)
            return segments.decode_subsampled(path, directory, dialect)
        if directory.is_tiled and directory.nbytes > SMALL_PAGE_BYTES:
            return LazyPixels(shape, dtype, decode)
        if is_plain(directory):
            start, stored = directory.dataoffsets[0] + shift, dtype.newbyteorder(file.byteorder)
            planes = np.fromfile(path, stored, directory.size, offset=start)
            return segments.interleaved(planes.astype(dtype, copy=False).reshape(directory.shaped))
        return decode(whole(shape))

    # tifffile stretches samples of unequal depths, such as 5, 6 and 5 bits, to the whole type.
    short = dtype.kind == "u" and isinstance(bits, int) and bits < 8 * dtype.itemsize
    return Page(
        shape,
        dtype,
        open_pixels,
        colour,
        alpha,
        premultiplied,
        maximum=2**bits - 1 if short else None,
        nodata=nodata,
        streamed=directory.is_tiled and not subsampled,
        mosaic=_mosaic(directory),
    )


def with_mask(page: Page, mask: Page) -> Page:
    """`page` with the transparency mask that is stored beside it as its alpha."""
    shape = (*page.shape[:2], page.shape[2] + 1)

    def open_both() -> LazyPixels:
        pixels, shown = page.open(), mask.open()
        opaque = page.dtype.type(page.white)
        return LazyPixels(
            shape, page.dtype, lambda at: np.dstack([pixels[at], (shown[at] > 0) * opaque])
        )

    return replace(page, shape=shape, open=open_both, alpha=page.shape[2])


def without_mask(page: Page) -> Page:
    shape = (*page.shape[:2], page.shape[2] - 1)
    return page.mapped(lambda pixels: pixels[..., :-1], shape=shape, alpha=None)


def is_plain(directory: Any) -> bool:
    """Whether the pixels lie in the file as they would in memory."""
    whole_bytes = directory.bitspersample == 8 * directory.dtype.itemsize
    return not directory.is_tiled and whole_bytes and directory.is_final


def flipped(page: Page, directory: Any) -> Page:
    """Min-is-white grey inverted, or Lab's signed a and b offset. Twice gives the page back."""
    bits = np.zeros(page.shape[2], page.dtype)
    if page.dtype.kind == "u" and directory.photometric == PHOTOMETRIC.MINISWHITE:
        bits[page.bands] = page.white
    elif page.dtype.kind == "u" and directory.photometric == PHOTOMETRIC.CIELAB:
        bits[1:3] = page.white // 2 + 1
    nodata = page.nodata if page.nodata is None or not bits[0] else int(page.nodata) ^ int(bits[0])
    return page.mapped(lambda pixels: pixels ^ bits, nodata=nodata) if bits.any() else page


def _check(directory: Any, shift: int) -> None:
    if directory.dtype is None:
        raise ValueError("an unknown type of samples")
    if directory.imagedepth > 1:
        raise Refusal("a TIFF with a volume in one page is not supported. Save it as a stack.")
    if directory.compression not in TIFF.DECOMPRESSORS:
        name = getattr(directory.compression, "name", directory.compression)
        raise Refusal(f"the TIFF compression {name} is not supported. Save it with LZW or Deflate.")
    if directory.is_tiled:
        check_size((directory.tilelength, directory.tilewidth), directory.dtype)
    check_size((directory.imagelength, directory.imagewidth), directory.dtype, directory.is_tiled)
    # tifffile fills what is missing with zeros, without an error.
    ends = np.add(directory.dataoffsets, directory.databytecounts)
    if is_plain(directory):
        ends = np.array([directory.dataoffsets[0] + shift + directory.nbytes])
    elif len(ends) < math.prod(directory.chunked):
        raise cut_short()
    if ends.max() > directory.parent.filehandle.size:
        raise cut_short()


def _mosaic(directory: Any) -> str:
    pattern = directory.tags.valueof("CFAPattern")
    if directory.photometric != PHOTOMETRIC.CFA or pattern is None:
        return ""
    if directory.samplesperpixel != 1 or not (name := bayer_name(list(pattern))):
        raise Refusal("a TIFF's mosaic must be a Bayer pattern. Convert it to DNG first.")
    return name


def _alpha(directory: Any, colour: Colour) -> tuple[int | None, bool]:
    samples, extras = directory.samplesperpixel, directory.extrasamples
    for sample, meaning in enumerate(extras, samples - len(extras)):
        if meaning != EXTRASAMPLE.UNSPECIFIED and sample >= max(1, COLOUR_SAMPLES[colour]):
            return sample, meaning == EXTRASAMPLE.ASSOCALPHA
    # Old writers leave the fourth sample of RGBA unexplained.
    return (3 if colour == "RGB" and samples == 4 and not extras else None), False
