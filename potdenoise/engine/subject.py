"""Finding what a mostly blank picture shows, where a sample on a grid would miss it."""

import math
from collections.abc import Iterable

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Page
from potdenoise.image.tiles import scaled_region, split, whole
from potdenoise.noise.sampling import PATCH_SIDE, WHOLE_PIXELS

FEWEST_PATCHES = 8  # that a sample must show something in
# Pixels. Every job of a cluster surveys the picture, so a larger one would be read too often.
LARGEST_SEARCHED = 2**28
SEARCHED_AT_ONCE = 2**10  # patches


def misses_subject(page: Page, sample: Array) -> bool:
    """`sample` is (frames, height, width, samples)."""
    if not WHOLE_PIXELS < page.area <= LARGEST_SEARCHED or min(page.shape[:2]) < PATCH_SIDE:
        return False
    # A row of each patch is enough to tell, and costs next to nothing.
    lines = (_live(page, frame[PATCH_SIDE // 2 :: PATCH_SIDE]) for frame in sample)
    return all(np.count_nonzero(_by_patch(each, 1)) < FEWEST_PATCHES for each in lines)


def subject_patches(page: Page, frames: Iterable[Sliceable]) -> list[list[Region]]:
    """Rows of the patches that show the most. There are none if all is blank."""
    shown = np.zeros([-(-side // PATCH_SIDE) for side in page.shape[:2]])
    for pixels in frames:
        for tile in split(whole(shown.shape), SEARCHED_AT_ONCE):
            block = pixels[page.checked(scaled_region(tile, PATCH_SIDE))]
            shown[tile] += _by_patch(_live(page, np.asarray(block)), PATCH_SIDE)
    if not shown.any():
        return []
    corners = np.argwhere(shown > shown.max() / 4) * PATCH_SIDE
    # One that would overhang moves back, by an even step, which keeps a mosaic's pattern.
    corners = np.minimum(corners, np.subtract(page.shape[:2], PATCH_SIDE) // 2 * 2)
    down = math.isqrt(count := min(len(corners), WHOLE_PIXELS // PATCH_SIDE**2))
    chosen = np.linspace(0, len(corners) - 1, count // down * down).astype(int).reshape(down, -1)
    return [
        [(slice(y, y + PATCH_SIDE), slice(x, x + PATCH_SIDE)) for y, x in row]
        for row in corners[chosen].tolist()
    ]


def _live(page: Page, pixels: Array) -> Array:
    """Where a pixel is visible and differs from the one before it."""
    live = np.zeros(pixels.shape[:2], bool)
    for band in page.bands:
        live[:, 1:] |= pixels[:, 1:, band] != pixels[:, :-1, band]
    live[:, ::PATCH_SIDE] = False  # where a sample's patches meet
    hidden = hidden_pixels(pixels, page, page.layers[0])
    return live if hidden is None else live & ~hidden


def _by_patch(live: Array, height: int) -> Array:
    rows = np.add.reduceat(live, range(0, len(live), height), dtype=np.uint16)
    return np.add.reduceat(rows, range(0, live.shape[1], PATCH_SIDE), axis=1)
