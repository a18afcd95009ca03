import numpy as np
import pytest
from scipy import signal

import potdenoise
from potdenoise import wiener2

NOISY = np.random.default_rng(0).normal(100, 20, (37, 45))


@pytest.mark.parametrize("window", [3, 5, (3, 17)])
@pytest.mark.parametrize("noise", [None, 300.0])
def test_floats_agree_with_scipy(window, noise):
    np.testing.assert_allclose(wiener2(NOISY, window, noise), signal.wiener(NOISY, window, noise))


def test_the_border_is_padded_with_zeros_as_in_matlab():
    result = wiener2(np.ones((5, 5)), 3)
    np.testing.assert_allclose(result[[0, 0, 2], [0, 2, 2]], [0.67111, 0.78074, 1], atol=1e-5)


def test_an_even_window_reaches_down_and_right_as_in_matlab():
    local_means = wiener2(NOISY, 2, noise=1e9)
    assert local_means[0, 0] == pytest.approx(NOISY[:2, :2].mean())


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64])
def test_integers_are_rounded_and_do_not_overflow(dtype):
    image = NOISY.astype(dtype)
    result = wiener2(image)
    assert result.dtype == dtype
    np.testing.assert_array_equal(result, np.rint(signal.wiener(image.astype(float), 5)))


def test_channels_are_filtered_alone():
    result = wiener2(np.dstack([NOISY, 3 * NOISY, np.zeros_like(NOISY)]))
    np.testing.assert_allclose(result, wiener2(NOISY)[..., None] * [1, 3, 0])


def test_without_noise_nothing_changes():
    image = np.kron(np.eye(2), np.ones((8, 8)))
    np.testing.assert_allclose(wiener2(image, noise=0), image, atol=1e-15)


def test_a_large_offset_passes_through_the_interior():
    shifted = wiener2(NOISY + 1e10, noise=400) - 1e10
    np.testing.assert_allclose(shifted[2:-2, 2:-2], wiener2(NOISY, 5, 400)[2:-2, 2:-2], atol=1e-4)


def test_the_model_is_the_same_filter_with_a_mirrored_border():
    expected = wiener2(np.pad(NOISY, 2, "reflect"), noise=20**2)[2:-2, 2:-2]
    np.testing.assert_allclose(potdenoise.denoise(NOISY, 20, "wiener2"), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((NOISY, 0), "window"),
        ((NOISY, 2.5), "window"),
        ((NOISY, 3, -1), "variance"),
        ((NOISY[0],), "shape"),
        ((NOISY * np.nan,), "NaN"),
        ((NOISY * 1j,), "complex"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        wiener2(*arguments)


@pytest.mark.parametrize("noise", [None, 300.0])
def test_an_image_of_several_tiles_agrees_with_scipy(noise):
    image = np.random.default_rng(0).normal(100, 20, (450, 470))
    np.testing.assert_allclose(wiener2(image, (3, 7), noise), signal.wiener(image, (3, 7), noise))
