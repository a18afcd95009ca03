from dataclasses import replace

import numpy as np
import pytest

import potdenoise
from potdenoise.filters.pot.shapes import measure_shapes, shape_report


def gabor(degrees, frequency=0.2, row=6, column=9):
    down, across = np.indices((16, 16)) - np.array([row, column])[:, None, None]
    phase = across * np.sin(np.radians(degrees)) + down * np.cos(np.radians(degrees))
    return np.exp(-(down**2 + across**2) / 12) * np.sin(2 * np.pi * frequency * phase)


@pytest.mark.parametrize("degrees", [10, 45, 90, 150])
def test_a_gabor_filter_is_measured_as_it_was_made(degrees):
    shapes = measure_shapes(gabor(degrees)[None])
    assert shapes.orientation == pytest.approx([degrees], abs=3)
    assert shapes.frequency == pytest.approx([0.2], abs=0.01)
    np.testing.assert_allclose(shapes.position, [[6, 9]], atol=0.05)
    assert shapes.coherence > 0.85
    assert shapes.area < 0.2


def test_orientations_differ_around_a_half_circle():
    shapes = measure_shapes(np.array([gabor(5), gabor(175, 0.1)]))
    assert shapes.differences([0], [1])["orientation_degrees"] == pytest.approx(10, abs=2)


def test_the_shipped_filters_are_localised_and_oriented():
    report = shape_report(potdenoise.load_model("paper"))
    ours, chance = report["median_filter"], report["median_random_mixture"]
    assert ours["area"] < 0.7 * chance["area"]
    assert ours["coherence"] > 3 * chance["coherence"]


def test_cells_that_pool_one_orientation_are_reported_as_alike():
    paper = potdenoise.load_model("paper")
    orientation = measure_shapes(paper.inverse_filters()).orientation
    pooling = 1 + np.cos(np.radians(2 * (orientation[:, None] - orientation)))
    report = shape_report(replace(paper, experts=replace(paper.experts, pooling=pooling)))
    assert report["within_a_cell"]["orientation_degrees"] < 10
    assert report["between_any_two"]["orientation_degrees"] > 40
