import numpy as np
import pytest

from potdenoise import denoise
from potdenoise.noise.clipping import with_clipping
from potdenoise.noise.estimation import estimate_from_patches
from potdenoise.noise.model import NoiseModel


@pytest.mark.parametrize("value", [0, 8, 25, 60, 128, 230, 255])
def test_the_tables_match_the_mean_and_variance_of_clipped_draws(rng, value):
    noise = with_clipping(NoiseModel.white(25), 0, 255)
    draws = rng.normal(value, 25, 200_000).clip(0, 255)
    knots = np.linspace(noise.darkest, noise.brightest, len(noise.curve))
    bias, level = (np.interp(draws.mean(), knots, table) for table in (noise.bias, noise.curve))
    assert draws.mean() - bias == pytest.approx(value, abs=0.9)
    assert level * 25**2 == pytest.approx(draws.var(), rel=0.04)


def test_the_correction_keeps_order_and_stays_between_black_and_white():
    noise = with_clipping(NoiseModel.white(25), 100, 355)
    corrected = np.linspace(noise.darkest, noise.brightest, len(noise.bias)) - noise.bias
    assert np.diff(corrected).min() > -1e-9
    assert corrected[[0, -1]] == pytest.approx([100, 355])


def test_black_is_corrected_however_far_away_white_is():
    noise = with_clipping(NoiseModel.white(2), 0, 65535)
    assert noise.bias.max() == pytest.approx(2 / np.sqrt(2 * np.pi), rel=0.1)


@pytest.mark.parametrize("stored", [np.asarray, np.rint])
def test_a_stated_sigma_leaves_unclipped_noise_exactly_white(rng, stored):
    noise = estimate_from_patches(stored(rng.normal(10, 25, (1, 200, 200, 3))), 25)
    assert (noise.spectrum == 625).all()
    assert (noise.curve == 1).all()
    assert not noise.bias.any()


def test_a_marker_for_missing_data_is_not_a_black_point(rng):
    patches = rng.normal(0, 1e-3, (1, 64, 64, 1))
    patches[:, :20] = -3.4e38
    assert not estimate_from_patches(patches, 1e-3).bias.any()


@pytest.mark.parametrize("sigma", [25, None])
def test_denoising_restores_the_shadows_and_highlights_that_clipping_moved(rng, sigma):
    clean = np.repeat([6, 128, 249], 64)[:, None] * np.ones(128)
    noisy = np.rint(rng.normal(clean, 25)).clip(0, 255).astype(np.uint8)
    assert noisy[:56].mean() > 12
    result = denoise(noisy, sigma, "fast")
    assert [result[:56].mean(), result[-56:].mean()] == pytest.approx([6, 249], abs=1.5)


@pytest.mark.parametrize("photons", [0.5, 0.9])
def test_counts_of_no_photons_are_not_clipping_and_the_flux_is_kept(rng, photons):
    counts = rng.poisson(photons, (256, 256)).astype(np.float32)
    for sigma in (None, photons**0.5):
        assert denoise(counts, sigma, "fast").mean() == pytest.approx(counts.mean(), rel=0.02)
