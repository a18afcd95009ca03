"""What users bring besides ordinary photos, each with no options."""

import numpy as np
import pytest
from scipy import ndimage

from potdenoise import denoise

ROWS, COLUMNS = np.indices((256, 256))


@pytest.mark.parametrize("mean", [0.1, 0.4, 1.5])
def test_counts_keep_their_mean_through_rounding(light, rng, mean):
    counts = rng.poisson(mean * light).astype(np.uint16)
    result = denoise(counts)
    assert result.mean() == pytest.approx(counts.mean(), rel=0.02)
    assert result.std() < counts.std()


def test_rounding_leaves_no_bands_in_a_dark_sky(rng):
    sky = 10 + COLUMNS / 80
    result = denoise(np.rint(sky + rng.normal(0, 2, sky.shape)).astype(np.uint8))
    assert np.abs(result.mean(axis=0) - sky[0]).mean() < 0.1


@pytest.mark.parametrize("mean", [0.05, 0.2])
def test_few_photons_come_out_about_as_well_as_under_the_best_blur(light, rng, gain, mean):
    clean = mean * light
    noisy = rng.poisson(clean).astype(np.float32)
    blurred = max(gain(clean, noisy, ndimage.gaussian_filter(noisy, s)) for s in (2, 3, 4, 6, 9))
    assert gain(clean, noisy, denoise(noisy)) > blurred - 0.7


@pytest.mark.parametrize("means", [(20, 20, 20, 20), (5000, 300, 15), (10, 10, 10)])
def test_dyes_are_denoised_as_if_alone(light, rng, gain, means):
    clean = np.dstack([np.rot90(light, turn) * mean for turn, mean in enumerate(means)])
    noisy, last = rng.poisson(clean).astype(np.float32), np.s_[..., -1]
    alone = gain(clean[last], noisy[last], denoise(noisy[last]))
    assert gain(clean, noisy, denoise(noisy), last) > alone - 0.3


def test_a_ragged_mask_is_alpha_however_noisy_it_looks(photo, rng):
    alpha = rng.choice(np.array([0, 90, 255], np.uint8), photo.shape[:2], p=[0.2, 0.3, 0.5])
    np.testing.assert_array_equal(denoise(np.dstack([photo, alpha]))[..., 3], alpha)


def test_an_empty_channel_stays_empty(light, rng):
    counts = rng.poisson(np.dstack([12 * light, 0 * light, 5 * light.T]))
    result = denoise((4 * counts).clip(0, 255).astype(np.uint8))
    assert not result[..., 1].any()
    assert np.diff(result[..., 0].astype(int)).std() < np.diff(4 * counts[..., 0]).std() / 2


@pytest.mark.parametrize("model", ["fast", "standard", "best"])
@pytest.mark.parametrize(("side", "value"), [(1, 1e10), (40, 65535)])
def test_bright_things_spare_their_neighbours(scene, rng, gain, model, side, value):
    clean = scene[:160, :160].mean(2) + 500
    noisy = (clean + rng.normal(0, 10, clean.shape)).astype(np.float32)
    bright = np.zeros(clean.shape, bool)
    bright[60 : 60 + side, 70 : 70 + side] = True
    near = ndimage.binary_dilation(bright, iterations=16) & ~bright
    lit, plain = (denoise(x, model=model) for x in (np.where(bright, value, noisy), noisy))
    assert gain(clean, noisy, lit, near) > gain(clean, noisy, plain, near) - 2.5


def test_a_lamp_spares_a_rendered_room(scene, rng, gain):
    room, lamp = (scene / 255) ** 2.2 + 0.02, (abs(ROWS - 50) < 15) & (abs(COLUMNS - 120) < 25)
    grain = rng.gamma(30, 1 / 30, room.shape)
    lit, plain = np.where(lamp[..., None], 300, room) * grain, room * grain
    assert gain(room, plain, denoise(lit), ~lamp) > gain(room, plain, denoise(plain), ~lamp) - 1


@pytest.mark.parametrize("top", [True, False])
def test_each_part_of_a_stitched_picture_gets_its_own_level(scene, rng, gain, top):
    noisy = scene + rng.normal(size=scene.shape) * np.where(ROWS < 128, 16, 5)[..., None]
    part, sigma = (np.s_[:80], 16) if top else (np.s_[-80:], 5)
    told = gain(scene[part], noisy[part], denoise(noisy[part], sigma))
    assert gain(scene, noisy, denoise(noisy), part) > told - 0.7


def test_a_slanted_border_of_zeros_stays_and_does_no_harm(light, rng, gain):
    clean = 500 + 40 * light
    noisy = rng.poisson(clean).astype(np.float32)
    inside = ndimage.rotate(np.pad(np.ones((220, 220)), 18), 8, order=0, reshape=False) > 0
    result = denoise(noisy * inside)
    assert not result[~inside].any()
    assert gain(clean, noisy, result, inside) > gain(clean, noisy, denoise(noisy), inside) - 0.7


