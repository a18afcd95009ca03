import numpy as np
import pytest

import potdenoise
from potdenoise import denoise

MODELS = ["fast", "standard", "best", "paper", "wiener2"]


@pytest.fixture
def colour(sample_pair):
    return sample_pair("colour")[1][:72, :83]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9), (257, -4e4)])
def test_scaling_and_shifting_the_input_does_the_same_to_the_result(colour, model, scale, offset):
    image = colour[:40, :40].astype(np.float64)
    result = denoise(image * scale + offset, 20 * scale, model)
    np.testing.assert_allclose((result - offset) / scale, denoise(image, 20, model), atol=0.01)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i2", "i8", "f2", "f4", ">f8"])
def test_every_dtype_gives_one_result_to_rounding_and_the_input_is_left_alone(colour, dtype):
    image = colour.astype(dtype)
    image.flags.writeable = False
    result = denoise(image, 20, "fast")
    assert (result.dtype, result.shape) == (image.dtype, image.shape)
    expected = denoise(colour.astype(float), 20, "fast")
    np.testing.assert_allclose(result.clip(0, 255), expected.clip(0, 255), atol=1)
    assert np.mean(np.abs(result.clip(0, 255) - expected.clip(0, 255)) > 0.51) < 0.02


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (2, 3, 3), (9, 1, 3), (17, 33)])
def test_tiny_and_odd_sizes_come_back_sane(model, shape):
    image = np.random.default_rng(0).normal(100, 5, shape)
    for sigma in (5, None):
        result = denoise(image, sigma, model)
        assert result.shape == shape
        assert result.std() <= image.std() + 0.5
        assert abs(result.mean() - image.mean()) < 5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("value", [0, 77, 255])
def test_flat_images_stay_flat(model, value):
    for shape, sigma in (((40, 40), 10), ((40, 40, 3), None)):
        assert (denoise(np.full(shape, value, np.uint8), sigma, model) == value).all()


def test_no_noise_and_no_strength_return_the_input(colour):
    for settings in ({"sigma": 0}, {"strength": 0}):
        result = denoise(colour, **settings)
        np.testing.assert_array_equal(result, colour)
        assert not np.shares_memory(result, colour)


def test_strength_multiplies_sigma():
    image = np.random.default_rng(0).normal(size=(40, 40))
    np.testing.assert_allclose(denoise(image, 0.5, strength=2), denoise(image, 1), atol=1e-5)


def test_grey_stored_as_rgb_gives_the_grey_result(colour):
    grey = colour[..., 1]
    np.testing.assert_array_equal(denoise(np.dstack([grey] * 3)), np.dstack([denoise(grey)] * 3))


def test_alpha_and_hidden_pixels_are_kept_and_do_not_bleed(colour):
    alpha = np.where(np.tri(*colour.shape[:2], -20), 0, 200).astype(np.uint8)
    image = np.dstack([colour, alpha])
    other = image.copy()
    other[alpha == 0, :3] = 255
    result = denoise(image)
    np.testing.assert_array_equal(result[..., 3], alpha)
    np.testing.assert_array_equal(result[alpha == 0], image[alpha == 0])
    np.testing.assert_array_equal(result[alpha > 0], denoise(other)[alpha > 0])
    assert (result[alpha > 0] != image[alpha > 0]).mean() > 0.5


def test_nan_and_infinity_stay_where_they_are(colour):
    image = colour.astype(np.float32)
    broken = image.copy()
    broken[5, 5, 0], broken[30, 40], broken[60:, 70:] = np.nan, np.inf, np.nan
    result, finite = denoise(broken, 20), np.isfinite(broken)
    np.testing.assert_array_equal(result[~finite], broken[~finite])
    assert np.abs(result[finite] - denoise(image, 20)[finite]).mean() < 0.5
    assert np.isnan(denoise(np.full((9, 9), np.nan))).all()


def test_a_huge_outlier_leaves_the_result_finite():
    image = np.random.default_rng(0).normal(size=(64, 300)).astype(np.float32)
    image[30, 10] = np.finfo(np.float32).min
    result = denoise(image, 1)
    assert np.isfinite(result).all()
    assert result[:, 150:].std() < 0.2


def test_further_axes_are_separate_pictures(colour):
    stack = np.stack([colour, colour[::-1] // 2])
    expected = np.stack([denoise(page, model="fast") for page in stack])
    result = denoise(np.moveaxis(stack, 3, 1), model="fast", channel_axis=1)
    np.testing.assert_array_equal(np.moveaxis(result, 1, 3), expected)
    greys = denoise(stack[..., 0], model="fast", channel_axis=0)
    np.testing.assert_array_equal(greys[1], denoise(stack[1, ..., 0], model="fast"))


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (np.zeros(5), {}, "two axes"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros((5, 5, 5)), {}, "channel_axis"),
        (np.zeros((5, 5, 5)), {"channel_axis": 3}, "channel_axis"),
        (np.zeros((5, 5), complex), {}, "complex"),
        (np.zeros((5, 5)), {"sigma": -1}, "sigma"),
        (np.zeros((5, 5)), {"sigma": np.nan}, "sigma"),
        (np.zeros((5, 5)), {"sigma": 1e200}, "sigma"),
        (np.zeros((5, 5)), {"strength": "1"}, "strength"),
        (np.zeros((5, 5)), {"threads": 0}, "threads"),
        (np.zeros((5, 5)), {"model": "fastest"}, "no such model"),
    ],
)
def test_bad_input_names_its_cause(image, settings, message):
    with pytest.raises(ValueError, match=message):
        denoise(image, **settings)


def test_every_public_name_is_callable():
    assert all(callable(getattr(potdenoise, name)) for name in potdenoise.__all__)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize("call", [potdenoise.denoise, potdenoise.denoise_bands])
def test_masked_pixels_keep_their_mask_and_do_not_reach_the_others(sample_pair, call, dtype):
    noisy = sample_pair("colour")[1][:64, :64].astype(dtype)
    mask = np.zeros(noisy.shape, bool)
    mask[20:30, 20:40] = True
    options = {} if call is potdenoise.denoise else {"band_axis": -1}
    dark, bright = (
        call(np.ma.array(np.where(mask, fill, noisy), mask=mask), **options) for fill in (0, 255)
    )
    assert bright.dtype == dtype
    np.testing.assert_array_equal(bright.mask, mask)
    assert (bright.data[mask] == 255).all()
    np.testing.assert_array_equal(dark.data[~mask], bright.data[~mask])
    assert np.abs(bright - noisy.astype(float)).mean() > 5


def test_a_stack_on_several_threads_equals_its_pictures_alone(sample_pair):
    stack = sample_pair("grey")[1][:200, :60].reshape(5, 40, 60)
    together = potdenoise.denoise(stack[..., None], threads=3, channel_axis=-1)[..., 0]
    np.testing.assert_array_equal(together, [potdenoise.denoise(page) for page in stack])
