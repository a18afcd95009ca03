import numpy as np
import pytest

from potdenoise.filters.pot.experts import Experts
from potdenoise.filters.pot.iterated_wiener import SMOOTHING, iterated_wiener
from potdenoise.filters.pot.windows import solve_patches

PIXELS = 9
KINDS = {
    "complete": (8, False, 2.0),
    "overcomplete": (20, False, 2.0),
    "pooled": (20, True, 2.0),
    "complex cells": (8, True, 1.0),
    "any beta": (12, False, 1.5),
}


@pytest.fixture(params=KINDS)
def problem(request):
    """Experts, the covariance of correlated noise, and noisy patches."""
    count, pooled, beta = KINDS[request.param]
    rng = np.random.default_rng(0)
    filters = rng.normal(size=(PIXELS, count))
    pooling = rng.dirichlet(np.full(count, 0.3), count) if pooled else None
    experts = Experts(filters - filters.mean(axis=0), rng.uniform(0.5, 2, count), pooling, beta)
    root = np.eye(PIXELS) + 0.15 * rng.normal(size=(PIXELS, PIXELS))
    return experts, root @ root.T, 3 * rng.normal(size=(10, PIXELS))


def smoothed_squares(experts, covariance, patches):
    noise = np.diag(experts.filters.T @ covariance @ experts.filters)
    return (patches @ experts.filters) ** 2 + (experts.beta < 2) * SMOOTHING * noise


def dense_filter(experts, covariance, noisy, level, iterations):
    """Equations 11 and 12 as they are printed, with |z|^β bounded by a quadratic."""
    filters, beta, precision = experts.filters, experts.beta, np.linalg.inv(level * covariance)
    pooling = np.eye(len(experts.alpha)) if experts.pooling is None else experts.pooling
    estimate = noisy
    for _ in range(iterations):
        squares = smoothed_squares(experts, covariance, estimate)
        gamma = 1 / (1 + pooling @ squares ** (beta / 2) / 2)
        diagonal = pooling.T @ (experts.alpha * gamma) * beta / 2 * squares ** (beta / 2 - 1)
        estimate = np.linalg.solve(precision + filters * diagonal @ filters.T, precision @ noisy)
    return estimate


@pytest.mark.parametrize("level", [1.0, 0.3])
def test_the_fast_filter_matches_a_dense_solve(problem, level):
    experts, covariance, noisy = problem
    fast = solve_patches(iterated_wiener(experts, covariance, 4, steps=30), noisy, level)
    dense = [dense_filter(experts, covariance, patch, level, 4) for patch in noisy]
    np.testing.assert_allclose(fast, dense, atol=5e-3)


def test_the_posterior_energy_never_rises(problem):
    experts, covariance, noisy = problem
    energies = []
    for iterations in range(8):
        estimate = solve_patches(iterated_wiener(experts, covariance, iterations), noisy)
        change = estimate - noisy
        misfit = np.sum(change @ np.linalg.inv(covariance) * change, axis=1) / 2
        rates = experts.rates(np.sqrt(smoothed_squares(experts, covariance, estimate)))
        energies.append(misfit + np.log(rates) @ experts.alpha)
    assert (np.diff(energies, axis=0) < 1e-4).all()
    assert (energies[-1] < energies[0]).all()


def test_the_mean_of_a_patch_passes_through_white_noise(problem):
    experts, _, noisy = problem
    estimate = solve_patches(iterated_wiener(experts, np.eye(PIXELS)), noisy)
    np.testing.assert_allclose(estimate.mean(axis=1), noisy.mean(axis=1), atol=1e-4)
