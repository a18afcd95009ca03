"""One TIFF directory's pixels as a page."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.files.formats import CAMERA_RAW
from potdenoise.files.image import (
    COLOUR_SAMPLES,
    SMALL_PAGE_BYTES,
    Colour,
    Page,
    Refusal,
    check_size,
    cut_short,
)
from potdenoise.pipeline.windows import Window
from potdenoise.tiles import relative, sides, whole

JPEGS = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
COLOURS: dict[int, Colour] = {
    PHOTOMETRIC.MINISWHITE: "grey",
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.PALETTE: "grey",
    PHOTOMETRIC.MASK: "grey",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "Lab",
    PHOTOMETRIC.ICCLAB: "Lab",
}
GDAL_NODATA = 42113
ROUGHEST_LOOKUP_STEP = 2**16 // 8


def page_of(path: Path, directory: Any, shift: int = 0) -> Page:
    """`shift` is how many bytes further on its pixels lie, in a stack with a single directory."""
    _check(directory, shift)
    if directory.compression in JPEGS:
        _ = directory.decode  # tifffile looks into the file to build this, so do it while open
    colour = COLOURS.get(directory.photometric, "other")
    if directory.photometric == PHOTOMETRIC.YCBCR and directory.compression in JPEGS:
        colour = "RGB" if directory.planarconfig == PLANARCONFIG.CONTIG else colour
    samples, bits = directory.samplesperpixel, directory.bitspersample
    if samples < COLOUR_SAMPLES[colour]:
        colour = "other"
    alpha, premultiplied = _alpha(directory, colour)
    dtype = np.dtype(np.uint8 if bits == 1 else directory.dtype).newbyteorder("=")
    shape = (directory.imagelength, directory.imagewidth, samples)

    def open_pixels() -> Sliceable:
        if directory.is_tiled and directory.nbytes > SMALL_PAGE_BYTES:
            return Window(shape, dtype, lambda region: _decode(path, directory, region, dtype))
        if is_raw(directory):
            start, order = directory.dataoffsets[0] + shift, directory.parent.byteorder
            planes = np.fromfile(path, dtype.newbyteorder(order), directory.size, offset=start)
            return interleaved(planes.astype(dtype, copy=False).reshape(directory.shaped))
        return _decode(path, directory, whole(shape), dtype)

    short = dtype.kind == "u" and bits < 8 * dtype.itemsize
    page = Page(
        shape,
        dtype,
        open_pixels,
        colour,
        alpha,
        premultiplied,
        maximum=2**bits - 1 if short else None,
        nodata=directory.nodata if GDAL_NODATA in directory.tags else None,
        streamed=directory.is_tiled,
    )
    return _in_full_colour(page, directory) if has_palette(directory) else flipped(page, directory)


def is_raw(directory: Any) -> bool:
    """Whether the pixels lie in the file as they would in memory."""
    whole_bytes = directory.bitspersample == 8 * directory.dtype.itemsize
    return not directory.is_tiled and whole_bytes and directory.is_final


def has_palette(directory: Any) -> bool:
    """Microscopes store intensities with a smooth table to show them by. That is no palette."""
    if directory.photometric != PHOTOMETRIC.PALETTE or directory.colormap is None:
        return False
    first = directory.parent.pages.first
    roughness = np.abs(np.diff(directory.colormap.astype(int))).max()
    return not ((first.is_imagej or first.is_ome) and roughness <= ROUGHEST_LOOKUP_STEP)


def flipped(page: Page, directory: Any) -> Page:
    """Min-is-white grey inverted, or Lab's signed a and b offset. Twice gives the page back."""
    bits = np.zeros(page.shape[2], page.dtype)
    if page.dtype.kind == "u" and directory.photometric == PHOTOMETRIC.MINISWHITE:
        bits[page.bands] = page.white
    elif page.dtype.kind == "u" and directory.photometric == PHOTOMETRIC.CIELAB:
        bits[1:3] = page.white // 2 + 1
    return page.mapped(lambda pixels: pixels ^ bits) if bits.any() else page


