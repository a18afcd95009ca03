import numpy as np
import pytest

from potdenoise.training.cascade.planes import SOURCES, random_planes
from potdenoise.training.simulation.camera import photograph
from potdenoise.training.simulation.drawings import drawing, lattice, star_field
from potdenoise.training.simulation.measurement import measure_noise
from potdenoise.training.simulation.scenes import random_scene
from potdenoise.training.simulation.sources import compressed_white
from potdenoise.training.simulation.tools import through_jpeg


@pytest.mark.parametrize("source", SOURCES)
def test_an_example_holds_the_noise_that_it_states(colour_photos, rng, source):
    for _ in range(3):
        example = source(random_scene(colour_photos, 96, 3, rng, soft=True), rng)
        assert example.noisy.shape == (96, 96, 3)
        residual, sigma = example.noisy - example.expected(), example.measured().sigma
        assert residual.std() == pytest.approx(sigma, rel=0.2)
        assert abs(residual.mean()) < 0.25 * sigma


def test_the_target_for_clipped_noise_is_its_mean(rng):
    example = compressed_white(np.zeros((128, 128, 1), np.float32), rng)
    assert example.expected().min() > 1
    assert example.expected().mean() == pytest.approx(example.noisy.mean(), rel=0.1)


def test_a_seed_fixes_the_example(colour_photos):
    first, again, other = (
        random_planes(colour_photos, 64, 3, False, np.random.default_rng(seed)).noise
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_camera_leaves_whole_numbers_and_coarse_colour_noise(rng, ring_deviations):
    scene = np.full((96, 96, 3), 100, np.float32)
    shots = [photograph(scene, rng) for _ in range(9)]
    assert all(np.array_equal(shot, np.rint(shot)) for shot in shots)
    low, _, high = np.median([ring_deviations(measure_noise(scene, s))[1] for s in shots], axis=0)
    assert low > 4 * high


@pytest.mark.parametrize("draw", [drawing, lattice, star_field])
def test_made_up_scenes_have_detail_between_black_and_white(rng, draw):
    scene = draw(96, rng)
    assert scene.shape == (96, 96, 3)
    assert 0 <= scene.min() < scene.max() <= 255


def test_lower_jpeg_quality_loses_more(colour_photos):
    scene = colour_photos[0][:64, :64].astype(np.float32)
    errors = [np.abs(through_jpeg(scene, quality, 0) - scene).mean() for quality in (95, 50)]
    assert 0 < errors[0] < errors[1]
