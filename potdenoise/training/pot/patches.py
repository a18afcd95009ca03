"""Square grey patches, drawn evenly from every window of a stream of images."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

# Flat patches and those with a missing pixel are dropped afterwards, so draw some to spare.
OVERSAMPLING = 2


def sample_patches(images: Iterable[Array], window: int, count: int, rng: Generator) -> Array:
    """Up to `count` different windows as float32 rows, each less its mean, in units of contrast.

    `images` are (height, width) or (height, width, 3), none smaller than the window. Only one is
    held at a time. Contrast is the robust range of brightness among the images of one dtype, so
    that 8-bit, 16-bit and float files can be mixed.
    """
    capacity = OVERSAMPLING * count
    patches = np.empty((capacity, window * window))
    dtypes = np.empty(capacity, "U4")
    seen = 0
    for image in images:
        places = math.prod(side - window + 1 for side in image.shape[:2])
        slots = _reservoir_slots(seen, places, capacity, rng)
        seen += places
        if len(slots):
            grey = image.mean(axis=2, dtype=np.float64) if image.ndim == 3 else image
            chosen = rng.choice(places, len(slots), replace=False)
            _cut(np.require(grey, np.float64, ["C", "A", "W"]), window, chosen, slots, patches)
            dtypes[slots] = image.dtype.str[1:]
    usable = np.flatnonzero(_varies(patches[:seen]))
    chosen = rng.permutation(usable)[:count]
    patches, dtypes = patches[chosen], dtypes[chosen]
    for dtype in np.unique(dtypes):
        members = dtypes == dtype
        patches[members] /= _contrast(patches[members])
    patches -= patches.mean(axis=1, keepdims=True)
    return patches.astype(np.float32)


def _reservoir_slots(seen: int, arriving: int, capacity: int, rng: Generator) -> Array:
    """The slots that arriving windows take, so that every window so far is as likely to be held."""
    held, size = min(seen, capacity), min(seen + arriving, capacity)
    taken = min(max(rng.binomial(size, arriving / (seen + arriving)), size - held), arriving)
    replaced = rng.choice(held, taken - (size - held), replace=False)
    return np.concatenate([np.arange(held, size), replaced])


def _contrast(patches: Array) -> float:
    low, high = np.quantile(patches, [0.005, 0.995])
    return float(high - low or np.ptp(patches))


def _varies(patches: Array) -> Array:
    return np.isfinite(patches).all(axis=1) & (patches != patches[:, :1]).any(axis=1)


@kernel
def _cut(grey: Array, window: int, places: Array, slots: Array, patches: Array) -> None:
    for index, place in enumerate(places):
        top, left = divmod(place, grey.shape[1] - window + 1)
        for down in range(window):
            for across in range(window):
                patches[slots[index], down * window + across] = grey[top + down, left + across]
