import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from potdenoise.training.pot.patches import sample_patches
from potdenoise.training.pot.sphering import fit_sphering


def sampled(images, window=3, count=1000):
    return sample_patches(iter(images), window, count, np.random.default_rng(0))


def test_a_small_image_gives_each_of_its_windows_once():
    image = np.random.default_rng(0).random((6, 9))
    windows = sliding_window_view(image, (3, 3)).reshape(-1, 9)
    contrast = np.ptp(np.quantile(windows, [0.005, 0.995]))
    expected = (windows - windows.mean(axis=1, keepdims=True)) / contrast
    patches = sampled([image])
    np.testing.assert_allclose(
        patches[patches[:, 0].argsort()], expected[expected[:, 0].argsort()], atol=1e-6
    )


def test_every_window_is_as_likely_whenever_its_image_comes():
    across = np.tile([0.0, 1.0], (52, 26))  # 2,500 windows, as many as the ready-cut ones
    down = [across.T[:3, :3]] * 2500
    for images in ([across, *down], [*down, across]):
        patches = sampled(images, count=500)
        assert 0.43 < np.mean(patches[:, 0] == patches[:, 1]) < 0.57


def test_flat_patches_and_those_with_missing_pixels_are_left_out():
    image = np.zeros((3, 12))
    image[0, 0], image[1, 11] = 1, np.nan
    assert len(sampled([image])) == 1


def test_bit_depths_can_be_mixed():
    image = np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8)
    mixed = sampled([image, image.astype(np.uint16) * 257, image / 255])
    np.testing.assert_allclose(mixed, sampled([image] * 3), atol=0.01)


def test_sphering_whitens_the_largest_directions_but_for_the_dc():
    patches = sampled([np.random.default_rng(0).normal(size=(40, 40)).cumsum(0).cumsum(1)])
    sphering = fit_sphering(patches, 5)
    points = patches @ sphering.forward
    np.testing.assert_allclose(points.T @ points / len(points), np.eye(5), atol=1e-6)
    basis = np.column_stack([sphering.directions, sphering.discarded, np.full(9, 1 / 3)])
    np.testing.assert_allclose(basis.T @ basis, np.eye(9), atol=1e-9)
    assert (patches @ sphering.discarded).std(axis=0).max() < sphering.deviations.min()


def test_sphering_keeps_no_direction_that_the_patches_do_not_vary_in():
    stripes = np.tile(np.random.default_rng(0).random(200), (3, 1))
    assert len(fit_sphering(sampled([stripes]), 8).deviations) == 2
