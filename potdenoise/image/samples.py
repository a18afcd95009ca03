"""Changes to what a page's samples mean: their range, premultiplied alpha, and colour spaces."""

from collections.abc import Callable, Iterator

import numpy as np

from potdenoise.arrays import Array
from potdenoise.image.image import Image, Page
from potdenoise.image.pixels import as_stored

SAMPLES_AT_ONCE = 2**20


def widened(page: Page) -> Page:
    """A short range stretched over the whole type, so that white stays white."""
    if page.maximum is None:
        return page
    factor = np.iinfo(page.dtype).max / page.maximum
    return page.mapped(lambda pixels: by_rows(lambda rows: rows * factor, pixels), maximum=None)


def straightened(page: Page) -> Page:
    """Colours that no longer have alpha multiplied into them."""
    if not page.premultiplied:
        return page
    return page.mapped(lambda pixels: straighten(pixels, page), premultiplied=False)


def straighten(pixels: Array, page: Page) -> Array:
    def divide(rows: Array) -> Array:
        weights = opacity(rows, page)
        return rows / np.where(weights > 0, weights, 1)

    return by_rows(divide, pixels) if page.premultiplied else pixels


def premultiply(stored: Array, before: Array, after: Array, page: Page) -> Array:
    """Only the change is multiplied by alpha, so that dividing and rounding lose nothing."""

    def changed(stored: Array, before: Array, after: Array) -> Array:
        change = np.zeros(after.shape)
        np.subtract(after, before, out=change, where=after != before, dtype=float)
        return stored + change * opacity(stored, page)

    return by_rows(changed, stored, before, after)


def opacity(pixels: Array, page: Page) -> Array:
    """What premultiplication did to each sample: alpha from 0 to 1, and 1 for alpha itself."""
    weights = np.repeat(pixels[..., page.alpha, None] / page.white, page.shape[2], axis=-1)
    weights[..., page.alpha] = 1
    return weights


def viewable(pixels: Array, page: Page) -> list[Array]:
    """A page's pixels as (height, width) grey and (height, width, 3) RGB pictures."""
    if page.colour == "CMYK":
        paper = page.white
        return [by_rows(lambda ink: (paper - ink[..., :3]) * (1 - ink[..., 3:4] / paper), pixels)]
    if page.colour == "Lab":
        from skimage.color import lab2rgb

        steps = page.white + 1
        scale = [100 / page.white, 256 / steps, 256 / steps]
        return [
            by_rows(lambda lab: lab2rgb(lab[..., :3] * scale - [0, 128, 128]) * page.white, pixels)
        ]
    layers = (pixels[..., layer] for layer in page.layers)
    return [layer if layer.shape[2] == 3 else layer[..., 0] for layer in layers]


def pictures_of(image: Image) -> Iterator[Array]:
    """The `viewable` pictures of all its pages, which are read as they are reached."""
    for page in map(straightened, image.main_pages):
        yield from viewable(page.load(), page)


def by_rows(compute: Callable[..., Array], *arrays: Array) -> Array:
    """`compute` rounded to the first array's type, without a floating-point copy of the whole."""
    first = arrays[0]
    step = max(1, SAMPLES_AT_ONCE // first[0].size)
    parts = (
        as_stored(compute(*(array[top : top + step] for array in arrays)), first.dtype)
        for top in range(0, len(first), step)
    )
    return np.concatenate(list(parts))
