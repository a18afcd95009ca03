"""Simulated examples as the network's inputs, each with the answers that it should give."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from potdenoise.arrays import Array
from potdenoise.noise.blocks import BLOCK_SIDE, block_cells, cut_blocks
from potdenoise.noise.evidence import Evidence, gather_evidence
from potdenoise.noise.network import Kind, polar_frequencies
from potdenoise.noise.values import without_markers
from potdenoise.training.estimator.examples import favouring_texture, random_example, random_gain
from potdenoise.training.simulation.measurement import periodogram
from potdenoise.training.simulation.sources import Example
from potdenoise.training.simulation.tools import WHITE, channel_mean, opponent_planes, random_choice

SIDES = {32: 0.02, 64: 0.05, 128: 0.22, 192: 0.28, 256: 0.26, 384: 0.12, 512: 0.05}  # and shares
GREY_COPIES = 0.25  # of colour examples
UNEVEN_SHARE = 0.14  # of the noisy examples
# The spectrum is compared ring by ring, and the curve between these shares of the pixels.
BIN_EDGES = (0.035, 0.07, 0.12, 0.18, 0.26, 0.36, 0.5)
BRIGHTNESS_EDGES = np.array([0, 0.02, *np.linspace(0.08, 0.92, 11), 0.97, 0.99, 0.998, 1])

Labelled = dict[str, Array]  # the inputs and answers of one example, or of a group of one size


def labelled_groups(photos: Sequence[Array], count: int, seed: int) -> list[Labelled]:
    """From `count` examples on colour `photos`. Each depends only on `seed` and its index."""
    photos = favouring_texture(photos)
    by_side: dict[int, list[Labelled]] = defaultdict(list)
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        side = random_choice(SIDES, rng)
        examples = [random_example(photos, side, rng)]
        if examples[0].noisy.shape[2] == 3 and rng.random() < GREY_COPIES:
            examples.append(examples[0].in_grey())
        by_side[side] += filter(None, (_labelled(example, rng) for example in examples))
    return [
        {name: np.array([example[name] for example in group]) for name in group[0]}
        for group in by_side.values()
        if group
    ]


def _labelled(example: Example, rng: Generator) -> Labelled | None:
    side, clean = len(example.noisy), example.expected()
    gain, noisy = np.ones((side, side, 1), np.float32), example.noisy
    if example.kind != Kind.NONE and side >= 128 and rng.random() < UNEVEN_SHARE:
        gain = random_gain(side, rng).astype(np.float32)[..., None]
        noisy = clean + gain * (noisy - clean)
        noisy = np.rint(noisy) if (example.noisy % 1 == 0).all() else noisy
        example = replace(example, kind=max(example.kind, Kind.ADDED))
    # Brightness, squared error and gain, moved and framed together with the picture.
    truth = np.dstack([channel_mean(clean), channel_mean(np.square(noisy - clean)), gain])
    shift = rng.integers(16, size=2) * (rng.random() < 0.25)  # cropped off JPEG's grid
    noisy, truth = (np.roll(each, shift, (0, 1)) for each in (noisy, truth))
    if rng.random() < 0.1:
        left, top = rng.integers(side // 2, size=2)
        noisy[:top] = noisy[:, :left] = rng.choice([0, 0, WHITE, int(rng.integers(256))])
        truth[:top] = truth[:, :left] = np.nan
    sample, values = without_markers(noisy[None].astype(np.float64))
    if not values.span or not (
        found := gather_evidence(*cut_blocks(sample, values), sample, values)
    ):
        return None
    # Repeating blocks gives every image of a size as many, and changes no weighted mean much.
    repeated = np.arange((side // BLOCK_SIDE) ** 2) % len(found.blocks)
    return {
        "blocks": found.blocks[repeated].astype(np.float16),
        "membership": found.membership[repeated].astype(np.float16),
        "cells": found.cells[repeated].astype(np.int16),
        "summary": found.summary,
        "kind": np.array(example.kind),
        "white": np.array(2 * np.log(example.sigma / found.unit or 1)),
        **_spectrum_and_curve(clean, (example.noisy - clean) * np.sqrt(np.mean(gain**2)), found),
        **_by_cell(truth, found, example.kind),
    }


def _spectrum_and_curve(clean: Array, residual: Array, evidence: Evidence) -> Labelled:
    """Measured by rank of brightness, so that a lamp does not drown the room."""
    channels, brightness = clean.shape[2], channel_mean(clean)
    ordered = np.sort(brightness[::2, ::2], axis=None)
    middles = (BRIGHTNESS_EDGES[1:] + BRIGHTNESS_EDGES[:-1]) / 2
    knots = ordered[(middles * len(ordered)).astype(int)]
    power, level = np.zeros((3, frequency_bins().shape[1])), np.ones(len(knots))
    if residual.any():
        bounds = (knots[1:] + knots[:-1]) / 2
        nearest, own = np.searchsorted(bounds, brightness), np.searchsorted(bounds, knots)
        totals = np.bincount(nearest.ravel(), channel_mean(np.square(residual)).ravel(), len(knots))
        means = totals / np.bincount(nearest.ravel(), None, len(knots)).clip(1)
        typical = np.median(means[own]) + 1e-3 * means[own].mean() + 1e-12
        level = (means / typical).clip(min=0.01)
        planes = opponent_planes(residual)
        spectrum = periodogram(planes / np.sqrt(level, dtype=np.float32)[nearest])
        power[:channels] = spectrum.reshape(channels, -1) @ frequency_bins() / evidence.unit**2
        level = level[own]
    return {"power": power, "level": level, "lookup": evidence.knot_weights(knots)}


def _by_cell(truth: Array, evidence: Evidence, kind: Kind) -> Labelled:
    """Each cell's mean log variance over its blocks, and the knots that this rests on."""
    count = len(truth) // BLOCK_SIDE
    blocks = truth.reshape(count, BLOCK_SIDE, count, BLOCK_SIDE, 3).swapaxes(1, 2)
    cells = block_cells(count, count).ravel()
    brightness = blocks[..., 2::4, 2::4, 0].reshape(count**2, -1)
    _, variance, gain = blocks.mean(axis=(2, 3)).reshape(-1, 3).T
    shown = ~np.isnan(variance)
    noisy = shown & (gain > 0) & (kind != Kind.NONE)
    members = np.eye(cells.max() + 1)[cells].T
    shares = members * noisy / (members @ noisy).clip(1)[:, None]
    logs = np.log(np.nan_to_num(variance) / evidence.unit**2 + 0.02)
    return {
        "cell_power": shares @ logs,
        "cell_lookup": shares @ evidence.knot_weights(np.nan_to_num(brightness)).mean(axis=1),
        "cell_noisy": members @ noisy / (members @ shown).clip(1),
        "cell_shown": members @ shown / members.sum(axis=1),
    }


@cache
def frequency_bins() -> Array:
    """(32 * 32, bins) means over rings, of which all but the innermost two have three sectors."""
    radius, angle = polar_frequencies()
    ring = np.digitize(radius, BIN_EDGES)
    bins = 3 * ring + (ring > 1) * np.digitize(angle, (np.pi / 6, np.pi / 3))
    members = bins[:, None] == np.unique(bins)
    return members / members.sum(axis=0)
