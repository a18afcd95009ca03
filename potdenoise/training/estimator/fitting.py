"""Fitting the estimator's network to simulated noise. It needs PyTorch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor
from torch.nn import functional

from potdenoise.arrays import Array
from potdenoise.noise.blocks import BLOCK_SIDE, cut_blocks
from potdenoise.noise.evidence import (
    BAND_EDGES,
    ENERGIES,
    LOG_UNIT,
    QUANTILES,
    REFERENCE_BAND,
    gather_evidence,
    interpolation_weights,
)
from potdenoise.noise.network import Kind, judge, layer_sizes, polar_frequencies, spectrum_basis
from potdenoise.noise.values import read_values
from potdenoise.training.estimator.curriculum import as_brought, favouring_texture, random_example
from potdenoise.training.simulation.sources import Example

SIDES = {32: 0.03, 64: 0.07, 128: 0.34, 192: 0.33, 256: 0.2, 384: 0.03}  # and their shares
GREY_COPIES = 0.25  # of colour examples
# The spectrum is compared ring by ring, and the curve between these shares of the pixels.
RING_EDGES = (0.035, 0.07, 0.12, 0.18, 0.26, 0.36, 0.5)
BRIGHTNESS_EDGES = np.array([0, 0.02, *np.linspace(0.08, 0.92, 11), 0.97, 0.99, 0.998, 1])
# Power below this share of the mean makes no difference to a filter.
NEGLIGIBLE = 0.003
# Noise left in costs more than the same error the other way, so the fit aims above the median.
AIMED_QUANTILE = 0.62
BATCH = 64
BATCH_BLOCKS = 128
# Added to what only hints at the answer, so that the network learns no quirk of the simulation.
JITTER = 0.08
WEIGHT_DECAY = 0.08

Exercises = dict[str, Array]  # the network's inputs and the true answers, for images of one size
Batch = dict[str, Tensor]


def make_exercises(photos: Sequence[Array], count: int, seed: int) -> list[Exercises]:
    """From `count` examples on colour `photos`. Each depends only on `seed` and its index."""
    photos = favouring_texture(photos)
    by_side: dict[int, list[Exercises]] = defaultdict(list)
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        side = int(rng.choice(list(SIDES), p=list(SIDES.values())))
        examples = [random_example(photos, side, rng)]
        if examples[0].noisy.shape[2] == 3 and rng.random() < GREY_COPIES:
            examples.append(examples[0].in_grey())
        by_side[side] += filter(None, (_exercise(example, rng) for example in examples))
    return [
        {name: np.array([exercise[name] for exercise in group]) for name in group[0]}
        for group in by_side.values()
        if group
    ]


def _exercise(example: Example, rng: np.random.Generator) -> Exercises | None:
    patches = as_brought(example.noisy, rng)[None].astype(np.float64)
    values = read_values(patches)
    evidence = gather_evidence(cut_blocks(patches, values), values) if values.span else None
    if evidence is None:
        return None
    # Repeating blocks gives every image of a size as many, and changes no weighted mean much.
    repeated = np.arange((len(example.noisy) // BLOCK_SIDE) ** 2) % len(evidence.blocks)
    ordered = np.sort(example.clean[::2, ::2].mean(axis=2), axis=None)
    middles = (BRIGHTNESS_EDGES[1:] + BRIGHTNESS_EDGES[:-1]) / 2
    brightness = ordered[(middles * len(ordered)).astype(int)]
    power, level = np.zeros((3, _cells().shape[1])), np.ones(len(brightness))
    if example.kind != Kind.NONE:
        noise = example.measured()
        channels = len(noise.spectrum)
        power[:channels] = noise.spectrum.reshape(channels, -1) @ _cells() / evidence.unit**2
        knots = np.linspace(noise.darkest, noise.brightest, len(noise.curve))
        level = np.interp(brightness, knots, noise.curve)
    return {
        "blocks": evidence.blocks[repeated].astype(np.float16),
        "membership": evidence.membership[repeated].astype(np.float16),
        "summary": evidence.summary,
        "kind": np.array(example.kind),
        "white": np.array(2 * np.log(example.sigma / evidence.unit or 1)),
        "power": power,
        "level": level,
        "lookup": interpolation_weights(brightness, evidence.knots),
    }


@cache
def _cells() -> Array:
    """(32 * 32, cells) means over rings, of which all but the innermost two have three sectors."""
    radius, angle = polar_frequencies()
    ring = np.digitize(radius, RING_EDGES)
    cell = 3 * ring + (ring > 1) * np.digitize(angle, (np.pi / 6, np.pi / 3))
    members = cell[:, None] == np.unique(cell)
    return members / members.sum(axis=0)


def initial_weights(exercises: Exercises, seed: int) -> dict[str, Array]:
    rng = np.random.default_rng(seed)
    sizes = layer_sizes(exercises["blocks"].shape[-1], exercises["summary"].shape[-1])
    gentle = ("answer", "level", "trust", "conclude")
    return {
        name: rng.standard_normal((inputs + 1, outputs), np.float32)
        * ((0.1 if name.startswith(gentle) else 0.8) / inputs**0.5)
        for name, (inputs, outputs) in sizes.items()
    }


def fit(
    weights: dict[str, Array], groups: Sequence[Exercises], steps: int, rate: float, seed: int
) -> Iterator[dict[str, float]]:
    """Improve `weights` in place, at a falling learning `rate`. Yield each step's losses."""
    rng = np.random.default_rng(seed)
    parameters = {name: torch.from_numpy(array).requires_grad_() for name, array in weights.items()}
    optimiser = SOAP(parameters.values(), weight_decay=WEIGHT_DECAY, precondition_frequency=40)
    sizes = np.array([len(group["kind"]) for group in groups])
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 50, 1 - step / steps)
        batch = _random_batch(groups[rng.choice(len(groups), p=sizes / sizes.sum())], rng)
        parts = losses(parameters, _filtered(batch, rng))
        optimiser.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), 2.0)
        optimiser.step()
        yield {name: part.item() for name, part in parts.items()}


