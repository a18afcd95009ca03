"""Clean scenes to simulate noise on: photos as they come, soft or compressed, and drawings."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from potdenoise.arrays import Array
from potdenoise.training.simulation.drawings import drawing, lattice, star_field
from potdenoise.training.simulation.tools import (
    WHITE,
    blurred,
    log_uniform,
    luma,
    resized,
    through_jpeg,
)


def random_scene(
    photos: Sequence[Array],
    side: int,
    channels: int,
    rng: Generator,
    soft: bool = False,
    sharpening: float = 0.0,
) -> Array:
    """Float32 (side, side, channels) from 0 to 255, from `photos` (height, width, 1 or 3) alike.

    `soft` enlarges the photo, as a camera's own pixels are softer than a published picture's.
    `sharpening` is the amount of an unsharp mask, which comes before any compression.
    """
    kind = rng.random()
    if kind < 0.045:
        scene = (drawing if kind < 0.02 else star_field if kind < 0.033 else lattice)(side, rng)
    else:
        scene = _photo(photos[int(rng.integers(len(photos)))], side, rng, soft, sharpening)
        # As most photos have been, with their colour halved.
        if not soft and rng.random() < (0.9 if channels == 3 else 0.4):
            scene = through_jpeg(scene, int(rng.integers(75, 99)), 2)
    if channels == 1 and scene.shape[2] == 3:
        scene = luma(scene)
    return np.ascontiguousarray(np.broadcast_to(scene, (side, side, channels)), np.float32)


def varied_scene(
    photos: Sequence[Array],
    side: int,
    channels: int,
    soft_share: float,
    sharpened_share: float,
    rng: Generator,
) -> Array:
    """A `random_scene` that is at times soft, and otherwise at times sharpened."""
    soft = rng.random() < soft_share
    sharpening = random_sharpening(soft, sharpened_share, rng)
    return random_scene(photos, side, channels, rng, soft, sharpening)


def random_sharpening(soft: bool, share: float, rng: Generator) -> float:
    """An amount for `random_scene`, which that `share` of the crisp scenes get."""
    return rng.uniform(0.2, 1) * (not soft and rng.random() < share)


def _photo(photo: Array, side: int, rng: Generator, soft: bool, sharpening: float) -> Array:
    zoom = log_uniform(rng, 1.1, 3) if soft else rng.choice([1, rng.uniform(0.5, 1)])
    extent = min(round(side / zoom), *photo.shape[:2])
    crops = [_crop(photo, extent, rng) for _ in range(rng.integers(1, 4))]
    # Blank sky teaches little, so of a few tries keep the one with the most detail.
    scene = max(crops, key=detail).astype(np.float32)
    if extent != side:
        scene = resized(scene, side, rng)
    scene = np.rot90(scene[:: rng.choice([1, -1])], int(rng.integers(4)))
    if sharpening:
        scene = scene + sharpening * (scene - blurred(scene, rng.uniform(0.5, 1.2)))
    return scene.clip(0, WHITE)


def _crop(photo: Array, extent: int, rng: Generator) -> Array:
    top, left = (rng.integers(length - extent + 1) for length in photo.shape[:2])
    return photo[top : top + extent, left : left + extent]


def detail(photo: Array) -> float:
    return float(steps_along_rows(photo).mean())


def steps_along_rows(photo: Array) -> Array:
    """The size of each step from a pixel to the next, in some of the rows."""
    return np.abs(np.diff(photo[::8, :, 0].astype(np.float32)))
