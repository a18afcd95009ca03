import os
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import potdenoise
from potdenoise.filters.cascade.conditioning import LARGEST_CHANGE, conditions
from potdenoise.filters.cascade.runner import Runner
from potdenoise.kernels.precision import SETTING, Precision, supported
from potdenoise.training.simulation.measurement import periodogram

SHIPPED = [(name, kind) for name in ("fast", "standard", "best") for kind in ("grey", "colour")]
# The mean and the largest error, in deviations of the noise.
TOLERANCES = {"float32": (1e-5, 2e-4), "int16": (2e-4, 3e-3), "bfloat16": (5e-3, 0.08)}


def case(name, kind, shape=(48, 112)):
    """A shipped cascade, coloured noise's spectrum, a noisy edge and a level map."""
    rng = np.random.default_rng(0)
    channels = 3 if kind == "colour" else 1
    noise = rng.standard_normal((channels, 65, 64), np.float32)
    spectrum = periodogram(0.9 * noise[:, 1:] + 0.4 * noise[:, :-1])
    noisy = rng.standard_normal((channels, *shape), np.float32) + 6 * np.tri(*shape, dtype="f4")
    level = rng.uniform(0.5, 2, shape).astype(np.float32)
    return potdenoise.load_model(name).cascades[kind], spectrum, noisy, level


def runner(cascade, spectrum, precision):
    with mock.patch.dict(os.environ, {SETTING: precision}):
        return Runner(cascade, spectrum)


def whole(planes):
    return slice(0, planes.shape[1]), slice(0, planes.shape[2])


@pytest.mark.parametrize(("name", "kind"), SHIPPED)
def test_the_kernel_equals_the_differentiable_form(name, kind):
    pytest.importorskip("torch")
    from potdenoise.filters.cascade.device import DeviceRunner

    cascade, spectrum, noisy, level = case(name, kind)
    expected = DeviceRunner(cascade, spectrum, "cpu")(noisy, level, whole(noisy))
    assert np.abs(expected - noisy).mean() > 0.3
    for precision in supported():
        result = runner(cascade, spectrum, precision)(noisy, level, whole(noisy))
        typical, largest = TOLERANCES[precision]
        assert np.abs(result - expected).mean() < typical
        np.testing.assert_allclose(result, expected, atol=largest)


@pytest.mark.parametrize("precision", supported()[1:])
@pytest.mark.parametrize("kind", ["grey", "colour"])
@pytest.mark.parametrize("contrast", [1e-3, 0.1, 1.0, 40.0, 1e4])
def test_16_bits_cost_under_a_hundredth_of_a_decibel(sample_pair, rng, precision, kind, contrast):
    """On a photo far from zero, with a blown highlight and a hot pixel."""
    clean = np.moveaxis(np.atleast_3d(sample_pair(kind)[0][100:196, 100:196]), 2, 0) * contrast
    clean[:, 20:40, 20:40] += 1e4
    clean[:, 70, 70] = 1e10
    noisy = (clean + 3000 + rng.standard_normal(clean.shape)).astype(np.float32)
    cascade, spectrum = case("standard", kind)[0], np.ones((len(clean), 32, 32))
    level, ordinary = np.ones((96, 96), np.float32), clean < 1e10

    def decibels(precision):
        result = runner(cascade, spectrum, precision)(noisy, level, whole(noisy))
        return 10 * np.log10(np.mean((result - (clean + 3000))[ordinary] ** 2))

    # Of a blank picture's noise 2% is left, so the same rounding counts for more.
    assert decibels(precision) < decibels(Precision.FLOAT32) + (0.03 if contrast < 0.1 else 0.01)


def test_a_model_with_a_floor_runs_in_float32():
    cascade, spectrum, noisy, level = case("standard", "grey")
    leaky = tuple(replace(stage, floor=stage.floor + 0.01) for stage in cascade)
    first, *others = (runner(leaky, spectrum, each) for each in supported())
    for run in (Runner(leaky, spectrum), *others):
        np.testing.assert_array_equal(*(r(noisy, level, whole(noisy)) for r in (run, first)))


