"""Training batches: crops of simulated noisy images, in the units that the pipeline uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from potdenoise.arrays import Array
from potdenoise.cascade.conditioning import Conditions, conditions
from potdenoise.cascade.stage import Cascade, channel_count
from potdenoise.noise.colour import opponent_matrix
from potdenoise.noise.model import NoiseModel, frequency_radii
from potdenoise.noise.simulation import random_example

# Noise is simulated and measured on a scene this many crops wide, where the photos allow it.
CROPS_ACROSS = 3
# An estimate of real noise is never exact. These are its errors in log power: in shape, at most,
# and the mean and deviation of that in strength, which JPEG and cameras more often hide than show.
SHAPE_ERROR, STRENGTH_ERROR = 0.6, (-0.08, 0.35)


@dataclass(frozen=True)
class Batch:
    clean: Tensor  # (batch, channels, side, side)
    noisy: Tensor
    level: Tensor  # (batch, 1, side, side)
    given: Conditions


Crop = tuple[Array, Array, Array, Conditions]


def random_crops(
    photos: Sequence[Array],
    cascade: Cascade,
    side: int,
    count: int,
    rng: np.random.Generator,
    white_share: float | None = None,
) -> list[Crop]:
    """`count` crops, shuffled so that those of one scene seldom meet in a batch."""
    channels = channel_count(cascade)
    across = min(CROPS_ACROSS, *(min(photo.shape[:2]) // side for photo in photos))
    crops: list[Crop] = []
    while len(crops) < count:
        example = random_example(photos, side * across, channels, rng, white_share)
        noise = example.noise
        if noise.sigma < 0.1:
            continue
        mixing = (opponent_matrix(channels) / noise.sigma).astype(np.float32)
        clean, noisy = (np.tensordot(mixing, x, (1, 2)) for x in (example.clean, example.noisy))
        level = noise.level(noisy[0], unit=noise.sigma / np.sqrt(channels))[None]
        given = conditions(_as_estimated(noise, rng), cascade)
        for row, column in np.ndindex(across, across):
            part = np.s_[:, row * side : (row + 1) * side, column * side : (column + 1) * side]
            # Centred, the values lose less to bfloat16.
            centre = clean[part].mean(axis=(1, 2), keepdims=True)
            crops.append((clean[part] - centre, noisy[part] - centre, level[part], given))
    return [crops[index] for index in rng.permutation(len(crops))[:count]]


def stacked(crops: Sequence[Crop], device: torch.device) -> Batch:
    *images, given = zip(*crops, strict=True)
    clean, noisy, level = (_tensor(arrays, device) for arrays in images)
    return Batch(clean, noisy, level, stacked_conditions(given, device))


def stacked_conditions(given: Sequence[Conditions], device: torch.device) -> Conditions:
    return Conditions(
        _tensor([each.traits for each in given], device),
        _tensor([each.bound for each in given], device),
        {
            grid: _tensor([each.covariance[grid] for each in given], device)
            for grid in given[0].covariance
        },
    )


def _tensor(arrays: Sequence[Array], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).to(device)


def _as_estimated(noise: NoiseModel, rng: np.random.Generator) -> Array:
    spectrum = noise.spectrum / noise.sigma**2
    if np.ptp(spectrum) == 0:
        return spectrum
    radius = np.sqrt(frequency_radii())
    errors = rng.normal(0, SHAPE_ERROR * rng.random(), (len(spectrum), 3))
    errors += rng.normal(*STRENGTH_ERROR)
    return spectrum * np.exp([np.interp(radius, [0, 0.4, 0.8], error) for error in errors])