def interleaved(planes: Array) -> Array:
    """tifffile's (separate, 1, height, width, joint) samples as (height, width, samples)."""
    return planes[0, 0] if len(planes) == 1 else np.moveaxis(planes[:, 0, :, :, 0], 0, -1)


def _check(directory: Any, shift: int) -> None:
    if directory.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise Refusal(CAMERA_RAW)
    if directory.dtype is None or directory.imagedepth > 1:
        raise ValueError("an unknown layout of samples")
    if directory.is_tiled:
        check_size((directory.tilelength, directory.tilewidth), directory.dtype)
    check_size((directory.imagelength, directory.imagewidth), directory.dtype, directory.is_tiled)
    # tifffile fills what is missing with zeros, without an error.
    ends = np.add(directory.dataoffsets, directory.databytecounts)
    if is_raw(directory):
        ends = np.array([directory.dataoffsets[0] + shift + directory.nbytes])
    elif len(ends) < math.prod(directory.chunked):
        raise cut_short()
    if ends.max() > directory.parent.filehandle.size:
        raise cut_short()


def _alpha(directory: Any, colour: Colour) -> tuple[int | None, bool]:
    samples, extras = directory.samplesperpixel, directory.extrasamples
    for sample, meaning in enumerate(extras, samples - len(extras)):
        if meaning != EXTRASAMPLE.UNSPECIFIED and sample >= max(1, COLOUR_SAMPLES[colour]):
            return sample, meaning == EXTRASAMPLE.ASSOCALPHA
    # Old writers leave the fourth sample of RGBA unexplained.
    return (3 if colour == "RGB" and samples == 4 and not extras else None), False


def _decode(path: Path, directory: Any, region: Region, dtype: np.dtype) -> Array:
    """The strips or tiles that `region` touches, joined."""
    separate, _, height, width, joint = directory.shaped
    tall = directory.tilelength or min(directory.rowsperstrip, height)
    wide = directory.tilewidth or width
    down, across = math.ceil(height / tall), math.ceil(width / wide)
    rows, columns = region
    indices = [
        (plane * down + row) * across + column
        for plane in range(separate)
        for row in range(rows.start // tall, math.ceil(rows.stop / tall))
        for column in range(columns.start // wide, math.ceil(columns.stop / wide))
    ]
    planes = np.full((separate, 1, *sides(region), joint), directory.nodata, dtype)
    tables = {"jpegtables": directory.jpegtables, "jpegheader": directory.jpegheader}
    with path.open("rb") as file:
        for index in indices:
            if not (directory.dataoffsets[index] and directory.databytecounts[index]):
                continue  # a sparse file leaves out its empty tiles
            file.seek(directory.dataoffsets[index])
            data = file.read(directory.databytecounts[index])
            segment, (plane, _, top, left, _), _ = directory.decode(data, index, **tables)
            covered = slice(top, top + tall), slice(left, left + wide)
            common = (
                slice(max(top, rows.start), min(top + tall, rows.stop)),
                slice(max(left, columns.start), min(left + wide, columns.stop)),
            )
            planes[plane, 0][relative(common, region)] = segment[0][relative(common, covered)]
    return interleaved(planes)


def _in_full_colour(page: Page, directory: Any) -> Page:
    table = directory.colormap.T
    high, low = np.divmod(table, 256)
    if not high.any():
        table = low.astype(np.uint8)
    elif ((low == 0) | (low == high)).all():  # the two ways of stretching 8 bits to 16
        table = high.astype(np.uint8)
    stretch = np.iinfo(table.dtype).max / page.white

    def look_up(pixels: Array) -> Array:
        colours = table[pixels[..., 0]]
        if page.alpha is None:
            return colours
        return np.dstack([colours, np.rint(pixels[..., page.alpha] * stretch).astype(table.dtype)])

    alpha = None if page.alpha is None else 3
    shape = (*page.shape[:2], 3 + bool(alpha))
    return page.mapped(
        look_up,
        shape=shape,
        dtype=table.dtype,
        colour="RGB",
        alpha=alpha,
        maximum=None,
        nodata=None,
    )
