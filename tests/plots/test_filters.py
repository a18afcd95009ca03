from dataclasses import replace

import numpy as np

import potdenoise
from potdenoise.filters.pot.experts import Experts, torus_pooling
from potdenoise.plots.filters import cells_mosaic, filter_picture, mosaic, stages_figure


def test_a_mosaic_shows_each_filter_at_full_contrast_around_mid_grey():
    picture = mosaic(np.array([[[1, -1], [0, 0]], [[0, 9], [0, 0]], [[0, 0], [0, 0]]]))
    assert picture.shape == (7, 7)
    assert picture[1:3, 1:6].tolist() == [[255, 0, 255, 128, 255], [128, 128, 255, 128, 128]]
    assert (picture[4:6, 1:3] == 128).all()


def test_a_cell_shows_its_ten_strongest_filters_in_order():
    filters = np.random.default_rng(0).normal(size=(12, 3, 3))
    strip = mosaic(filters[:1:-1], 10)
    picture = cells_mosaic(filters, np.tile(np.arange(12.0), (12, 1)))
    np.testing.assert_array_equal(picture[: len(strip), 4 : 4 + strip.shape[1]], strip)


def test_a_topographic_model_is_drawn_with_its_maps():
    experts = Experts(np.random.default_rng(0).normal(size=(9, 16)), np.ones(16), torus_pooling(4))
    figure = filter_picture(replace(potdenoise.load_model("paper"), experts=experts))
    shown = {axes.get_title(): axes.images[0].get_array() for axes in figure.axes if axes.images}
    assert shown.pop("Inverse filters").shape == (17, 17)
    assert {title.split(",")[0] for title in shown} == {"Orientation", "Frequency", "Position"}
    assert all(values.shape == (4, 4) for values in shown.values())


def test_a_cascades_brightness_filters_are_drawn_grey():
    brightness = np.random.default_rng(0).normal(size=(4, 4, 4, 1))
    figure = stages_figure([("grey", brightness), ("colour", brightness * [1, 0, 0])])
    grey, colour = (axes.images[0].get_array() for axes in figure.axes)
    np.testing.assert_array_equal(grey, colour)
