"""Fitting the estimator's network to simulated noise. It needs PyTorch."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor
from torch.nn import functional

from potdenoise.arrays import Array
from potdenoise.noise.evidence import BAND_EDGES, ENERGIES, LOG_UNIT, QUANTILES, REFERENCE_BAND
from potdenoise.noise.network import (
    Answer,
    Kind,
    layer_sizes,
    nearby_cells,
    polar_frequencies,
    run_network,
    spectrum_basis,
)
from potdenoise.noise.spectra import RING_EDGES
from potdenoise.training.estimator.labels import BRIGHTNESS_EDGES, Labelled, frequency_bins

# Power below this share of the typical makes no difference to a filter.
NEGLIGIBLE = 0.003
# Noise left in costs more than the same error the other way, so the fit aims above the median.
AIMED_QUANTILE = 0.62
BATCH_BLOCKS = 9000  # in all of a batch's images
MOST_IMAGES = 64
# Added to what only hints at the answer, so that the network learns no quirk of the simulation.
JITTER = 0.08
WEIGHT_DECAY = 0.06

Batch = dict[str, Tensor]


def initial_weights(group: Labelled, seed: int) -> dict[str, Array]:
    rng = np.random.default_rng(seed)
    sizes = layer_sizes(group["blocks"].shape[-1], group["summary"].shape[-1])
    gentle = ("answer", "level", "trust", "conclude", "place")
    return {
        name: rng.standard_normal((inputs + 1, outputs), np.float32)
        * ((0.1 if name.startswith(gentle) else 0.8) / inputs**0.5)
        for name, (inputs, outputs) in sizes.items()
    }


def fit(
    weights: dict[str, Array], groups: Sequence[Labelled], steps: int, rate: float, seed: int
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


def _random_batch(group: Labelled, rng: np.random.Generator) -> Batch:
    size = min(MOST_IMAGES, max(16, BATCH_BLOCKS // group["blocks"].shape[1]))
    chosen = rng.integers(len(group["kind"]), size=size)
    batch = {name: torch.from_numpy(array[chosen]).float() for name, array in group.items()}
    for hints in (batch["summary"][:, None], batch["blocks"][..., ENERGIES:]):
        hints += torch.from_numpy(JITTER * rng.standard_normal(hints[:, :1].shape, np.float32))
    return batch


def _filtered(batch: Batch, rng: np.random.Generator) -> Batch:
    """As if half of the images had been blurred or sharpened, and their colour scaled.

    It adds the same to the log power of the blocks and of the noise, so it is nearly free.
    """
    edges = np.minimum(BAND_EDGES, 0.62)
    bands = (edges[1:] + edges[:-1]) / 2
    rings = np.convolve(np.minimum(RING_EDGES, 0.62), [0.5, 0.5], "valid")
    radii = np.hstack([bands, rings, polar_frequencies()[0] @ frequency_bins()])
    radii -= bands[REFERENCE_BAND]
    count = len(batch["kind"])
    draws = rng.normal(0, [1.3, 0.4, 0.4, 0.2, 1], (count, 5))
    slope, coarse, colour, balance, colour_slope = draws.T[..., None]
    luma = slope * radii + coarse * (radii / radii.min()).clip(min=0) ** 2
    chroma = luma + colour + colour_slope * radii
    gains = np.stack([luma, chroma + balance, chroma - balance], axis=1)
    grey = batch["blocks"][:, 0, ENERGIES - 1].numpy() == 0
    gains[grey, 1:] = 0
    gains[(batch["kind"] == Kind.WHITE).numpy() | (rng.random(count) < 0.5)] = 0
    by_band, by_ring, by_bin = (
        torch.from_numpy(gains).float().tensor_split([len(bands), len(bands) + len(rings)], 2)
    )
    shift = by_band.reshape(count, -1) / LOG_UNIT
    colours = torch.where(torch.from_numpy(grey)[:, None], by_ring[:, 0], by_ring[:, 1:].mean(1))
    wide = torch.cat([by_ring[:, 0].tile(3), colours], 1) / LOG_UNIT
    batch["blocks"][..., :ENERGIES] += shift[:, None]
    shifts = torch.cat([shift.tile(len(QUANTILES)), wide], 1)
    batch["summary"][:, : shifts.shape[1]] += shifts
    area = _loss_tables()[2]
    before, batch["power"] = batch["power"], batch["power"] * by_bin.exp()
    after, before = ((power @ area).sum(1) + 1e-9 for power in (batch["power"], before))
    batch["cell_power"] += (after / before).log()[:, None]
    return batch


def answer_batch(weights: dict[str, Tensor], batch: Batch) -> Answer:
    count = batch["cell_power"].shape[1]
    cells = functional.one_hot(batch["cells"].long(), count).float()
    nearby = torch.from_numpy(nearby_cells(*[math.isqrt(count)] * 2))
    inputs = batch["blocks"], batch["membership"], cells, batch["summary"], nearby
    return run_network(weights, *inputs, torch)


def losses(weights: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
    """Cross-entropies of the kind and of each cell's having noise, and errors of log power."""
    answer = answer_batch(weights, batch)
    basis, bins, area, share = _loss_tables()
    power, level, kind = batch["power"], batch["level"], batch["kind"].long()
    spectrum = (answer.spectrum @ basis).clamp(max=20).exp() @ bins
    curve = (batch["lookup"] @ answer.curve[..., None])[..., 0].clamp(max=20).exp()
    floor = (NEGLIGIBLE * (power @ area).mean(1) + 1e-9)[:, None, None, None]
    estimate, truth = (
        torch.log(by_bin[..., None] * by_brightness[:, None, None] + floor)
        for by_bin, by_brightness in ((spectrum, curve), (power, level))
    )
    # Errors cost more where there is more noise to get wrong.
    stake = (power * area).sqrt()[..., None] * (share * level.clamp(max=16).sqrt())[:, None, None]
    stake = stake / (stake.sum((1, 2, 3), keepdim=True) + 1e-9)

    channels = power.any(2).float()
    total = ((spectrum @ area * channels).sum(1) + 1e-9) / channels.sum(1).clamp(min=1)
    local = (batch["cell_lookup"] @ answer.curve[..., None])[..., 0] + total.log()[:, None]
    # The map answers for what the spectrum and the curve leave, and does not pull on them.
    place = _aimed(answer.place + local.detach(), batch["cell_power"])
    shown = batch["cell_shown"] / (batch["cell_shown"].sum(1, keepdim=True) + 1e-9)
    noisy = functional.binary_cross_entropy_with_logits(
        answer.noisy, batch["cell_noisy"], shown, reduction="sum"
    )
    white = functional.smooth_l1_loss(answer.white, batch["white"], reduction="none", beta=0.03)
    return {
        "kind": 0.25 * functional.cross_entropy(answer.kind, kind),
        "white": 2.5 * (white * (kind == Kind.WHITE)).mean(),
        "shape": (_aimed(estimate, truth) * stake).sum() / len(kind),
        "place": 0.7 * (place * shown * batch["cell_noisy"]).sum() / len(kind),
        "noisy": 0.2 * noisy / len(kind),
    }


def _aimed(estimate: Tensor, truth: Tensor) -> Tensor:
    errors = functional.smooth_l1_loss(estimate, truth, reduction="none", beta=0.1)
    return errors * 2 * torch.where(estimate < truth, AIMED_QUANTILE, 1 - AIMED_QUANTILE)


@cache
def _loss_tables() -> tuple[Tensor, ...]:
    area = (frequency_bins() > 0).mean(axis=0)
    tables = spectrum_basis(), frequency_bins(), area, np.diff(BRIGHTNESS_EDGES)
    return tuple(torch.from_numpy(table).float() for table in tables)
