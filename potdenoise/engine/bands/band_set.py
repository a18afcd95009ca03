"""The bands that are fitted together, read a few rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from potdenoise.arrays import Array

BLOCK_VALUES = 2**19
BLANK_SIDE = 7
FEWEST_PIXELS = 32


@dataclass(frozen=True)
class BandSet:
    numbers: list[int]  # each band's place in the cube
    bands: list[Array]  # (height, width) views of the cube
    blank: Array  # (height, width) where no band holds data
    complete: Array  # (height, width) where every band does

    def blocks(self, overlap: int = 0) -> Iterator[tuple[slice, Array]]:
        """Runs of rows, as float64 (bands, rows, width), with `overlap` rows of the next run."""
        height, width = self.blank.shape
        step = max(4, BLOCK_VALUES // (len(self.bands) * width))
        for top in range(0, height - overlap, step):
            rows = slice(top, top + step + overlap)
            yield rows, np.array([band[rows] for band in self.bands], np.float64)

    def spectra(self) -> Iterator[Array]:
        """The complete pixels, in blocks of (pixels, bands)."""
        for rows, block in self.blocks():
            yield _where(self.complete[rows], block)

    def details(self) -> Iterator[Array]:
        """Likewise the differences of diagonal neighbours, scaled so that white noise is kept."""
        for rows, block in self.blocks(overlap=1):
            with np.errstate(invalid="ignore"):
                differences = (block[:, 1:, 1:] - block[:, :-1, :-1]) / np.sqrt(2)
            yield _where(_both(self.complete[rows]), differences)


def usable_bands(bands: list[Array]) -> BandSet | None:
    """Leave out bands that are constant or mostly missing. None if too little remains to fit."""
    numbers = [number for number, band in enumerate(bands) if varies(band)]
    if len(numbers) < 2:
        return None
    blank = _blank([bands[number] for number in numbers])
    holds_data = ~blank
    numbers = [
        number
        for number in numbers
        if 2 * np.count_nonzero(np.isfinite(bands[number]) & holds_data) > holds_data.sum()
    ]
    complete = holds_data
    for number in numbers:
        complete = complete & np.isfinite(bands[number])
    numbers = [number for number in numbers if varies(bands[number][complete])]
    if len(numbers) < 2 or _both(complete).sum() < FEWEST_PIXELS:
        return None
    return BandSet(numbers, [bands[number] for number in numbers], blank, complete)


def varies(values: Array) -> bool:
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return values.size > 0 and values.min() < values.max()


def _blank(bands: list[Array]) -> Array:
    """Pixels with no finite band, and areas that one value fills, as around a rotated swath."""
    lowest = np.full(bands[0].shape, np.inf, np.result_type(bands[0].dtype, np.float32))
    highest = -lowest
    for band in bands:
        np.fmin(lowest, band, out=lowest)
        np.fmax(highest, band, out=highest)
    flat = ndimage.minimum_filter(lowest, BLANK_SIDE) == ndimage.maximum_filter(highest, BLANK_SIDE)
    # A slanted edge has corners that no square reaches, so the area grows through equal pixels.
    filled = ndimage.binary_dilation(flat, iterations=2 * BLANK_SIDE, mask=lowest == highest)
    return filled | (lowest > highest)


def _both(complete: Array) -> Array:
    return complete[1:, 1:] & complete[:-1, :-1]


def _where(wanted: Array, block: Array) -> Array:
    pixels = block.reshape(len(block), -1)
    return (pixels if wanted.all() else pixels[:, wanted.ravel()]).T
