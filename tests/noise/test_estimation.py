import subprocess
import sys

import numpy as np
import pytest
from imageio.v3 import imread
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from potdenoise import denoise, estimate_noise, psnr
from potdenoise.files.reading import read_pictures
from potdenoise.training.simulation.camera import photograph
from potdenoise.training.simulation.measurement import measure_noise
from potdenoise.training.simulation.tools import through_jpeg

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=["grey", "colour"])
def clean(request, sample_pair):
    return np.atleast_3d(sample_pair(request.param)[0]).astype(np.float32)


def estimate(image):
    return estimate_noise(image, channel_axis=-1)


def deviation_at(noise, brightness):
    knots = np.linspace(noise.darkest, noise.brightest, len(noise.curve))
    return noise.sigma * np.sqrt(np.interp(brightness, knots, noise.curve))


@pytest.mark.parametrize("sigma", [10, 25, 75])
@pytest.mark.parametrize("clip", [False, True])
def test_white_noise_is_found_white_with_its_sigma_before_clipping(clean, rng, sigma, clip):
    noisy = rng.normal(clean, sigma)
    noise = estimate(np.rint(noisy).clip(0, 255) if clip else noisy)
    assert np.ptp(noise.spectrum) == 0
    assert noise.sigma == pytest.approx(sigma, rel=0.05)


def test_correlated_noise_is_found_with_its_spectrum(clean, rng, ring_deviations):
    noisy = clean + ndimage.gaussian_filter(rng.normal(0, 45, clean.shape), (0.8, 0.8, 0))
    found, true = map(ring_deviations, (estimate(noisy), measure_noise(clean, noisy)))
    # The estimate errs on the high side by design.
    np.testing.assert_allclose(found[:, :2], 1.2 * true[:, :2], rtol=0.2)
    # The photo's own finest detail is stronger than the noise's, and hides how weak that is.
    assert (found[:, 2] < found[:, 0] / 3).all()


def test_the_variance_of_counted_photons_is_found_to_follow_brightness(clean, rng):
    noise = estimate(4.0 * rng.poisson(clean / 4))
    brightness = np.quantile(clean.mean(axis=2), [0.1, 0.5, 0.9])
    np.testing.assert_allclose(deviation_at(noise, brightness), np.sqrt(4 * brightness), rtol=0.2)
    assert not noise.bias.any()


def test_noise_is_found_behind_jpeg_with_subsampled_colour_off_the_grid(clean, rng):
    noisy = through_jpeg(rng.normal(clean, 20), 80, 2)[3:, 5:]
    true = measure_noise(clean[3:, 5:], noisy)
    assert estimate(noisy).sigma == pytest.approx(true.sigma, rel=0.2)


def test_simulated_cameras_are_found_with_a_margin_and_never_far_short(colour_photos, rng):
    scene = ndimage.zoom(colour_photos[0][:128, :128].astype(np.float32), (2, 2, 1), order=1)
    shots = [photograph(scene, rng) for _ in range(5)]
    ratios = [estimate(shot).sigma / measure_noise(scene, shot).sigma for shot in shots]
    assert min(ratios) > 0.9
    assert np.median(ratios) < 1.6


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(257, 0, np.uint16), (1 / 255, 0, np.float32), (1e-30, 0, float), (3, -1e9, np.int64)],
)
def test_scale_and_offset_carry_over_to_the_estimate(clean, rng, scale, offset, dtype):
    noisy = photograph(clean, rng).astype(float)
    plain, moved = estimate(noisy), estimate((noisy * scale + offset).astype(dtype))
    assert plain.sigma > 1
    np.testing.assert_allclose(moved.spectrum / scale**2, plain.spectrum, rtol=1e-3)
    np.testing.assert_allclose(moved.curve, plain.curve, rtol=1e-3)
    assert (moved.brightest - offset) / scale == pytest.approx(plain.brightest, rel=1e-4)