def test_stages_of_odd_sizes_that_leave_planes_alone_equal_the_differentiable_form():
    pytest.importorskip("torch")
    from potdenoise.filters.cascade.device import DeviceRunner

    def narrowed(stage, read, written):
        by_filter = {name: getattr(stage, name)[..., :29] for name in ("pooling", "bias", "floor")}
        stage = replace(stage, **by_filter, log_gain=stage.log_gain[:, :13])
        return replace(
            stage,
            analysis=stage.analysis[:29, :read],
            synthesis=stage.synthesis[:29, :written],
            pooling=stage.pooling[:13],
            spread=stage.spread[:29, :13],
        )

    cascade, spectrum, noisy, level = case("standard", "grey")
    planes = [(1, 1), (2, 2), (1, 1), (2, 1), (1, 2), (1, 2)]
    cascade = tuple(narrowed(stage, *pair) for stage, pair in zip(cascade, planes, strict=False))
    expected = DeviceRunner(cascade, spectrum, "cpu")(noisy, level, whole(noisy))
    assert np.abs(expected - noisy).mean() > 0.05
    for precision in supported():
        result = runner(cascade, spectrum, precision)(noisy, level, whole(noisy))
        np.testing.assert_allclose(result, expected, atol=TOLERANCES[precision][1])


@given(st.sampled_from(SHIPPED), st.sampled_from(supported()), st.data())
def test_any_wanted_region_equals_that_part_of_the_whole(model, precision, data):
    cascade, spectrum, noisy, level = case(*model, shape=(96, 160))
    edges = (st.lists(st.integers(0, n), min_size=2, max_size=2, unique=True) for n in level.shape)
    wanted = tuple(slice(*sorted(data.draw(pair))) for pair in edges)
    run = runner(cascade, spectrum, precision)
    expected = run(noisy, level, whole(noisy))[:, *wanted]
    np.testing.assert_array_equal(run(noisy, level, wanted), expected)


def test_no_pixel_changes_by_more_than_the_bound():
    cascade, spectrum, noisy, level = case("fast", "grey")
    noisy *= 1e4
    change = Runner(cascade, spectrum)(noisy, level, whole(noisy)) - noisy
    assert (np.abs(change) <= LARGEST_CHANGE * np.sqrt(spectrum.mean() * level) + 0.01).all()


def test_window_covariances_match_those_of_drawn_noise():
    white = np.random.default_rng(0).standard_normal((1, 1025, 1024), np.float32)
    noise = 0.8 * white[:, 1:] + 0.6 * white[:, :-1]
    cascade = potdenoise.load_model("fast").cascades["grey"]
    predicted = conditions(periodogram(noise), cascade).covariance[2, 4][0]
    halved = noise.reshape(512, 2, 512, 2).mean(axis=(1, 3))
    windows = halved.reshape(64, 8, 64, 8).swapaxes(1, 2).reshape(-1, 64)
    np.testing.assert_allclose(predicted, np.cov(windows.T), atol=0.04)


@pytest.mark.usefixtures("in_float32")
def test_narrow_vectors_under_bounds_checking_give_the_same_picture(tmp_path):
    """Compiled for a plain processor, this also runs the blocks that AVX2 and Arm get."""
    script = """
import sys, numpy as np, potdenoise
image = np.load(sys.argv[1])
for part in (image[:1, :1], image[:5, :33, 0], image[:, :, 0], image[:17]):
    potdenoise.denoise(part, 20, threads=3)
np.save(sys.argv[1], potdenoise.denoise(image, 20, "fast", threads=3))
"""
    image = np.random.default_rng(0).normal(100, 20, (150, 531, 3))
    np.save(tmp_path / "image.npy", image)
    settings = {"BOUNDSCHECK": "1", "CACHE_DIR": str(tmp_path), "CPU_NAME": "generic", "OPT": "1"}
    environment = os.environ | {f"NUMBA_{name}": value for name, value in settings.items()}
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "image.npy"], env=environment, check=True
    )
    expected = potdenoise.denoise(image, 20, "fast")
    np.testing.assert_allclose(np.load(tmp_path / "image.npy"), expected, atol=0.01)


@pytest.mark.parametrize(("name", "kind"), SHIPPED)
def test_nothing_is_left_over_from_the_tile_before(name, kind):
    cascade, spectrum, noisy, level = case(name, kind, shape=(96, 160))
    run, wanted = Runner(cascade, spectrum), np.s_[40:50, 70:160]
    expected = run(noisy, level, wanted)
    _, _, larger, its_level = case(name, kind, shape=(128, 256))
    run(larger * np.nan, its_level, whole(larger))
    np.testing.assert_array_equal(run(noisy, level, wanted), expected)
