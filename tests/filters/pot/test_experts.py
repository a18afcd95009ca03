from dataclasses import replace

import numpy as np
import pytest

from potdenoise.filters.pot.experts import Experts, torus_pooling


@pytest.mark.parametrize("beta", [2.0, 1.0, 1.4, 3.0])
@pytest.mark.parametrize("name", ["filters", "alpha", "pooling"])
def test_gradients_match_finite_differences(name, beta):
    rng = np.random.default_rng(0)
    experts = Experts(rng.normal(size=(3, 5)), rng.uniform(0.5, 2, 5), rng.random((5, 5)), beta)
    points = rng.normal(size=(20, 3))
    responses = points @ experts.filters
    gradient = experts.gradients(points, responses, experts.rates(responses), [name])[name]

    def energy(change):
        value = getattr(experts, name)
        changed = value + change if name == "filters" else value * np.exp(change)
        return replace(experts, **{name: changed}).energy(points).mean()

    nudges = 1e-6 * np.eye(gradient.size).reshape(-1, *gradient.shape)
    differences = [(energy(nudge) - energy(-nudge)) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(gradient.ravel(), differences, atol=1e-7)


def test_the_energy_is_equation_9():
    experts = Experts(np.eye(2), np.array([1.0, 3.0]), np.array([[0.25, 0.75], [0, 1]]), beta=1.0)
    expected = np.log(1 + (0.25 * 4 + 0.75 * 2) / 2) + 3 * np.log(1 + 2 / 2)
    assert experts.energy(np.array([[-4.0, 2.0]])) == pytest.approx([expected])


def test_the_torus_gives_a_corner_its_eight_neighbours_across_the_edges():
    corner = torus_pooling(5)[0].reshape(5, 5)
    expected = np.zeros((5, 5))
    expected[np.ix_([4, 0, 1], [4, 0, 1])] = 1 / 9
    np.testing.assert_allclose(corner, expected)
