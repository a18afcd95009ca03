import tracemalloc
from functools import partial

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from scipy import ndimage

import potdenoise
from potdenoise import denoise

MODEL = "wiener2"
denoise_bands = partial(potdenoise.denoise_bands, model=MODEL)
denoise_cube = partial(potdenoise.denoise_cube, model=MODEL)


def scenes(count, side=64, seed=0):
    fields = np.random.default_rng(seed).normal(size=(count, side, side))
    fields = ndimage.gaussian_filter(fields, (0, 3, 3))
    return fields / fields.std()


def mixture(count=24, side=64):
    """Three materials, and noise of 5 to 15 in each band."""
    rng = np.random.default_rng(1)
    clean = 500 + np.tensordot(rng.normal(0, 40, (count, 3)), scenes(3, side), 1)
    noise = rng.uniform(5, 15, count)
    return clean, clean + noise[:, None, None] * rng.normal(size=clean.shape), noise


def burst(count=8):
    clean = np.repeat(100 + 30 * scenes(1), count, axis=0)
    return clean, clean + np.random.default_rng(2).normal(0, 10, clean.shape), np.full(count, 10)


def error(clean, result):
    return np.sqrt(np.mean((result - clean) ** 2))


def one_by_one(noisy):
    return np.array([potdenoise.denoise(band, model=MODEL) for band in noisy])


@pytest.mark.parametrize(("cube", "components"), [(mixture(), 3), (burst(), 1)])
def test_the_components_and_each_bands_noise_are_found(cube, components):
    clean, noisy, noise = cube
    found = denoise_cube(noisy)
    assert found.n_components == components
    np.testing.assert_allclose(found.noise, noise, rtol=0.06)
    assert error(clean, found.cube) < 0.7 * error(clean, one_by_one(noisy))


@pytest.mark.parametrize("count", [2, 3])
def test_a_few_frames_are_better_together(count):
    clean, noisy, _ = burst(count)
    assert error(clean, denoise_bands(noisy)) < 0.95 * error(clean, one_by_one(noisy))


@pytest.mark.parametrize("count", [2, 4, 10])
def test_unrelated_bands_do_as_well_as_one_by_one(count):
    clean = 30 * scenes(count)
    noisy = clean + np.random.default_rng(3).normal(0, 10, clean.shape)
    assert error(clean, denoise_bands(noisy)) < 1.05 * error(clean, one_by_one(noisy))


@pytest.mark.parametrize("cube", [mixture(), burst()])
@pytest.mark.parametrize(("side", "height"), [(1, 15), (3, 6), (5, 40)])
def test_a_small_object_in_one_band_survives_and_leaves_no_ghost(cube, side, height):
    _, noisy, noise = cube
    place, marked = np.s_[30 : 30 + side, 20 : 20 + side], noisy.copy()
    marked[5][place] += height * noise[5]
    heights = (denoise_bands(marked) - denoise_bands(noisy))[:, *place].mean(axis=(1, 2)) / noise
    assert heights[5] == pytest.approx(height, rel=0.25)
    assert np.abs(np.delete(heights, 5)).max() < 0.4 + 0.01 * height


def test_constant_and_dead_bands_pass_through():
    _, noisy, _ = mixture()
    idle = np.broadcast_to(np.array([0, 7.5, np.nan])[:, None, None], (3, 64, 64))
    found = denoise_cube(np.concatenate([idle, noisy]))
    np.testing.assert_array_equal(found.cube, np.concatenate([idle, denoise_bands(noisy)]))
    assert not found.noise[:3].any()


def test_missing_values_and_a_blank_border_stay_and_do_not_spread():
    clean, noisy, noise = mixture()
    usual = error(clean, denoise_bands(noisy))
    noisy[np.random.default_rng(4).random(noisy.shape) < 0.01] = np.nan
    noisy[3, 40, 40], noisy[:, 50:53, 50:53] = np.inf, np.nan
    noisy[:, np.add.outer(np.arange(64), np.arange(64)) < 30] = -9999
    held = ~np.isfinite(noisy) | (noisy == -9999)
    found = denoise_cube(noisy)
    np.testing.assert_array_equal(found.cube[held], noisy[held])
    np.testing.assert_allclose(found.noise, noise, rtol=0.1)
    assert error(clean[~held], found.cube[~held]) < 1.15 * usual


def test_shot_noise_in_bright_areas_is_not_taken_for_objects():
    rng = np.random.default_rng(5)
    clean = rng.uniform(20, 40, (40, 1, 1)) * np.where(np.arange(64) < 16, 20, np.ones((64, 1)))
    noisy = rng.poisson(clean).astype(float)
    assert error(clean, denoise_bands(noisy)) < 0.2 * error(clean, noisy)


def test_layout_threads_and_the_scale_of_a_band_do_not_change_the_result():
    _, noisy, _ = mixture()
    expected, scale = denoise_bands(noisy, threads=1), np.logspace(-6, 6, len(noisy))
    np.testing.assert_array_equal(denoise_bands(noisy, threads=3), expected)
    moved = denoise_bands(np.moveaxis(noisy, 0, -1) * scale, band_axis=-1)
    np.testing.assert_allclose(np.moveaxis(moved / scale, -1, 0), expected, atol=1e-2)


