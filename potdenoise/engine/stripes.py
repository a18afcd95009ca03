"""Each row's and each column's own offset, which a sensor's readout or a scan adds."""

from dataclasses import replace

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.engine.storing import ACROSS, DOWN
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Page
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.pixels import as_stored
from potdenoise.image.tiles import whole

STRIPS, STRIP_WIDTH = 16, 128  # as much of each line as its offset is read from
SLOWEST = 6  # lines, in a Gaussian's deviation: what changes more slowly belongs to the scene


def destriped(page: Page) -> Page:
    def open_page() -> LazyPixels:
        pixels = page.open()
        by_row, by_column = (_offsets(_lines(page, pixels, axis), page) for axis in (0, 1))

        def read(region: Region) -> Array:
            block = np.asarray(pixels[region])
            offsets = by_row[region[0], None] + by_column[region[1]]
            if page.dtype.kind != "f":  # or rounding would undo offsets of less than a level
                down, across = np.ogrid[region]
                offsets = np.floor(offsets + ((down * DOWN + across * ACROSS) % 1)[..., None])
            result = as_stored(block - offsets, page.dtype)
            if (hidden := hidden_pixels(block, page, slice(None))) is not None:
                result[hidden] = block[hidden]
            return result

        return LazyPixels(page.shape, page.dtype, read)

    return replace(page, open=open_page) if page.has_shades else page


def _lines(page: Page, pixels: Sliceable, axis: int) -> Array:
    """Float (lines, some of their pixels, samples), NaN where hidden."""
    length, every = page.shape[1 - axis], whole(page.shape)[axis]
    starts = range(0, length, max(STRIP_WIDTH, length // STRIPS // 2 * 2))
    strips = (slice(start, min(start + STRIP_WIDTH, length)) for start in starts)
    lines = np.hstack(
        [pixels[strip, every].swapaxes(0, 1) if axis else pixels[every, strip] for strip in strips]
    )
    hidden = hidden_pixels(lines, page, slice(None))
    lines = lines.astype(np.result_type(lines.dtype, np.float32))
    return lines if hidden is None else np.where(hidden[..., None], np.nan, lines)


def _offsets(lines: Array, page: Page) -> Array:
    """(lines, samples). A mosaic's odd and even lines have different colours, and go apart."""
    offsets, step = np.zeros((len(lines), lines.shape[2])), 2 if page.mosaic else 1
    for first in range(step):
        for band in page.bands if len(lines) > 2 * SLOWEST else ():
            offsets[first::step, band] = _own_offsets(lines[first::step, :, band])
    return offsets


def _own_offsets(lines: Array) -> Array:
    from scipy import ndimage  # slow to import, and few images need it

    steps = np.ma.masked_invalid(np.diff(lines, axis=0))
    middle = np.ma.median(steps, axis=1, keepdims=True)
    reach = 2 * np.ma.abs(steps - middle).mean()
    # A mean of what lies near the median is as robust, and is not held to whole numbers.
    near = np.ma.clip(steps - middle, -reach, reach)
    rises = np.ma.filled(middle[:, 0] + near.mean(axis=1), 0)
    doubt = float(np.ma.filled(near.var() / near.count(axis=1).mean(), 0))
    # An edge that crosses the whole picture, such as a horizon, is no stripe.
    rises[np.abs(rises) > 6 * np.median(np.abs(rises))] = 0
    profile = np.append(0, np.cumsum(rises))
    ends = np.pad(profile, 4 * SLOWEST, "reflect", reflect_type="odd")
    slow = ndimage.gaussian_filter1d(ends, SLOWEST)[4 * SLOWEST : -4 * SLOWEST]
    # A scene's lines change smoothly and stripes do not. What noise alone would give is left.
    rough = (np.median(np.abs(np.diff(rises))) / 0.6745) ** 2 / 3
    return (profile - slow) * (max(0, 1 - 1.5 * doubt / rough) if rough else 0)
