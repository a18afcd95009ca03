"""Gibbs sampling, between points x and the experts' precisions u (equations 7 and 8)."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import linalg

from potdenoise.arrays import Array
from potdenoise.filters.pot.experts import Experts
from potdenoise.kernels.compiled import kernel

# A Gamma draw of small shape can round to 0, which would send its response to infinity.
SMALLEST_PRECISION = 1e-12

Sampler = Callable[[Array, Generator], Array]


@kernel
def draw_precisions(alpha: Array, rates: Array, rng: Generator) -> Array:
    """u given x: Gamma variables of shape α and the given rates."""
    precisions = np.empty_like(rates)
    for point in range(len(rates)):
        for expert in range(len(alpha)):
            draw = rng.standard_gamma(np.float64(alpha[expert])) / rates[point, expert]
            precisions[point, expert] = max(draw, SMALLEST_PRECISION)
    return precisions


@kernel
def draw_responses(precisions: Array, beta: float, rng: Generator) -> Array:
    """Generalised Laplace variables, of density ∝ exp(-½ d |y|^β) for precisions d = Wᵀu."""
    responses = np.empty_like(precisions)
    flat = responses.reshape(-1)
    for index, precision in enumerate(precisions.reshape(-1)):
        if beta == 2:
            flat[index] = rng.standard_normal() / np.sqrt(precision)
        else:
            size = 2 * rng.standard_gamma(1 / beta) / precision
            flat[index] = np.copysign(size if beta == 1 else size ** (1 / beta), rng.random() - 0.5)
    return responses


def pseudo_inverse_sampler(experts: Experts) -> Sampler:
    """x given u, as the least-squares fit to independent responses. Exact for a complete model."""
    filters = experts.filters
    if filters.shape[0] == filters.shape[1]:
        factors = [linalg.inv(filters, check_finite=False)]
    else:
        factors = [filters.T, linalg.inv(filters @ filters.T, check_finite=False)]

    def sample(precisions: Array, rng: Generator) -> Array:
        points = draw_responses(experts.per_filter(precisions), experts.beta, rng)
        for factor in factors:
            points = points @ factor
        return points

    return sample


def exact_sampler(experts: Experts) -> Sampler:
    """x given u, from N(0, (J D Jᵀ)⁻¹) with a Cholesky factor for each point. It needs β = 2.

    It is the fit to the same independent responses, weighted by their precisions D.
    """
    filters = experts.filters.astype(np.float64)

    def sample(precisions: Array, rng: Generator) -> Array:
        precisions = experts.per_filter(precisions)
        points = (precisions * draw_responses(precisions, experts.beta, rng)) @ filters.T
        for point, roots in zip(points, np.sqrt(precisions), strict=True):
            weighted = filters * roots
            factor = linalg.cho_factor((weighted @ weighted.T).T, check_finite=False)
            point[:] = linalg.cho_solve(factor, point, check_finite=False)
        return points.astype(precisions.dtype)

    return sample


SAMPLERS = {"pseudo-inverse": pseudo_inverse_sampler, "exact": exact_sampler}