def test_floats_that_were_clipped_stay_in_their_range(scene, rng):
    result = denoise((scene / 160 - 0.2 + rng.normal(0, 0.1, scene.shape)).clip(0, 1))
    assert (result.min(), result.max()) == (0, 1)


def test_a_lattice_is_not_noise(rng, gain):
    waves = (COLUMNS * np.cos(turn) + ROWS * np.sin(turn) for turn in 0.3 + np.arange(3) * 1.047)
    clean = 100 + 10 * sum(np.cos(2 * np.pi * wave / 5.1) for wave in waves)
    noisy = rng.poisson(clean).astype(np.float32)
    assert gain(clean, noisy, denoise(noisy)) > gain(clean, noisy, denoise(noisy, 10)) - 1


@pytest.mark.parametrize("zoom", [2, 3])
def test_enlarged_noise_is_removed_nearly_as_well_as_before(scene, rng, gain, zoom):
    clean = scene[:128, :128].mean(2)
    noisy = clean + rng.normal(0, 15, clean.shape)
    large = [ndimage.zoom(x, zoom, mode="reflect") for x in (clean, noisy, denoise(noisy))]
    assert gain(*large[:2], denoise(large[1])) > gain(*large) - 1.5


def test_film_grain_goes_although_half_the_frame_is_black(scene, rng, gain):
    clean = (
        ndimage.gaussian_filter(scene, 2, axes=(0, 1)) * np.where(ROWS < 128, 1, 0.02)[..., None]
    )
    grain = ndimage.gaussian_filter(rng.normal(size=(256, 256, 4)), 0.8, axes=(0, 1))
    grain = (20 * grain[..., :1] + 6 * grain[..., 1:]) * (ROWS < 128)[..., None]
    noisy = np.rint(clean + grain).clip(0, 255).astype(np.uint8)
    assert gain(clean, noisy, denoise(noisy), np.s_[:120]) > 3


def test_a_mosaic_is_known_and_does_better_than_its_planes_apart(scene, rng, gain):
    colours = np.tile([[0, 1], [1, 2]], (128, 128))
    sites = np.take_along_axis((scene / 255) ** 2.2 * [0.5, 1, 0.6], colours[..., None], 2)[..., 0]
    clean = 200 * sites + 100
    noisy = rng.poisson(200 * sites) + rng.normal(100, 3, sites.shape)
    apart = noisy.copy()
    for row, column in np.ndindex(2, 2):
        apart[row::2, column::2] = denoise(noisy[row::2, column::2])
    assert gain(clean, noisy, denoise(noisy)) > gain(clean, noisy, apart) + 0.7


def test_a_mosaic_with_white_noise_of_a_given_sigma(light, rng, gain):
    clean = 100 * light * np.tile([[0.6, 1], [1, 0.4]], (128, 128))
    noisy = clean + rng.normal(0, 10, clean.shape)
    assert gain(clean, noisy, denoise(noisy, 10)) > 8


@pytest.mark.parametrize(("down", "across"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_dim_flat_patch_of_a_mosaic_keeps_its_colour(rng, down, across):
    clean = np.tile([[6.0, 14], [14, 4]], (128, 128)) * (1 + 30 * (ROWS > 180) * COLUMNS / 256)
    noisy = (rng.poisson(clean) + rng.normal(0, 3, clean.shape))[down:, across:]
    result = denoise(noisy)
    for row, column in np.ndindex(2, 2):
        patch = np.s_[row:160:2, column::2]
        assert result[patch].mean() == pytest.approx(noisy[patch].mean(), rel=0.01)
        assert result[patch].std() < noisy[patch].std() / 5


@pytest.mark.parametrize("ground", [0, np.nan])
@pytest.mark.parametrize("corner", [(5, 700), (130, 125), (60, 60), (1105, 910)])
def test_a_small_subject_on_a_large_blank_ground_is_found(scene, rng, gain, ground, corner):
    where, clean = tuple(slice(at, at + 90) for at in corner), scene[100:190, 100:190, 1]
    noisy = np.full((1200, 1000), ground, np.float32)
    noisy[where] = clean + rng.normal(0, 15, clean.shape)
    cropped = gain(clean, noisy[where], denoise(noisy[where], model="fast"))
    assert gain(clean, noisy[where], denoise(noisy, model="fast")[where]) > cropped - 0.3 > 3


@pytest.mark.parametrize("shape", [(6, 6), (20, 20), (28, 28), (40, 40), (20, 150)])
def test_the_outline_of_a_tiny_subject_is_not_taken_for_noise(scene, rng, gain, shape):
    for corner in rng.integers(90, size=(6, 2)):
        where = tuple(map(slice, corner, corner + shape))
        noisy = np.zeros(scene.shape[:2])
        noisy[where] = scene[*where, 1] + rng.normal(0, 5, shape)
        assert gain(scene[*where, 1], noisy[where], denoise(noisy, model="fast")[where]) > -1