@pytest.mark.parametrize("border", [0, 255, np.nan, np.inf, -9999, -3.4e38])
def test_a_wide_border_does_not_change_the_estimate(clean, rng, border):
    framed = np.pad(rng.normal(clean, 12), [(150, 77), (90, 13), (0, 0)], constant_values=border)
    assert estimate(framed).sigma == pytest.approx(12, rel=0.08)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_scattered_missing_pixels_do_not_change_the_estimate(clean, rng, share):
    noisy = rng.normal(clean, 15)
    noisy[rng.random(clean.shape[:2]) < share] = np.nan
    assert estimate(noisy).sigma == pytest.approx(15, rel=0.12)


def test_what_lies_under_transparent_pixels_is_not_noise(colour_photos, rng):
    image = np.dstack([rng.normal(colour_photos[0], 10), np.ones(colour_photos[0].shape[:2])])
    image[:, 100:, :3] += rng.normal(0, 60, image[:, 100:, :3].shape)
    image[:, 100:, 3] = 0
    assert estimate_noise(image).sigma == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 2, 3), (3, 3), (15, 15, 3), (16, 16)])
def test_tiny_images_get_a_finite_estimate(rng, shape):
    assert 0 <= estimate_noise(rng.normal(0, 5, shape)).sigma < 25


@pytest.mark.parametrize("shape", [(1, 3000), (8, 400, 3), (40, 40), (16, 300, 3), (900, 700)])
def test_plain_noise_of_any_shape_is_found(rng, shape):
    assert estimate_noise(rng.normal(100, 5, shape)).sigma == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_an_image_of_one_value_has_no_noise(value):
    assert estimate_noise(np.full((40, 40, 3), value)).sigma == 0


def text(size):
    page = Image.new("L", (300, 200), 255)
    lines = "\n".join(["Pack my box with five dozen liquor jugs, 0123456789. " * 2] * 30)
    ImageDraw.Draw(page).text((2, 2), lines, 0, ImageFont.load_default(size))
    return np.asarray(page)


DOWN, ACROSS = np.indices((160, 256))
NOISE_FREE = {
    "small text": text(8),
    "large text": text(20),
    "black and white text": (text(10) > 128) * 255,
    "ramp": ACROSS,
    "shallow slanted ramp": (ACROSS + DOWN * 0.6) / 13,
    "colour ramps": np.dstack([ACROSS * 0.7, DOWN * 1.5, np.hypot(DOWN - 80, ACROSS - 99)]),
    "chequerboard": (ACROSS + DOWN) % 2 * 200,
    "grid": 255 - 90 * ((ACROSS % 7 == 0) | (DOWN % 5 == 0)),
    "rings": 128 + 100 * np.sin((ACROSS**2 + DOWN**2) / 250),
}


@pytest.mark.parametrize("name", NOISE_FREE)
def test_noise_free_pictures_change_by_one_level_at_most(name):
    image = NOISE_FREE[name].astype(np.uint8)
    assert np.abs(denoise(image, model="fast").astype(int) - image).max() <= 1


def test_a_clean_photo_is_left_nearly_alone(clean):
    assert psnr(clean, denoise(clean, model="fast", channel_axis=-1), 255) > 45


def test_estimating_imports_neither_scipy_s_filters_nor_torch():
    program = (
        "import sys, numpy, potdenoise;"
        "potdenoise.estimate_noise(numpy.random.default_rng(0).random((64, 64, 3)));"
        "sys.exit(len({'torch', 'skimage', 'scipy.ndimage', 'scipy.special'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(("name", "gain"), [("cc15", 3), ("polyu", 1.5), ("fmd", 6)])
def test_real_noise_is_removed(shared_data, name, gain):
    gains = []
    for path in sorted((shared_data / "real-noise" / name / "noisy").iterdir())[::3]:
        (noisy,), (clean,) = map(read_pictures, (path, path.parents[1] / "clean" / path.name))
        gains.append(psnr(clean, denoise(noisy, model="fast")) - psnr(clean, noisy))
    assert min(gains) > 0
    assert np.mean(gains) > gain


def test_crisp_texture_is_no_noise_but_a_raw_converters_maze_is(shared_data):
    rawpy = pytest.importorskip("rawpy")
    assert estimate_noise(imread(shared_data / "photos/cc0/gb82_waves.png")).sigma < 1
    with rawpy.imread(str(shared_data / "raw/canon_550d_magiclantern.dng")) as raw:
        assert estimate_noise(raw.postprocess(use_camera_wb=True)).sigma > 3
