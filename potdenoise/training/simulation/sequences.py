"""Clean frames of films, bursts and slices, as alignment to whole pixels leaves them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from potdenoise.arrays import Array
from potdenoise.training.simulation.drawings import lights
from potdenoise.training.simulation.scenes import random_scene, random_sharpening
from potdenoise.training.simulation.tools import log_uniform, smooth_field


def random_sequence(photos: Sequence[Array], side: int, count: int, rng: Generator) -> Array:
    """Float32 (count, side, side), from 0 to about 255."""
    soft = rng.random() < 0.45

    def picture() -> Array:
        sharpening = random_sharpening(soft, 0.6, rng)
        return random_scene(photos, side, 1, rng, soft, sharpening)[..., 0]

    def field(most_cells: int) -> Array:
        return smooth_field(side, int(rng.integers(3, most_cells)), rng)

    frames, kind = _moving(picture(), count, rng), rng.random()
    time = np.linspace(-1, 1, count, dtype=np.float32)[:, None, None]
    if kind < 0.35:  # something passes in front
        cover = (_moving(field(14), count, rng, 3) * 15 - rng.uniform(3, 15)).clip(0, 1)
        frames += cover * (_moving(picture(), count, rng, 3) - frames)
    elif kind < 0.65:  # slices of a solid, each of whose parts is in focus at its own depth
        frames *= rng.uniform(0, 0.3)
        for _ in range(rng.integers(2, 4)):
            depth = (time - field(20) - rng.normal(0, 0.7)) / log_uniform(rng, 0.3, 2.5)
            sharp = _moving(picture(), count, rng) if rng.random() < 0.5 else picture()
            frames += rng.uniform(0.3, 0.7) * sharp / (1 + depth**4)
    elif kind < 0.69:
        cut = int(rng.integers(1, count))
        frames[cut:] = _moving(picture(), count - cut, rng)
    elif kind < 0.7:
        frames = np.array([picture() for _ in range(count)])
    if rng.random() < 0.25:
        frames = frames * rng.random() ** 2 + _spots(side, count, rng)
    if rng.random() < 0.04:
        lit = slice(None) if rng.random() < 0.5 else rng.integers(count)
        frames[lit] += lights(side, rng)[..., 0]
    if rng.random() < 0.3:  # flicker and bleaching
        frames *= np.exp(rng.normal(0, 0.03, time.shape) + rng.normal(0, 0.08) * time)
    return frames


def _moving(picture: Array, count: int, rng: Generator, haste: float = 1) -> Array:
    side = len(picture)
    if rng.random() < 0.25 / haste:
        return np.array([picture] * count)
    speed, cells = haste * log_uniform(rng, 0.03, 1.6), int(rng.integers(2, 10))
    swirl = np.dstack([smooth_field(side, cells, rng) for _ in range(2)])
    flow = speed * (rng.normal(0, 0.7, 2) + rng.uniform(0, 0.6) * swirl).astype(np.float32)
    shake = log_uniform(rng, 0.03, 0.5) * (rng.random() < 0.3)
    followed = rng.random() < 0.5 / haste
    grid, frames = np.indices((side, side), np.float32).T, []
    for time in np.arange(count, dtype=np.float32) - count // 2:
        shift = flow * time + rng.normal(0, shake, 2).astype(np.float32)
        if followed:
            shift -= np.rint(shift + np.float32(rng.normal(0, 0.25)) * swirl)
        places = np.ascontiguousarray(grid + shift)
        frames.append(cv2.remap(picture, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT))
    return np.array(frames)


def _spots(side: int, count: int, rng: Generator) -> Array:
    """Beads in depth, or sources that blink for a frame or a few."""
    points = np.zeros((count, side, side), np.float32)
    number = 1 + int(points.size * log_uniform(rng, 3e-5, 2e-3))
    points.flat[rng.integers(points.size, size=number)] = rng.pareto(2, number) + 0.4
    width, depth = log_uniform(rng, 0.7, 3), log_uniform(rng, 0.15, 2.5)
    lasting = np.exp(-0.5 * (np.subtract.outer(range(count), range(count)) / depth) ** 2)
    spots = ndimage.gaussian_filter(points, width, axes=(1, 2), truncate=3)
    height = 2 * np.pi * width**2 * log_uniform(rng, 30, 250)
    return np.tensordot((height * lasting).astype(np.float32), spots, 1)
