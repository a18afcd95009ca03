import numpy as np
from scipy import ndimage

from potdenoise.noise.colour import opponent_matrix
from potdenoise.noise.model import LEVEL_WINDOW, NoiseModel, autocovariance


def test_the_level_is_the_curve_at_the_local_mean(rng):
    noise = NoiseModel(np.ones((1, 32, 32)), 20, 60, np.array([0.5, 2, 1, 4]))
    plane = 6 * rng.standard_normal((20, 30))
    means = 40 + 10 * ndimage.uniform_filter(plane, LEVEL_WINDOW, mode="mirror")
    expected = np.interp(means, np.linspace(20, 60, 4), noise.curve)
    np.testing.assert_allclose(noise.level(plane, 40, 10), expected, rtol=1e-4)


def test_strength_multiplies_the_deviation_but_never_enlarges_the_bias():
    noise = NoiseModel(np.full((1, 32, 32), 9.0), bias=np.array([2.0, 0]))
    assert (noise.scaled(2).sigma, noise.scaled(2).bias[0]) == (6, 2)
    assert (noise.scaled(0.5).sigma, noise.scaled(0.5).bias[0]) == (1.5, 1)


def test_white_noise_has_covariance_only_with_itself():
    (covariance,) = autocovariance(NoiseModel.white(3).spectrum)
    np.testing.assert_allclose(covariance.ravel(), [9] + [0] * 1023, atol=1e-12)


def test_opponent_channels_keep_white_noise_white():
    np.testing.assert_allclose(opponent_matrix(3) @ opponent_matrix(3).T, np.eye(3), atol=1e-12)
