import numpy as np
import pytest

from potdenoise.noise.camera import photograph
from potdenoise.noise.measurement import measure_noise
from potdenoise.noise.scenes import drawing, random_scene, star_field, through_jpeg
from potdenoise.noise.simulation import KINDS, random_example, saved_noise


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_an_example_holds_the_noise_that_it_states(photos, rng, kind, channels):
    for _ in range(3):
        example = kind(random_scene(photos, 96, channels, rng, soft=True), rng)
        assert example.noisy.shape == (96, 96, channels)
        residual = example.noisy - example.clean
        assert residual.std() == pytest.approx(example.noise.sigma, rel=0.2)
        assert abs(residual.mean()) < 0.25 * example.noise.sigma


def test_the_clean_image_of_clipped_noise_is_its_mean(rng):
    example = saved_noise(np.zeros((128, 128, 1), np.float32), rng)
    assert example.clean.min() > 1
    assert example.clean.mean() == pytest.approx(example.noisy.mean(), rel=0.1)


def test_a_seed_fixes_the_example(photos):
    first, again, other = (
        random_example(photos, 64, 3, np.random.default_rng(seed)).noisy for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_camera_leaves_whole_numbers_and_coarse_colour_noise(rng, ring_deviations):
    scene = np.full((96, 96, 3), 100, np.float32)
    shots = [photograph(scene, rng) for _ in range(9)]
    assert all(np.array_equal(shot, np.rint(shot)) for shot in shots)
    low, _, high = np.median([ring_deviations(measure_noise(scene, s))[1] for s in shots], axis=0)
    assert low > 4 * high


@pytest.mark.parametrize("draw", [drawing, star_field])
def test_made_up_scenes_have_detail_between_black_and_white(rng, draw):
    scene = draw(96, rng)
    assert scene.shape == (96, 96, 3)
    assert 0 <= scene.min() < scene.max() <= 255


def test_lower_jpeg_quality_loses_more(photos):
    scene = photos[0][:64, :64].astype(np.float32)
    errors = [np.abs(through_jpeg(scene, quality, 0) - scene).mean() for quality in (95, 50)]
    assert 0 < errors[0] < errors[1]
