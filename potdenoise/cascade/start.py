"""An untrained cascade: Wiener shrinkage of tapered cosines, which already denoises."""

import math

import numpy as np

from potdenoise.arrays import Array
from potdenoise.cascade.conditioning import trait_count
from potdenoise.cascade.stage import Cascade, Stage

# Each visit to a scale shifts the windows, so that no grid shows. Halved for a stride of 2.
OFFSETS = [(0, 0), (2, 2), (1, 3), (3, 1), (0, 2), (2, 0), (1, 1), (3, 3)]


def untrained(
    shapes: list[tuple[int, int, int, int]], channels: int, hidden: int, rng: np.random.Generator
) -> Cascade:
    stages: list[Stage] = []
    for index, (scale, stride, filters, experts) in enumerate(shapes):
        visit = sum(stage.scale == scale for stage in stages)
        top, left = (shift * stride // 4 for shift in OFFSETS[visit % len(OFFSETS)])
        atoms, places = _cosines(2 * stride, filters, channels)
        centres = places[np.linspace(0, filters - 1, experts).round().astype(int)]
        distance = np.square(centres[:, None] - places).sum(axis=2)
        log_gain, floor, fidelity = (
            np.zeros((trait_count(channels), width)) for width in (experts, filters, 1)
        )
        # Later stages see less noise, so less energy counts as signal.
        log_gain[0], fidelity[0] = math.log(0.3 * 1.3 ** min(index, 8)), 0.02
        share = 4 * channels * stride**2 / (filters * len(shapes))
        read, written = (
            (filters, hidden * wanted, atoms.shape[2])
            for wanted in (index > 0, index < len(shapes) - 1)
        )
        analysis = np.hstack([atoms, np.zeros(read)])
        stage = Stage(
            scale,
            stride,
            (top, left),
            analysis=analysis + rng.normal(0, 0.01, analysis.shape),
            synthesis=np.hstack([atoms, rng.normal(0, 0.05, written)]) * share,
            pooling=_rows_of_one(np.exp(-distance) + rng.uniform(0, 0.004, distance.shape)),
            spread=_rows_of_one(np.exp(-2 * distance.T) + 1e-9) / 2,
            log_gain=log_gain,
            floor=floor,
            fidelity=fidelity,
        )
        stages.append(stage)
    return tuple(stages)


def _cosines(window: int, count: int, channels: int) -> tuple[Array, Array]:
    """`count` atoms (count, channels, window²), and their places in frequency and colour."""
    chroma = min(count // 4, window**2 - 1) if channels == 3 else 0
    position = np.arange(window) + 0.5
    atoms, places = [], []
    for channel, number in enumerate([count - 2 * chroma, chroma, chroma][:channels]):
        side = max(window, math.isqrt(number) + 1)
        waves = np.cos(np.pi * np.outer(np.arange(side), position) / side)
        waves *= np.sqrt(np.sin(np.pi * position / window))
        waves /= np.linalg.norm(waves, axis=1, keepdims=True)
        lowest = sorted(np.ndindex(side, side), key=lambda pair: math.hypot(*pair))
        for down, across in lowest[1 : number + 1]:
            atoms.append(np.outer(np.eye(channels)[channel], np.outer(waves[down], waves[across])))
            places.append((down, across, (0, 1.2, 1.5)[channel]))
    return np.array(atoms), np.array(places)


def _rows_of_one(weights: Array) -> Array:
    return weights / weights.sum(axis=1, keepdims=True)
