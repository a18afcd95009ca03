"""Light on a Bayer sensor, in electrons."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from potdenoise.arrays import Array
from potdenoise.training.simulation.drawings import lights
from potdenoise.training.simulation.scenes import varied_scene
from potdenoise.training.simulation.tools import WHITE, log_uniform

SOFT_SHARE, LIT_SHARE = 0.4, 0.05


def exposure(photos: Sequence[Array], side: int, read: float, rng: Generator) -> Array:
    """(side, side, 4) the mean count at each site of an RGGB or BGGR mosaic, for a read noise."""
    quarters = [varied_scene(photos, side, 3, SOFT_SHARE, 0.6, rng) for _ in range(4)]
    scene = np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])]) / np.float32(WHITE)
    # A sensor's filters overlap, so that its colours are paler than a finished photo's.
    overlap = rng.uniform(0, 0.3) * rng.uniform(0.3, 1, (3, 3)) * (rng.random() < 0.7) + np.eye(3)
    balance = [log_uniform(rng, 1, 2.8), 1, log_uniform(rng, 1, 2.8)]
    filters = (overlap / (overlap.sum(axis=1) * balance)[:, None]).astype(np.float32)
    linear = scene ** np.float32(rng.uniform(1.9, 2.5) if rng.random() < 0.9 else 1)
    colours = (0, 1, 1, 2) if rng.random() < 0.7 else (2, 1, 1, 0)
    sites = np.ndindex(2, 2)
    light = np.dstack(
        [linear[y::2, x::2] @ filters[c] for (y, x), c in zip(sites, colours, strict=True)]
    )
    if rng.random() < LIT_SHARE:
        light += lights(side, rng)[..., colours] / np.float32(WHITE)
    return np.float32(log_uniform(rng, 8 * read, 4000)) * light + log_uniform(rng, 0.01, 5)
