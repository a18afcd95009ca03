"""An untrained cascade: Wiener shrinkage of tapered waves, which already denoises."""

import math

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.conditioning import trait_count
from potdenoise.filters.cascade.stage import Cascade, Stage
from potdenoise.training.cascade.symmetry import COPIES, ORIENTATIONS, completed

# Each visit to a scale shifts the windows, so that no grid shows. Halved for a stride of 2.
OFFSETS = [(0, 0), (2, 2), (1, 3), (3, 1), (0, 2), (2, 0), (1, 1), (3, 3)]
CHANNEL_PLACES = (0, 1.2, 1.5, 1.8, 2.1, 2.4, 2.7, 3.0)  # on the scale of frequencies, for pooling


def untrained(
    shapes: list[tuple[int, int, int, int]], channels: int, hidden: int, rng: np.random.Generator
) -> Cascade:
    stages: list[Stage] = []
    for index, (scale, stride, filters, experts) in enumerate(shapes):
        visit = sum(stage.scale == scale for stage in stages)
        top, left = (shift * stride // 4 for shift in OFFSETS[visit % len(OFFSETS)])
        atoms, places = _waves(2 * stride, filters // COPIES, channels)
        centres = places[np.linspace(0, len(places) - 1, experts // COPIES).round().astype(int)]
        log_gain, floor, fidelity = (
            np.zeros((trait_count(channels), width)) for width in (len(centres), len(atoms), 1)
        )
        # Later stages see less noise, so less energy counts as signal.
        log_gain[0], fidelity[0] = math.log(0.3 * 1.3 ** min(index, 8)), 0.02
        share = 4 * channels * stride**2 / (filters * len(shapes))
        read, written = (
            (len(atoms), hidden * wanted, atoms.shape[2])
            for wanted in (index > 0, index < len(shapes) - 1)
        )
        analysis = np.hstack([atoms, np.zeros(read)])
        messages = rng.normal(0, 0.05, written)
        messages[:, :1] -= atoms[:, :1]  # the first hidden plane collects what was removed
        eighth = Stage(
            scale,
            stride,
            (top, left),
            analysis=analysis + rng.normal(0, 0.01, analysis.shape),
            synthesis=np.hstack([atoms, messages]) * share,
            pooling=_rows_of_one(np.exp(-_distances(centres, places) / 2), rng),
            spread=_rows_of_one(np.exp(-_distances(places, centres)), rng) / 2,
            bias=rng.normal(0, 0.5, len(atoms)),
            log_gain=log_gain,
            floor=floor,
            fidelity=fidelity,
        )
        stages.append(completed(eighth))
    return tuple(stages)


def _waves(window: int, count: int, channels: int) -> tuple[Array, Array]:
    """`count` atoms (count, channels, window²), and their places in frequency and colour.

    They fill an eighth of the plane of frequencies, from the lowest up. At a phase of 45 degrees,
    half a turn gives each its partner in quadrature.
    """
    later = min(
        count // (channels + 1) if channels == 3 else count // channels, window**2 // COPIES
    )
    position = np.arange(window) - (window - 1) / 2
    taper = np.sqrt(np.cos(np.pi * position / window))
    atoms, places = [], []
    for channel, number in enumerate([count - (channels - 1) * later] + [later] * (channels - 1)):
        highest = max(window, math.isqrt(number * COPIES) + 1)
        for index in range(number):
            angle = (index * 0.618 + 0.3) % 1 * 2 * np.pi / COPIES
            radius = min(3.1 * math.sqrt(index + 0.5), 0.95 * highest / math.cos(angle))
            down, across = radius * math.sin(angle), radius * math.cos(angle)
            phase = np.pi * ((down * position[:, None] + across * position) / highest + 1 / 4)
            wave = np.outer(taper, taper) * np.cos(phase)
            wave -= wave.mean()
            atoms.append(np.outer(np.eye(channels)[channel], wave / np.linalg.norm(wave)))
            places.append((down, across, CHANNEL_PLACES[channel]))
    return np.array(atoms), np.array(places)


def _distances(places: Array, others: Array) -> Array:
    """Squared, from `places` to `others` in each orientation. Opposite frequencies are one."""
    turned = (others[:, :2] @ ORIENTATIONS.mT).reshape(-1, 2)
    apart = (np.square(places[:, None, :2] * sign - turned).sum(axis=2) for sign in (1, -1))
    return np.minimum(*apart) + np.square(places[:, 2:] - np.tile(others[:, 2], COPIES))


def _rows_of_one(weights: Array, rng: np.random.Generator) -> Array:
    weights = weights + rng.uniform(0, 0.004, weights.shape)
    return weights / weights.sum(axis=1, keepdims=True)
