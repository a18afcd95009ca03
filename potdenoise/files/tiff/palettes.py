"""A TIFF's colour table, which is either a palette or only a way to show intensities."""

from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC

from potdenoise.arrays import Array
from potdenoise.image.image import Page

ROUGHEST_LOOKUP_STEP = 2**16 // 8
MARKED_SHARE = 1 / 32  # of a display table's colours at each end, which may flag clipping


def has_palette(directory: Any) -> bool:
    if directory.photometric != PHOTOMETRIC.PALETTE or directory.colormap is None:
        return False
    first = directory.parent.pages.first
    return not ((first.is_imagej or first.is_ome) and _is_display_table(directory.colormap.T))


def in_full_colour(page: Page, directory: Any) -> Page:
    """The index that means no data, if one does, becomes transparent."""
    table = directory.colormap.T
    high, low = np.divmod(table, 256)
    if not high.any():
        table = low.astype(np.uint8)
    elif ((low == 0) | (low == high)).all():  # the two ways of stretching 8 bits to 16
        table = high.astype(np.uint8)
    opaque = np.iinfo(table.dtype).max
    alpha = None if page.alpha is None and page.nodata is None else 3

    def look_up(pixels: Array) -> Array:
        colours = table[pixels[..., 0]]
        if alpha is None:
            return colours
        shown = 1 if page.alpha is None else pixels[..., page.alpha] / page.white
        shown = shown * (pixels[..., 0] != page.nodata)
        return np.dstack([colours, np.rint(shown * opaque).astype(table.dtype)])

    used = table[: 1 + np.flatnonzero(table.any(axis=1)).max(initial=0)]  # writers pad with black
    return page.mapped(
        look_up,
        shape=(*page.shape[:2], 3 + bool(alpha)),
        dtype=table.dtype,
        colour="RGB",
        alpha=alpha,
        maximum=None,
        nodata=None,
        categorical=len(np.unique(used, axis=0)) <= 2,
    )


def _is_display_table(table: Array) -> bool:
    """Such a table is smooth but for its ends, or shows many values in each of its colours."""
    steps = np.abs(np.diff(table.astype(int), axis=0)).max(axis=1)
    changes = np.flatnonzero(steps)
    marked = int(len(changes) * MARKED_SHARE + 0.5)
    inner = steps[changes][marked : len(changes) - marked]
    smooth = inner.max(initial=0) <= ROUGHEST_LOOKUP_STEP
    return bool(smooth or (len(changes) > 2 and np.median(np.diff(changes)) > 1))
