import numpy as np
import pytest

from potdenoise.noise.model import autocovariance
from potdenoise.training.simulation.measurement import measure_noise

RAMP = np.broadcast_to(np.linspace(10, 210, 256)[:, None, None], (256, 256, 1))


def test_white_noise_measures_flat_in_frequency_and_brightness(rng, ring_deviations):
    clean = np.repeat(RAMP, 3, axis=2)
    noise = measure_noise(clean, clean + rng.normal(0, 7, clean.shape))
    np.testing.assert_allclose(ring_deviations(noise), 7, rtol=0.04)
    np.testing.assert_allclose(noise.curve, 1, rtol=0.06)


def test_the_variance_of_counted_photons_is_their_brightness(rng):
    noise = measure_noise(RAMP, rng.poisson(RAMP))
    knots = np.linspace(noise.darkest, noise.brightest, len(noise.curve))
    np.testing.assert_allclose((noise.sigma**2 * noise.curve)[1:-1], knots[1:-1], rtol=0.07)


def test_a_blur_along_rows_shows_in_the_horizontal_covariance_alone(rng):
    draws = rng.standard_normal(RAMP.shape)
    (covariance,) = autocovariance(
        measure_noise(RAMP, RAMP + draws + np.roll(draws, 1, 1)).spectrum
    )
    np.testing.assert_allclose(covariance[:2, :3], [[2, 1, 0], [0, 0, 0]], atol=0.05)


def test_noise_shared_by_the_colours_lies_in_the_brightness_channel(rng):
    clean = np.repeat(RAMP, 3, axis=2)
    variances = measure_noise(clean, clean + rng.normal(0, 2, RAMP.shape)).spectrum.mean(
        axis=(1, 2)
    )
    assert variances == pytest.approx([12, 0, 0], rel=0.03, abs=1e-6)


def test_no_noise_measures_as_none():
    assert measure_noise(RAMP, RAMP).sigma == 0