def _random_batch(group: Exercises, rng: np.random.Generator) -> Batch:
    chosen = rng.integers(len(group["kind"]), size=BATCH)
    blocks = chosen[:, None], rng.permutation(group["blocks"].shape[1])[:BATCH_BLOCKS]
    batch = {
        name: torch.from_numpy(
            array[blocks if name in ("blocks", "membership") else chosen]
        ).float()
        for name, array in group.items()
    }
    for hints in (batch["summary"][:, None], batch["blocks"][..., ENERGIES:]):
        hints += torch.from_numpy(JITTER * rng.standard_normal(hints[:, :1].shape, np.float32))
    return batch


def _filtered(batch: Batch, rng: np.random.Generator) -> Batch:
    """As if half of the images had been blurred or sharpened, and their colour scaled.

    It adds the same to the log power of the blocks and of the noise, so it is nearly free.
    """
    edges = np.minimum(BAND_EDGES, 0.62)
    bands = (edges[1:] + edges[:-1]) / 2
    radii = np.append(bands, polar_frequencies()[0] @ _cells()) - bands[REFERENCE_BAND]
    count = len(batch["kind"])
    draws = rng.normal(0, [1.3, 0.4, 0.4, 0.2, 1], (count, 5))
    slope, coarse, colour, balance, colour_slope = draws.T[..., None]
    luma = slope * radii + coarse * (radii / radii.min()).clip(min=0) ** 2
    chroma = luma + colour + colour_slope * radii
    gains = np.stack([luma, chroma + balance, chroma - balance], axis=1)
    gains[batch["blocks"][:, 0, ENERGIES - 1].numpy() == 0, 1:] = 0  # grey
    gains[(batch["kind"] == Kind.WHITE).numpy() | (rng.random(count) < 0.5)] = 0
    change = torch.from_numpy(gains).float()
    shift = change[..., : len(bands)].reshape(count, -1) / LOG_UNIT
    batch["blocks"][..., :ENERGIES] += shift[:, None]
    batch["summary"][:, : ENERGIES * len(QUANTILES)] += shift.tile(len(QUANTILES))
    batch["power"] *= change[..., len(bands) :].exp()
    return batch


def losses(weights: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
    """Cross-entropy of the kind, and absolute errors of log power."""
    verdict = judge(weights, batch["blocks"], batch["membership"], batch["summary"], torch)
    basis, cells, area, share = _loss_tables()
    power, level, kind = batch["power"], batch["level"], batch["kind"].long()
    spectrum = (verdict.spectrum @ basis).clamp(max=20).exp() @ cells
    curve = (batch["lookup"] @ verdict.curve.clamp(max=20).exp()[..., None])[..., 0]
    floor = (NEGLIGIBLE * (power @ area).mean(1) + 1e-9)[:, None, None, None]
    estimate, truth = (
        torch.log(by_cell[..., None] * by_brightness[:, None, None] + floor)
        for by_cell, by_brightness in ((spectrum, curve), (power, level))
    )
    # Errors cost more where there is more noise to get wrong.
    stake = (power * area).sqrt()[..., None] * (share * level.sqrt())[:, None, None]
    stake = stake / (stake.sum((1, 2, 3), keepdim=True) + 1e-9)
    errors = functional.smooth_l1_loss(estimate, truth, reduction="none", beta=0.1)
    errors = errors * 2 * torch.where(estimate < truth, AIMED_QUANTILE, 1 - AIMED_QUANTILE)
    white = functional.smooth_l1_loss(verdict.white, batch["white"], reduction="none", beta=0.03)
    return {
        "kind": 0.3 * functional.cross_entropy(verdict.kind, kind),
        "white": 2.5 * (white * (kind == Kind.WHITE)).mean(),
        "shape": (errors * stake).sum() / len(kind),
    }


@cache
def _loss_tables() -> tuple[Tensor, ...]:
    area = (_cells() > 0).mean(axis=0)
    tables = spectrum_basis(), _cells(), area, np.diff(BRIGHTNESS_EDGES)
    return tuple(torch.from_numpy(table).float() for table in tables)
