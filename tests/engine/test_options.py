"""Strength, chroma, flux, hot pixels and stripes."""

import json

import numpy as np
import pytest
from scipy import ndimage

from potdenoise import denoise

ROWS, COLUMNS = np.indices((256, 256))
STARS = np.s_[16::32, 16::32]


def stars(peak, width=1.5):
    points = np.zeros((256, 256))
    points[STARS] = 1
    spread = ndimage.gaussian_filter(points, width)
    return spread * peak / spread.max()


def flux(image):
    disc, wide = (ndimage.uniform_filter(image, side, axes=(0, 1))[STARS] for side in (9, 27))
    return (disc - wide).mean()


def test_a_lower_strength_keeps_that_share_of_what_was_removed(photo):
    noisy = photo.astype(float) + np.linspace(0, 0.5, photo.size).reshape(photo.shape)
    full, part = (denoise(noisy, 20, strength=strength) for strength in (1, 0.7))
    np.testing.assert_allclose(part, full + 0.3 * (noisy - full), atol=1e-3)


def test_full_chroma_leaves_a_neutral_grain(scene, rng):
    noisy = scene + rng.normal(0, 15, scene.shape)
    grain = denoise(noisy, strength=0.6, chroma=1) - denoise(noisy)
    assert grain.std() > 2
    assert np.ptp(grain, axis=2).max() < 1e-3


@pytest.mark.parametrize("sigma", [None, 20])
@pytest.mark.parametrize("colour", [False, True])
def test_faint_stars_on_a_nebula_keep_their_flux(rng, sigma, colour):
    clean = 400 + COLUMNS / 4 + 60 * np.exp(-((ROWS - 90) ** 2) / 5000) + stars(45)
    noisy = rng.poisson(np.dstack([clean] * 3) if colour else clean).astype(np.float32)
    kept = denoise(noisy, sigma)
    assert flux(kept) > 0.8 * flux(noisy)
    assert flux(kept) > flux(denoise(noisy, sigma, keep_flux=False))
    assert np.diff(kept, axis=0).std() < np.diff(noisy, axis=0).std() / 5


def test_hot_pixels_are_mended_and_sharp_stars_are_not(rng, gain):
    clean = 300 + stars(3000, 0.7)
    noisy = rng.poisson(clean).astype(np.uint16)
    hot = tuple(np.mgrid[0:256:32, 0:256:16] + rng.integers(0, 5, (2, 8, 16)))
    noisy[hot] += rng.integers(300, 9000, (8, 16), np.uint16)
    noisy[9::64, 9::64] = 0
    result = denoise(noisy, hot_pixels=True)
    assert np.abs(result - clean)[hot].max() < 30
    assert result[9::64, 9::64].min() > 270
    np.testing.assert_allclose(result[STARS], clean[STARS], rtol=0.08)
    assert gain(clean, noisy, result) > gain(clean, noisy, denoise(noisy)) + 9


@pytest.mark.parametrize("shape", [(256, 1), (1, 256)])
def test_stripes_go_on_request(light, rng, gain, shape):
    clean = 200 + 30 * light
    noisy = clean + rng.normal(0, 8, clean.shape) + rng.normal(0, 5, shape)
    assert gain(clean, noisy, denoise(noisy, stripes=True)) > gain(clean, noisy, denoise(noisy)) + 2


def test_asking_for_stripes_that_are_not_there_costs_little(light, rng, gain):
    clean = 200 + 30 * light + 80 * (ROWS > 100)
    noisy = clean + rng.normal(0, 8, clean.shape)
    plain = gain(clean, noisy, denoise(noisy))
    assert gain(clean, noisy, denoise(noisy, stripes=True)) > plain - 0.5


def test_the_report_says_what_was_decided(denoise_files, light, rng):
    pictures = {
        "copied": np.zeros((40, 40)),
        "keep flux": rng.poisson(400 + stars(200)),
        "separate channels": rng.poisson(
            np.dstack([3000 * light, 100 * light.T, 10 * light[::-1]])
        ),
        "mosaic": rng.poisson(200 * light * np.tile([[0.5, 1], [1, 0.4]], (128, 128))),
    }
    for treatment, pixels in pictures.items():
        np.save("a.npy", pixels)
        record = json.loads(denoise_files("a.npy", "-o", "b.npy", "--json").stdout)
        assert treatment in record["treated_as"]
    np.save("a.npy", rng.poisson(light).astype(np.uint16))
    assert "--dtype float32" in denoise_files("a.npy", "-o", "b.npy").stderr
    done = denoise_files("a.npy", "-o", "b.npy", "--keep-flux", "--stripes", "--hot-pixels")
    assert "hot pixels, keep flux, stripes" in done.stdout


@pytest.mark.parametrize("given", [{"sigma": 25}, {"strength": 1000}])
def test_noise_far_beyond_the_range_of_the_pixels_only_blurs(sample_pair, given):
    noisy = sample_pair("colour")[1][:128, :128] / 255
    result = denoise(noisy, **given)
    np.testing.assert_allclose(result.mean((0, 1)), noisy.mean((0, 1)), atol=0.06)
    assert np.diff(result, axis=0).std() < np.diff(noisy, axis=0).std() / 3


def test_a_sigma_in_the_wrong_units_is_pointed_out(denoise_files, photo):
    np.save("a.npy", photo)
    assert "own units" in denoise_files("a.npy", "-o", "b.npy", "--sigma", 6425).stderr
    assert not denoise_files("a.npy", "-o", "b.npy", "--sigma", 100).stderr
