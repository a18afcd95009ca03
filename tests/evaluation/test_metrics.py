import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from potdenoise.evaluation.metrics import Scorer, peak_of, psnr
from potdenoise.image.tiles import CACHED_GRAIN


def ssim(clean, image, hidden=None):
    return Scorer(clean, peak_of(clean), hidden).ssim(image)


@pytest.mark.parametrize(
    ("dtype", "peak"), [(np.uint8, 255), (np.uint16, 65535), (np.int16, 32767), (np.float32, 1)]
)
def test_the_peak_is_the_types_maximum(dtype, peak):
    ones = np.ones((4, 4), dtype)
    assert psnr(ones, 0 * ones) == psnr(0 * ones, ones) == pytest.approx(20 * np.log10(peak))


def test_one_error_is_taken_over_all_channels():
    reference = np.zeros((4, 4, 3))
    assert psnr(reference, reference + np.array([0.3, 0, 0])) == pytest.approx(-10 * np.log10(0.03))


def test_equal_images_have_an_infinite_psnr():
    assert psnr(np.eye(3), np.eye(3)) == np.inf


def test_floats_outside_zero_to_one_need_a_peak():
    reference = np.full((4, 4), 50.0)
    with pytest.raises(ValueError, match="peak"):
        psnr(reference, reference + 1)
    assert psnr(reference, reference + 1, peak=100) == pytest.approx(40)


def test_shapes_that_would_broadcast_are_refused():
    with pytest.raises(ValueError, match="shape"):
        psnr(np.zeros((4, 4)), np.zeros((4, 1)))


def test_ssim_is_wangs_formula_with_gaussian_weights_and_the_population_covariance():
    first, second = np.random.default_rng(0).integers(0, 256, (2, 16, 20)).astype(float)
    second = (first + second) / 2
    taps = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    weights = np.outer(taps, taps) / taps.sum() ** 2
    x, y, xx, yy, xy = (
        (sliding_window_view(plane, (11, 11)) * weights).sum(axis=(2, 3))
        for plane in (first, second, first**2, second**2, first * second)
    )
    luminance = (2 * x * y + 2.55**2) / (x**2 + y**2 + 2.55**2)
    structure = (2 * (xy - x * y) + 7.65**2) / (xx - x**2 + yy - y**2 + 7.65**2)
    assert ssim(first.astype(np.uint8), second) == pytest.approx((luminance * structure).mean())


def test_an_image_smaller_than_the_window_has_no_ssim():
    assert np.isnan(ssim(np.eye(10), np.eye(10)))


def test_tiles_give_the_whole_images_figures(sample_pair, monkeypatch):
    monkeypatch.setattr("potdenoise.evaluation.metrics.SAMPLES_FOR_A_THREAD", CACHED_GRAIN)
    clean, noisy = sample_pair("colour")
    assert clean[..., 0].size > 2 * CACHED_GRAIN
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
    assert ssim(clean, noisy) == pytest.approx(structural_similarity(clean, noisy, **options))
    assert psnr(clean, noisy) == pytest.approx(peak_signal_noise_ratio(clean, noisy))


@pytest.mark.parametrize("metric", [psnr, ssim])
def test_what_hidden_pixels_hold_does_not_count(sample_pair, metric):
    clean, noisy = sample_pair("colour")
    hidden = np.zeros(clean.shape[:2], bool)
    hidden[:, 300:] = True
    score = metric(clean, noisy, hidden=hidden)
    assert metric(clean, np.where(hidden[..., None], 0, noisy), hidden=hidden) == score
    assert score == pytest.approx(metric(clean[:, :300], noisy[:, :300]), rel=0.02)
