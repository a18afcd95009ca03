from dataclasses import replace

import numpy as np
import pytest
from imageio.v3 import imread
from scipy import ndimage

import potdenoise
from potdenoise.filters.pot.model import noise_covariance
from potdenoise.filters.pot.windows import solve_patches
from potdenoise.noise.model import NoiseModel


@pytest.fixture(scope="module")
def paper():
    return potdenoise.load_model("paper")


@pytest.fixture(scope="module")
def clean(samples):
    return imread(samples / "grey_clean.png")[150:214, 150:214].astype(np.float32)


def run(model, planes, level=1.0, wanted=None, spectrum=None):
    spectrum = NoiseModel.white(1, len(planes)).spectrum if spectrum is None else spectrum
    level = np.broadcast_to(np.float32(level), planes.shape[1:])
    wanted = wanted or tuple(slice(0, side) for side in planes.shape[1:])
    return model.prepare(spectrum, 12.0).run(planes.astype(np.float32), level, wanted)


@pytest.mark.parametrize("kind", ["grey", "colour"])
def test_the_shipped_model_beats_wiener2(samples, kind):
    clean, noisy = (imread(samples / f"{kind}_{x}.png")[96:192, 96:192] for x in ("clean", "noisy"))
    ours, theirs = (potdenoise.denoise(noisy, 20, model) for model in ("paper", "wiener2"))
    assert potdenoise.psnr(clean, ours) > potdenoise.psnr(clean, theirs) + 1


def test_each_pixel_is_the_mean_of_every_window_that_holds_it(paper):
    rng = np.random.default_rng(0)
    plane, level = 3 * rng.normal(size=(13, 15)), rng.uniform(0.5, 2, (13, 15))
    solve = paper.solver(noise_covariance(np.ones((32, 32)), 10), 12.0)
    total, count = np.zeros_like(plane), np.zeros_like(plane)
    for top, left in np.ndindex(4, 6):
        window = np.s_[top : top + 10, left : left + 10]
        estimate = solve_patches(solve, plane[window].reshape(1, -1), level[window].mean())
        total[window] += estimate.reshape(10, 10)
        count[window] += 1
    np.testing.assert_allclose(run(paper, plane[None], level)[0], total / count, atol=2e-3)


def test_tiles_do_not_change_a_bit_of_the_picture(paper):
    rng = np.random.default_rng(0)
    planes, level = rng.normal(size=(1, 40, 61)), rng.uniform(0.5, 2, (40, 61))
    whole = run(paper, planes, level)
    for wanted in (np.s_[0:7, 0:33], np.s_[13:29, 17:41], np.s_[39:40, 58:61]):
        np.testing.assert_array_equal(run(paper, planes, level, wanted), whole[:, *wanted])


def test_knowing_the_spectrum_of_correlated_noise_helps(paper, clean):
    blur = np.outer([1, 2, 1], [1, 2, 1]) / 6
    noisy = clean / 15 + ndimage.convolve(np.random.default_rng(0).normal(size=clean.shape), blur)
    spectrum = np.abs(np.fft.fft2(blur, (32, 32)))[None] ** 2
    told, untold = (run(paper, noisy[None], spectrum=given) for given in (spectrum, None))
    assert np.mean((told - clean / 15) ** 2) < 0.85 * np.mean((untold - clean / 15) ** 2)


def test_scaling_the_input_scales_the_result(paper, clean):
    noisy = clean + 20 * np.random.default_rng(0).normal(size=clean.shape)
    scaled = potdenoise.denoise(noisy * 1e-6 + 5, 20e-6, paper)
    np.testing.assert_allclose((scaled - 5) * 1e6, potdenoise.denoise(noisy, 20, paper), atol=0.05)


@pytest.mark.parametrize("sigma", [1e-9, 0.01])
def test_faint_noise_means_a_faint_change(paper, clean, sigma):
    np.testing.assert_allclose(potdenoise.denoise(clean, sigma, paper), clean, atol=sigma)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (4, 7, 3), (20, 20)])
def test_flat_and_tiny_images_come_back_sane(paper, shape):
    flat = np.full(shape, 77, np.uint8)
    np.testing.assert_array_equal(potdenoise.denoise(flat, 10, paper), flat)
    noise = np.random.default_rng(0).normal(size=shape)
    assert np.abs(potdenoise.denoise(noise, 1, paper)).max() <= np.abs(noise).max()


def test_a_beta_above_two_is_refused_by_the_filter(paper, clean):
    with pytest.raises(ValueError, match="beta of 2 at most"):
        potdenoise.denoise(clean, 5, replace(paper, experts=replace(paper.experts, beta=3.0)))


@pytest.mark.parametrize(
    "damage",
    [
        {"filters": np.ones((99, 99))},
        {"filters": np.zeros((100, 99))},
        {"filters": np.ones(100)},
        {"alpha": np.ones(98)},
        {"alpha": -np.ones(99)},
        {"pooling": np.ones((99, 3))},
        {"pooling": -np.ones((99, 99))},
        {"spare": np.eye(64)},
        {"beta": np.ones(2)},
    ],
)
def test_arrays_that_do_not_fit_together_are_a_damaged_model(paper, damage, tmp_path):
    archive = paper.to_archive()
    replace(archive, arrays=archive.arrays | damage).save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=r"model\.npz: a damaged model"):
        potdenoise.load_model(tmp_path / "model.npz")
