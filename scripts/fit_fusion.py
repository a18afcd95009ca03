"""Print the constants of `potdenoise/engine/frames/fusion.py`, fitted on simulated sequences."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage, optimize, special

from potdenoise import denoise
from potdenoise.arrays import Array
from potdenoise.engine.frames import fusion
from potdenoise.files.finding import find_images
from potdenoise.files.reading import read_pictures
from potdenoise.noise.colour import opponent_matrix
from potdenoise.training.simulation.scenes import random_scene
from potdenoise.training.simulation.sequences import random_sequence
from potdenoise.training.simulation.tools import log_uniform

SIDE, FRAMES, PIXELS = 112, 8, 1500
UNRELATED_WEIGHT = 12  # doing harm there is worse than gaining a little less elsewhere


def sequence(
    photos: Sequence[Array], channels: int, related: bool, rng: np.random.Generator
) -> Array:
    if not related:
        return np.array([random_scene(photos, SIDE, channels, rng) for _ in range(FRAMES)])
    # The same draws move and cover each colour alike.
    seed = rng.integers(2**32)
    colours = ([photo[..., at : at + 1] for photo in photos] for at in range(channels))
    return np.stack(
        [random_sequence(c, SIDE, FRAMES, np.random.default_rng(seed)) for c in colours], -1
    )


def examples(photos: Sequence[Array], rng: np.random.Generator) -> Iterator[Array]:
    """For some pixels of each plane: the measures, its kind, and both errors, weighted."""
    channels, related = rng.choice([1, 1, 3]), rng.random() < 0.75
    clean = sequence(photos, channels, related, rng)
    noisy = clean + log_uniform(rng, 6, 40) * rng.standard_normal(clean.shape)
    if rng.random() < 0.2:
        noisy = clean + ndimage.gaussian_filter(noisy - clean, 0.6, axes=(1, 2))
    calls, measures = [], fusion.measures

    def recording(*given: Array) -> Array:
        calls.append((*(each.copy() for each in given[:3]), found := measures(*given)))
        return found

    with patch.object(fusion, "measures", recording):
        denoise(noisy, axes="TYXS", threads=1, keep_flux=False)
    if len(calls) != FRAMES * channels:
        return
    noises = np.tensordot(opponent_matrix(channels), noisy - clean, (1, 3)).swapaxes(0, 1)
    rows = []
    for at, (noise, call) in enumerate(zip(noises.reshape(-1, SIDE, SIDE), calls, strict=True)):
        planes, alone, together, found = call
        if not at:
            unit = np.ptp(np.tensordot(opponent_matrix(channels)[0], noisy[0], (0, 2))) / np.ptp(
                planes
            )
        truth = planes - noise / unit
        kind = np.eye(3)[int(channels > 1) + int(at % channels > 0), :, None, None] + 0 * truth
        row = np.vstack([found, kind, [alone - truth, together - truth]])
        rows.append(row.reshape(len(row), -1)[:, rng.integers(SIDE**2, size=PIXELS // channels)])
    table = np.hstack(rows)
    error = min(np.square(table[-2:]).mean(axis=1))
    if 0 < error < 1:  # or its channels were not taken for a colour
        table[-2:] *= np.sqrt((1 if related else UNRELATED_WEIGHT) / error)
        yield table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of clean 8-bit photos")
    parser.add_argument("--sequences", type=int, default=240)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    pages = (read_pictures(path)[0] for path in find_images([options.photos], recursive=True)[::4])
    photos = [page for page in pages if page.ndim == 3]
    table = np.hstack([each for _ in range(options.sequences) for each in examples(photos, rng)])
    inputs, (alone, together) = table[:-2], table[-2:]

    def loss(weights: Array) -> tuple[float, Array]:
        share = special.expit(weights @ inputs)
        error = alone + share * (together - alone)
        slope = 2 * error * (together - alone) * share * (1 - share)
        return float(np.mean(error**2)), inputs @ slope / len(slope)

    fitted = optimize.minimize(loss, np.zeros(len(inputs)), jac=True).x.round(2).tolist()
    print(f"WEIGHTS = {tuple(fitted[:-3])}\nCONSTANTS = {tuple(fitted[-3:])}")


if __name__ == "__main__":
    main()