def test_integers_keep_their_type_and_the_input_is_left_alone():
    noisy = np.rint(mixture()[1]).astype(">u2")
    noisy.flags.writeable = False
    result = denoise_bands(noisy)
    assert result.dtype == noisy.dtype
    np.testing.assert_allclose(result, denoise_bands(noisy.astype(float)), atol=0.501)


def test_sigma_and_strength_run_smoothly_down_to_the_input():
    clean, noisy, _ = burst()
    told = denoise_cube(noisy, sigma=10)
    assert (told.noise == 10).all()
    assert error(clean, told.cube) == pytest.approx(error(clean, denoise_bands(noisy)), rel=0.02)
    np.testing.assert_array_equal(denoise_bands(noisy, sigma=0), noisy)
    np.testing.assert_array_equal(denoise_bands(noisy, strength=0), noisy)
    removed = noisy - denoise_bands(noisy)
    np.testing.assert_allclose(denoise_bands(noisy, strength=0.1), noisy - 0.1 * removed, atol=1e-3)


def test_a_colour_burst_is_three_bands_to_a_frame(samples):
    clean = iio.imread(samples / "colour_clean.png")[100:164, 100:164] * np.ones((4, 1, 1, 1))
    found = denoise_cube(clean + np.random.default_rng(6).normal(0, 10, clean.shape))
    np.testing.assert_allclose(found.noise, np.full(12, 10), rtol=0.1)
    assert error(clean, found.cube) < 0.9 * 10 / np.sqrt(4)


def test_one_band_is_denoised_as_an_image():
    noisy = burst(1)[1]
    np.testing.assert_array_equal(denoise_bands(noisy), one_by_one(noisy))


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (3, 3), (8, 8)])
def test_fewer_pixels_than_bands_come_back_sane(size):
    clean, noisy = (cube[:, : size[0], : size[1]] for cube in mixture(100)[:2])
    assert error(clean, denoise_bands(noisy)) < 1.1 * error(clean, noisy)


def test_a_cube_without_noise_is_all_but_unchanged():
    clean = mixture()[0]
    assert error(clean, denoise_bands(clean)) < 0.005 * clean.std()


def test_memory_stays_near_the_size_of_the_cube():
    noisy = mixture(60, side=256)[1]
    denoise_bands(noisy[:, :64, :64])
    tracemalloc.start()
    denoise_bands(noisy, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * noisy.nbytes


def test_jasper_ridge_reaches_41_5_decibels(shared_data):
    clean = tifffile.imread(shared_data / "science" / "jasper_ridge_198x100x100.tif")
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.02, 0.1, len(clean)) * clean.max()
    found = denoise_cube(clean + noise[:, None, None] * rng.normal(size=clean.shape))
    errors = np.sqrt(np.mean((found.cube - clean) ** 2, axis=(1, 2)))
    assert np.mean(20 * np.log10(clean.max() / errors)) > 41.5
    assert np.abs(found.noise / noise - 1).mean() < 0.05


@pytest.mark.parametrize(
    ("cube", "options", "cause"),
    [
        (np.ones((8, 8)), {}, "not a cube"),
        (np.ones((8, 8, 8, 8)), {}, "not a cube"),
        (np.ones((8, 8, 8)), {"band_axis": 3}, "band_axis 3"),
        (np.ones((0, 8, 8)), {}, "empty"),
        (np.ones((8, 8, 8), complex), {}, "complex"),
        (np.ones((8, 8, 8)), {"sigma": -1}, "sigma"),
    ],
)
def test_bad_input_is_named(cube, options, cause):
    with pytest.raises(ValueError, match=cause):
        denoise_bands(cube, **options)


def test_unrelated_or_shaken_bands_do_as_well_as_alone(scene, rng, gain):
    picture = scene.mean(2)
    shaken = [picture[y : y + 128, x : x + 128] for y, x in rng.integers(50, 60, (8, 2))]
    unrelated = [np.rot90(picture, turn)[:128, x : x + 128] for turn in range(4) for x in (0, 128)]
    for clean in map(np.array, (shaken, unrelated)):
        noisy = clean + ndimage.gaussian_filter(rng.normal(0, 25, clean.shape), (0, 0.5, 0.5))
        assert (
            gain(clean, np.array([*map(denoise, noisy)]), potdenoise.denoise_bands(noisy)) > -0.05
        )


@pytest.mark.parametrize("photons", [2, 100])
def test_shot_noise_is_evened_and_each_band_keeps_its_mean(scene, rng, gain, photons):
    clean = np.array([photons * (scene[:160, :160].mean(2) / 128) ** 3 + 0.05] * 8)
    noisy = rng.poisson(clean).astype(np.float32)
    result = potdenoise.denoise_bands(noisy)
    assert gain(clean, np.array([*map(denoise, noisy)]), result) > 1.5
    np.testing.assert_allclose(result.mean((1, 2)), noisy.mean((1, 2)), 0.005)
