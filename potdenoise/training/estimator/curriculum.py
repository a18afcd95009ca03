"""What the estimator is fitted on: files of every sort that users bring, with or without noise."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from potdenoise.arrays import Array
from potdenoise.training.simulation import sources
from potdenoise.training.simulation.scenes import random_scene
from potdenoise.training.simulation.sources import Example, Generator, Source
from potdenoise.training.simulation.tools import LUMA, WHITE

# Each source's share of the examples, how often it is in colour, and how often its scene is soft.
SOURCES: dict[Source, tuple[float, float, float]] = {
    sources.untouched: (0.28, 0.65, 0.08),
    sources.white: (0.17, 0.4, 0.12),
    sources.compressed_white: (0.035, 0.6, 0.2),
    sources.correlated: (0.055, 0.55, 0.5),
    sources.camera: (0.25, 1.0, 0.8),
    sources.edited: (0.06, 1.0, 0.5),
    sources.detector: (0.15, 0.12, 0.7),
}


def random_example(photos: Sequence[Array], side: int, rng: Generator) -> Example:
    """From colour `photos` (height, width, 3). `side` is a multiple of 32."""
    source = list(SOURCES)[rng.choice(len(SOURCES), p=[share for share, _, _ in SOURCES.values()])]
    _, colour, soft = SOURCES[source]
    channels = 3 if rng.random() < colour else 1
    return source(_scene(photos, side, channels, rng.random() < soft, rng), rng)


def favouring_texture(photos: Sequence[Array]) -> list[Array]:
    """`photos`, with more copies of the fifth that have the least of flat ground."""

    def calmest_detail(photo: Array) -> float:
        detail = np.abs(np.diff(photo[::8, :, 1].astype(np.float32)))
        return float(np.quantile(ndimage.uniform_filter1d(detail, 32), 0.15))

    return [*photos, *2 * sorted(photos, key=calmest_detail)[len(photos) * 4 // 5 :]]


def as_brought(noisy: Array, rng: Generator) -> Array:
    """At times cropped off JPEG's grid, turned, or set in a plain frame."""
    noisy = np.roll(noisy, rng.integers(16, size=2) * (rng.random() < 0.35), (0, 1))
    if rng.random() < 0.12:
        left, top = rng.integers(len(noisy) // 2, size=2)
        noisy[:top] = noisy[:, :left] = rng.choice([0, 0, WHITE, int(rng.integers(256))])
    return noisy


def _scene(photos: Sequence[Array], side: int, channels: int, soft: bool, rng: Generator) -> Array:
    photo = [photos[int(rng.integers(len(photos)))]]
    if side >= 128 and rng.random() < 0.5:  # four places, as a large image's samples would be
        parts = [random_scene(photo, side // 2, channels, rng, soft) for _ in range(4)]
        scene = np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])
    else:
        scene = random_scene(photo, side, channels, rng, soft)
    if rng.random() < (0.06 if soft else 0.2):  # texture all over, the hardest to tell from noise
        other = random_scene(photos, side, channels, rng, soft)
        scene = scene + rng.uniform(0.4, 1) * (other - ndimage.uniform_filter(other, (9, 9, 1)))
    if rng.random() < (0.25 if soft else 0.4):
        scene = scene + rng.uniform(0.2, 1.2) * (scene - ndimage.uniform_filter(scene, (3, 3, 1)))
    if channels == 3 and rng.random() < 0.4:
        grey = scene @ LUMA[:, None]
        scene = grey + rng.uniform(0.3, 2) * (scene - grey)
    if rng.random() < 0.3:
        scene = (scene - rng.uniform(0, 30)) * rng.uniform(0.7, 1.4)
    return scene.clip(0, WHITE)
