"""Palette pictures of two colours, such as scans and plans, which have no noise to remove."""

from dataclasses import replace

import numpy as np

from potdenoise.image.image import Page


def with_colours_counted(page: Page, to_grey: bool) -> Page:
    """Goes by the pixels, since writers pad a palette.

    With `to_grey`, black and white become 0 and 1, in whichever order the palette has them.
    """
    pixels = page.load()
    colours = pixels.reshape(-1, page.shape[2])
    others = colours[(colours != colours[0]).any(axis=1)]
    if (others != others[:1]).any():
        return page
    used = {tuple(colour) for colour in (colours[0], *others[:1])}
    if not to_grey or not used <= {(0, 0, 0), (255, 255, 255), (0,), (255,)}:
        return replace(page, categorical=True)
    return page.mapped(
        lambda shown: np.minimum(shown[..., :1], 1),
        shape=(*page.shape[:2], 1),
        colour="grey",
        maximum=1,
    )
