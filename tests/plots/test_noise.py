import numpy as np

from potdenoise.noise.model import NoiseModel
from potdenoise.plots.noise import noise_figure


def test_the_figure_has_a_spectrum_for_each_channel_and_the_curve():
    noise = NoiseModel(np.full((3, 32, 32), 4.0), 10, 90, np.array([0.25, 4]), np.array([1.0, 0]))
    spectrum, curve = noise_figure(noise).axes
    assert [line.get_ydata()[5] for line in spectrum.lines] == [2, 2, 2]
    deviation, bias = (line.get_xydata()[[0, -1]].tolist() for line in curve.lines)
    assert deviation == [[10, 1], [90, 4]]
    assert bias == [[10, 1], [90, 0]]


def test_no_noise_is_drawn_as_such():
    assert noise_figure(NoiseModel.white(0)).get_suptitle() == "No noise"
