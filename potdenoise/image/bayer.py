"""Naming a Bayer pattern, as `Page.mosaic` wants it."""

import numpy as np
from numpy.typing import ArrayLike

PATTERNS = {"RGGB": (0, 1, 1, 2), "GRBG": (1, 0, 2, 1), "GBRG": (1, 2, 0, 1), "BGGR": (2, 1, 1, 0)}


def bayer_name(colours: ArrayLike) -> str:
    """From sites numbered 0 for red, 1 for green and 2 for blue. Other patterns have no name."""
    sites = tuple(np.ravel(colours))
    return next((name for name, pattern in PATTERNS.items() if pattern == sites), "")


def shifted(name: str, down: int, across: int) -> str:
    """The pattern that starts so many sites further on."""
    sites = np.reshape(PATTERNS[name], (2, 2))
    return bayer_name(np.roll(sites, (down, across), (0, 1)))
