"""One step of contrastive divergence (equation 5), under a recipe's constraints."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from potdenoise.arrays import Array
from potdenoise.filters.pot.experts import Experts
from potdenoise.training.pot.recipes import PotRecipe
from potdenoise.training.pot.sampling import SAMPLERS, draw_precisions
from potdenoise.training.pot.sphering import Sphering

# How fast each parameter moves, in learning rates. J's change is relative, as is a logarithm's.
PACE = {"filters": 1.0, "alpha": 0.3, "pooling": 1.0}
# Smaller weights would sink to denormal numbers, and could not grow back.
SMALLEST_WEIGHT = 1e-7


def divergence_gradients(
    experts: Experts, points: Array, recipe: PotRecipe, rng: Generator
) -> dict[str, Array]:
    """The energy's gradients on the data, less those on its reconstructions."""
    sample = SAMPLERS[recipe.sampler](experts)
    responses = points @ experts.filters
    rates = experts.rates(responses)
    gradients = experts.gradients(points, responses, rates, recipe.learned)
    for _ in range(recipe.gibbs_steps):
        points = sample(draw_precisions(experts.alpha, rates, rng), rng)
        responses = points @ experts.filters
        rates = experts.rates(responses)
    for name, gradient in experts.gradients(points, responses, rates, recipe.learned).items():
        gradients[name] -= gradient
    return gradients


def descent_directions(
    experts: Experts, gradients: dict[str, Array], recipe: PotRecipe, sphering: Sphering
) -> dict[str, Array]:
    """The gradients along the constraints, each scaled to a relative change of its `PACE`.

    Reconstructions have tails so heavy that one of them can outweigh a thousand batches. A fixed
    length keeps it from doing so, and lets one learning rate serve every size of model.
    """
    filters, gradient = experts.filters, gradients["filters"]
    if recipe.unit_norm:
        gradient = gradient - filters * np.einsum("ij,ij->j", filters, gradient)
    elif recipe.orthonormal:
        gradient = filters @ _keeping_right_angles(filters.T @ gradient, filters, sphering)
    else:
        gradient = filters @ filters.T @ gradient  # the natural gradient
    directions = {**gradients, "filters": gradient}
    if "pooling" in gradients:
        # Rows are divided by their sums after each step, which takes this much of a change back.
        totals = gradients["pooling"].sum(axis=1, keepdims=True)
        directions["pooling"] = gradients["pooling"] - experts.pooling * totals
    for name, direction in directions.items():
        length = np.linalg.norm(filters) if name == "filters" else direction.size**0.5
        direction *= -PACE[name] * float(length) / (float(np.linalg.norm(direction)) or 1.0)
    if recipe.weight_decay:
        directions["filters"] -= recipe.weight_decay * filters
    return directions


def moved(
    experts: Experts, changes: dict[str, Array], recipe: PotRecipe, sphering: Sphering
) -> Experts:
    """`experts` after changes to J, log α and log W, put back on the constraints."""
    filters = constrained(experts.filters + changes["filters"], recipe, sphering)
    experts = replace(experts, filters=filters)
    if "alpha" in changes:
        experts = replace(experts, alpha=experts.alpha * np.exp(changes["alpha"]))
    if "pooling" in changes:
        pooling = np.maximum(experts.pooling * np.exp(changes["pooling"]), SMALLEST_WEIGHT)
        experts = replace(experts, pooling=pooling / pooling.sum(axis=1, keepdims=True))
    return experts


def constrained(filters: Array, recipe: PotRecipe, sphering: Sphering) -> Array:
    """The nearest filters of unit norm, or at right angles in pixel space, if the recipe asks."""
    if recipe.unit_norm:
        return filters / np.sqrt(np.einsum("ij,ij->j", filters, filters))
    if recipe.orthonormal:
        deviations = sphering.deviations[:, None]
        lengths = np.linalg.norm(filters / deviations, axis=0)
        left, _, right = np.linalg.svd(filters / deviations / lengths)
        return (left @ right * lengths * deviations).astype(filters.dtype)
    return filters


def _keeping_right_angles(mixing: Array, filters: Array, sphering: Sphering) -> Array:
    """The K nearest to `mixing` for which J + εJK stays at right angles in pixel space.

    With squared lengths g there, that is gᵢKᵢⱼ + gⱼKⱼᵢ = 0 for every i ≠ j.
    """
    squares = np.square(filters / sphering.deviations[:, None]).sum(axis=0)[:, None]
    excess = (squares * mixing + (squares * mixing).T) / (squares**2 + squares.T**2)
    np.fill_diagonal(excess, 0)
    return (mixing - squares * excess).astype(mixing.dtype)
