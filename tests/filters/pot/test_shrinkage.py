from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg

from potdenoise.filters.pot.experts import Experts
from potdenoise.filters.pot.iterated_wiener import iterated_wiener
from potdenoise.filters.pot.shrinkage import decouples, shrink, shrinkage
from potdenoise.filters.pot.windows import solve_patches

ORTHOGONAL = Experts(linalg.helmert(9).T * np.linspace(0.5, 1.2, 8), np.linspace(0.6, 1.5, 8))


def test_the_cubic_finds_the_least_energy_also_among_three_roots():
    winners_among_three = set()
    for strength in (0.0, 0.3, 4.0, 9.0, 100.0):
        for noisy in np.linspace(-40, 40, 161):
            grid = np.linspace(0, noisy, 4001)
            best = grid[np.argmin((grid - noisy) ** 2 / 2 + strength * np.log1p(grid**2 / 2))]
            assert shrink(noisy, strength) == pytest.approx(best, abs=0.01)
            if np.isreal(np.roots([1, -noisy, 2 * (1 + strength), -2 * noisy])).all():
                winners_among_three.add("outer" if abs(best) > 2 else "inner")
    assert winners_among_three == {"inner", "outer"}


def test_a_huge_response_is_kept():
    assert shrink(1e12, 50.0) == pytest.approx(1e12, rel=1e-12)


def test_it_is_the_limit_of_the_iterated_filter_where_there_is_one_minimum():
    noisy = 3 * np.random.default_rng(0).normal(size=(20, 9))
    closed = solve_patches(shrinkage(ORTHOGONAL, 2 * np.eye(9)), noisy, 0.5)
    iterated = solve_patches(iterated_wiener(ORTHOGONAL, 2 * np.eye(9), 100), noisy, 0.5)
    np.testing.assert_allclose(closed, iterated, atol=1e-3)


def test_it_serves_only_right_angles_in_white_noise_without_pooling():
    assert decouples(ORTHOGONAL, np.eye(9))
    assert not decouples(ORTHOGONAL, linalg.toeplitz(0.5 ** np.arange(9)))
    assert not decouples(replace(ORTHOGONAL, filters=ORTHOGONAL.filters.cumsum(axis=1)), np.eye(9))
    assert not decouples(replace(ORTHOGONAL, pooling=np.full((8, 8), 1 / 8)), np.eye(9))
    assert not decouples(replace(ORTHOGONAL, beta=1.0), np.eye(9))
