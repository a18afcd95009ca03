"""A small network that weighs an image's blocks and says what noise they hold.

Each round gives every block weights, pools the blocks over the image, by brightness and by place,
and tells each block what the pools found. It is a robust mean that has learned what an outlier is.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.evidence import ENERGIES, KNOT_QUANTILES, LOG_UNIT, interpolation_weights
from potdenoise.noise.model import SPECTRUM_SIDE

ARCHIVE_KIND = "noise estimator"
ROUNDS = 2
POOLS = 3
BLOCK_WIDTH, POOLED_WIDTH, KNOT_WIDTH, CELL_WIDTH, IMAGE_WIDTH = 48, 24, 16, 24, 112
RADII = (0, 0.05, 0.1, 0.16, 0.24, 0.33, 0.44, 0.7)  # cycles a pixel
DIRECTED_RADII = (0.05, 0.25, 0.5)
SPECTRUM_TERMS = len(RADII) + 2 * len(DIRECTED_RADII)


class Kind(IntEnum):
    NONE = 0
    WHITE = 1  # one deviation for all frequencies, channels and brightnesses, before any clipping
    ADDED = 2  # any other noise that is there at black too, where clipping cuts it off
    SENSOR = 3  # counted photons, or a camera's processed output


@dataclass(frozen=True)
class Answer:
    """Powers are logarithms, relative to `Evidence.unit` squared, given that there is noise."""

    kind: Any  # (images, kinds) logits
    white: Any  # (images,) the variance before clipping, if the noise is white
    spectrum: Any  # (images, 3, terms) weights on `spectrum_basis`
    curve: Any  # (images, knots)
    place: Any  # (images, cells)
    noisy: Any  # (images, cells) the logit of the chance that a cell holds noise


def run_network(
    weights: Mapping[str, Any],
    blocks: Any,
    membership: Any,
    cells: Any,
    summary: Any,
    nearby: Any,
    library: Any = np,
) -> Answer:
    """For the fields of `Evidence` with an axis of images in front. `library`: NumPy or PyTorch.

    `cells` is (images, blocks, cells), 1 where a block lies, and `nearby` from `nearby_cells`.
    """

    def layer(name: str, *inputs: Any) -> Any:
        joined = inputs[0] if len(inputs) == 1 else library.concatenate(inputs, -1)
        return joined @ weights[name][1:] + weights[name][0]

    def rectified(values: Any) -> Any:
        return values.clip(min=0) if library is np else values.relu()

    def pooled(shares: Any, *features: Any) -> tuple[Any, Any]:
        """The means of `features` under `shares`, and how much each pool rests on."""
        mass = shares.sum(1)[..., None]
        sums = library.concatenate([shares.swapaxes(1, 2) @ each for each in features], -1)
        return sums / mass, library.log(mass / mass.mean(1)[:, None]) / 2

    image = rectified(layer("summary", summary))
    hidden = rectified(layer("block", blocks) + layer("prior", image)[:, None])
    images, energies = len(blocks), blocks[..., :ENERGIES]
    evened = energies
    for turn in range(ROUNDS):
        hidden = hidden + rectified(layer(f"refine{turn}", hidden))
        trust = library.exp(8 * library.tanh(layer(f"trust{turn}", hidden) / 8))
        own, local, told = trust[..., :1], trust[..., 1:2], hidden[..., :POOLED_WIDTH]
        whole, _ = pooled(trust[..., 2:], evened, told)
        # A knot or a cell with no trusted block of its own leans on all the others.
        by_knot, support = pooled((membership + 1e-3) * own, evened, told)
        knots = rectified(layer(f"knot{turn}", by_knot, support))
        surprise = energies - membership @ by_knot[..., :ENERGIES]
        by_cell, support = pooled((cells + 1e-4) * local, surprise, told)
        around, _ = pooled((cells @ nearby + 1e-4) * local, surprise, told)
        parts = layer(f"cell{turn}", by_cell, around, support)
        parts = rectified(parts + layer(f"overview{turn}", image)[:, None])
        found = whole.reshape(images, -1), knots.reshape(images, -1), parts.mean(1)
        image = image + layer(f"conclude{turn}", rectified(layer(f"gather{turn}", image, *found)))
        widely = layer(f"widen{turn}", parts, nearby @ parts)
        parts = parts + rectified(widely + layer(f"review{turn}", image)[:, None])
        # How far a cell's own blocks count, against none at all, is the network's to say.
        place = layer(f"place{turn}", parts, by_cell[..., :ENERGIES], around[..., :ENERGIES])
        factor = place[..., 0] / (1 + library.exp(-place[..., 1].clip(-20, 20)))
        if turn < ROUNDS - 1:
            evened = energies - cells @ factor[..., None] / LOG_UNIT
            news = membership @ layer(f"local{turn}", by_knot) + cells @ layer(f"near{turn}", parts)
            news = news + layer(f"tell{turn}", image)[:, None]
            hidden = rectified(layer(f"listen{turn}", hidden) + news)

    # Straight paths from the pooled energies keep the result as precise as a mean of them.
    answer = layer("answer", image, whole[..., :ENERGIES].reshape(images, -1))
    kinds, terms = len(Kind), 3 * SPECTRUM_TERMS
    inner = layer("level", by_knot, knots)[..., 0]
    curve = library.concatenate([inner[:, :1], inner, inner[:, -1:]], -1)
    return Answer(
        answer[:, :kinds],
        answer[:, kinds],
        answer[:, kinds + 1 : kinds + 1 + terms].reshape(images, 3, -1),
        curve + answer[:, kinds + 1 + terms :],
        factor,
        place[..., 2] - answer[:, Kind.NONE, None],
    )


def nearby_cells(rows: int, columns: int) -> Array:
    """(cells, cells): each row holds the shares of a cell and of those around it."""
    down, across = (
        (2 - abs(np.subtract.outer(range(n), range(n)))).clip(0) for n in (rows, columns)
    )
    shares = np.kron(down, across).astype(np.float32)
    return shares / shares.sum(axis=1, keepdims=True)


def layer_sizes(block_features: int, summary_features: int) -> dict[str, tuple[int, int]]:
    """Each layer's inputs and outputs. Its weights have one more row, the first, for the bias."""
    pooled, knots = ENERGIES + POOLED_WIDTH, len(KNOT_QUANTILES)
    sizes = {
        "summary": (summary_features, IMAGE_WIDTH),
        "block": (block_features, BLOCK_WIDTH),
        "prior": (IMAGE_WIDTH, BLOCK_WIDTH),
        "answer": (IMAGE_WIDTH + POOLS * ENERGIES, len(Kind) + 1 + 3 * SPECTRUM_TERMS + knots + 2),
        "level": (pooled + KNOT_WIDTH, 1),
    }
    for turn in range(ROUNDS):
        found = POOLS * pooled + knots * KNOT_WIDTH + CELL_WIDTH
        sizes[f"refine{turn}"] = BLOCK_WIDTH, BLOCK_WIDTH
        sizes[f"trust{turn}"] = BLOCK_WIDTH, 2 + POOLS
        sizes[f"knot{turn}"] = pooled + 1, KNOT_WIDTH
        sizes[f"cell{turn}"] = 2 * pooled + 1, CELL_WIDTH
        sizes[f"overview{turn}"] = sizes[f"review{turn}"] = IMAGE_WIDTH, CELL_WIDTH
        sizes[f"gather{turn}"] = IMAGE_WIDTH + found, IMAGE_WIDTH
        sizes[f"conclude{turn}"] = IMAGE_WIDTH, IMAGE_WIDTH
        sizes[f"widen{turn}"] = 2 * CELL_WIDTH, CELL_WIDTH
        sizes[f"place{turn}"] = CELL_WIDTH + 2 * ENERGIES, 3
        if turn < ROUNDS - 1:
            sizes[f"tell{turn}"] = IMAGE_WIDTH, BLOCK_WIDTH
            sizes[f"local{turn}"] = pooled, BLOCK_WIDTH
            sizes[f"near{turn}"] = CELL_WIDTH, BLOCK_WIDTH
            sizes[f"listen{turn}"] = BLOCK_WIDTH, BLOCK_WIDTH
    return sizes


@cache
def spectrum_basis() -> Array:
    """(terms, 32 * 32) shapes of log power: rings, and rings that favour some directions."""
    radius, angle = polar_frequencies()
    rings, directed = (
        interpolation_weights(radius, np.array(radii)).T for radii in (RADII, DIRECTED_RADII)
    )
    directed = directed * (radius > 0)
    return np.vstack([rings, directed * np.cos(2 * angle) / 2, directed * np.cos(4 * angle) / 4])


def polar_frequencies() -> tuple[Array, Array]:
    """The radius and the angle from the horizontal, 0 to pi / 2, of a flattened spectrum."""
    down, across = np.abs(np.meshgrid(*[np.fft.fftfreq(SPECTRUM_SIDE)] * 2, indexing="ij"))
    return np.hypot(down, across).ravel(), np.arctan2(down, across).ravel()
