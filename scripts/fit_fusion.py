"""Fit the network of `potdenoise/engine/frames/fusion.py`. The defaults made models/fusion.npz."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from scipy import ndimage

from potdenoise import denoise
from potdenoise.archive import Archive
from potdenoise.arrays import Array
from potdenoise.engine.frames import fusion
from potdenoise.files.finding import find_images
from potdenoise.files.reading import read_pictures
from potdenoise.noise.colour import opponent_matrix
from potdenoise.training.simulation.scenes import random_scene
from potdenoise.training.simulation.sequences import random_sequence
from potdenoise.training.simulation.tools import log_uniform

SIDE, PIXELS, HIDDEN = 96, 1200, 24
HARM_WEIGHT = 4  # doing worse than plane by plane counts for more than gaining a little less
Generator = np.random.Generator


def sequence(photos: Sequence[Array], count: int, channels: int, rng: Generator) -> Array:
    def scene(side: int) -> Array:
        return random_scene(photos, side, channels, rng, rng.random() < 0.5)

    kind = rng.random()
    if kind < 0.15:
        return np.array([scene(SIDE) for _ in range(count)])
    if kind < 0.25:
        return np.array([scene(SIDE), scene(SIDE)])[
            (np.arange(count) >= rng.integers(1, count)) * 1
        ]
    if kind < 0.45:
        speed = log_uniform(rng, 1, 35) * rng.random(2)
        large, corners = scene(4 * SIDE), (np.arange(count)[:, None] * speed).astype(int)
        return np.array([large[y : y + SIDE, x : x + SIDE] for y, x in corners])
    seed = rng.integers(2**32)  # the same draws move and cover each colour alike
    colours = ([photo[..., at : at + 1] for photo in photos] for at in range(channels))
    planes = [random_sequence(each, SIDE, count, np.random.default_rng(seed)) for each in colours]
    return np.stack(planes, -1)


def examples(photos: Sequence[Array], rng: Generator) -> Iterator[Array]:
    """For some pixels of each plane: the measures, its kind, and both errors, weighted."""
    count, channels = int(rng.choice([2, 3, 5, 8, 8, 8, 8])), int(rng.choice([1, 1, 1, 3]))
    clean = sequence(photos, count, channels, rng)
    noise = log_uniform(rng, 6, 40) * rng.standard_normal(clean.shape)
    if rng.random() < 0.2:
        noise = ndimage.gaussian_filter(noise, rng.uniform(0.4, 1), axes=(1, 2))
    if rng.random() < 0.2:  # spots that show in one frame
        spots = (rng.random((count, SIDE, SIDE, 1)) < 2e-4) * noise.std() * rng.uniform(4, 7)
        width = rng.uniform(0.7, 2)
        clean = clean + ndimage.gaussian_filter(spots, width, axes=(1, 2)) * 2 * np.pi * width**2
    calls, measures = [], fusion.measures

    def recording(*given: Array) -> Array:
        calls.append((*(each.copy() for each in given[:3]), found := measures(*given)))
        return found

    with patch.object(fusion, "measures", recording):
        denoise(clean + noise, axes="TYXS", threads=1, keep_flux=False)
    if len(calls) != count * channels:
        return
    mixing, rows = opponent_matrix(channels), []
    unit = np.ptp((clean + noise)[0] @ mixing[0]) / np.ptp(calls[0][0])
    noises = np.moveaxis(noise @ mixing.T / unit, 3, 1).reshape(-1, SIDE, SIDE)
    for at, (own, (planes, alone, together, found)) in enumerate(zip(noises, calls, strict=True)):
        y, x = rng.integers(SIDE, size=(2, PIXELS // channels))
        kind = np.eye(3)[[(channels > 1) + (at % channels > 0)] * len(y)].T
        errors = [(each - planes + own)[y, x] for each in (alone, together)]
        rows.append(np.vstack([found[:, y // 2, x // 2], kind, errors]))
    table = np.hstack(rows)
    alone, together = np.square(table[-2:]).mean(axis=1)
    if 0 < alone < 1:  # or its channels were not taken for a colour
        table[-2:] *= np.sqrt((HARM_WEIGHT if alone < together else 1) / min(alone, together))
        yield table.astype(np.float32)


def fit(weights: dict[str, Array], table: Array, steps: int) -> None:
    rows = torch.from_numpy(table.T.copy())
    first, kinds, second = (torch.from_numpy(each).requires_grad_() for each in weights.values())
    optimiser = torch.optim.Adam([first, kinds, second])
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
        batch = rows[torch.randint(len(rows), (8192,))]
        found, kind, alone, together = batch.split([first.shape[1], 3, 1, 1], 1)
        share = (1 + ((found @ first.T + kind @ kinds).relu() @ second.T).tanh()) / 2
        optimiser.zero_grad()
        (alone + share * (together - alone)).square().mean().backward()
        torch.nn.utils.clip_grad_norm_([first, kinds, second], 0.3)
        optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of clean 8-bit photos")
    parser.add_argument("output", type=Path)
    parser.add_argument("--sequences", type=int, default=700)
    parser.add_argument("--steps", type=int, default=5000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    torch.manual_seed(0)
    pages = (read_pictures(path)[0] for path in find_images([options.photos], recursive=True)[::2])
    photos = [page for page in pages if page.ndim == 3]
    shapes = {"first": (HIDDEN, 13), "kinds": (3, HIDDEN), "second": (1, HIDDEN)}
    weights = {name: 0.1 * rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    with patch.object(fusion, "_weights", lambda: weights):
        tables = [each for _ in range(options.sequences) for each in examples(photos, rng)]
    fit(weights, np.hstack(tables), options.steps)
    settings = {"photos": len(photos), "sequences": options.sequences, "steps": options.steps}
    Archive("fusion", weights, settings).save(options.output)


if __name__ == "__main__":
    main()
