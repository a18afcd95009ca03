import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import potdenoise
from potdenoise.archive import SHIPPED, read_archive
from potdenoise.training.simulation.drawings import drawing


@pytest.mark.parametrize("kind", ["grey", "colour"])
def test_each_larger_model_scores_higher(sample_pair, kind):
    clean, noisy = sample_pair(kind)
    best, standard, fast, wiener2 = (
        potdenoise.psnr(clean, potdenoise.denoise(noisy, 20, name))
        for name in ("best", "standard", "fast", "wiener2")
    )
    assert best > standard > fast > wiener2 + 1


@pytest.mark.parametrize(("file", "kind"), [("fast-grey", "colour"), ("fast-colour", "grey")])
def test_a_model_of_one_kind_denoises_the_other(sample_pair, file, kind):
    clean, noisy = sample_pair(kind)
    result = potdenoise.denoise(noisy, 20, SHIPPED / f"{file}.npz")
    assert potdenoise.psnr(clean, result) - potdenoise.psnr(clean, noisy) > 5


def test_as_the_noise_goes_to_zero_sharp_text_is_left_alone():
    text = drawing(96, np.random.default_rng(0))
    for image in (text, text[..., 0]):
        assert np.abs(potdenoise.denoise(image, 0.001) - image).max() < 0.01


def test_a_saved_model_holds_both_kinds_and_how_they_were_made(tmp_path, sample_pair):
    potdenoise.load_model("fast").save(tmp_path / "copy.npz")
    copy = potdenoise.load_model(tmp_path / "copy.npz")
    for kind in ("grey", "colour"):
        assert copy.settings[kind]["layout"] == "fast"
        noisy = sample_pair(kind)[1][:40, :40]
        expected = potdenoise.denoise(noisy, 20, "fast")
        np.testing.assert_array_equal(potdenoise.denoise(noisy, 20, copy), expected)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("grey/1/spread", lambda array: array[:-1]),
        ("grey/2/pooling", np.negative),
        ("grey/0/analysis", np.ravel),
        ("grey/grids", lambda array: array + 1),
        ("grey/grids", lambda array: array[:0]),
    ],
)
def test_weights_that_the_kernel_could_not_run_are_refused(tmp_path, name, damage):
    archive = read_archive(SHIPPED / "fast-grey.npz")
    arrays = archive.arrays | {name: damage(archive.arrays[name])}
    replace(archive, arrays=arrays).save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match="damaged"):
        potdenoise.load_model(tmp_path / "m.npz")


@pytest.mark.usefixtures("in_float32")
def test_the_path_for_gpus_gives_the_kernels_picture_on_the_cpu(sample_pair):
    pytest.importorskip("torch")
    noisy = sample_pair("colour")[1][:150, :301].astype(np.float32)
    # Any name but plain "cpu" goes through PyTorch.
    result = potdenoise.denoise(noisy, model="fast", threads=2, device="cpu:0")
    expected = potdenoise.denoise(noisy, model="fast")
    assert 0 < np.abs(result - expected).max() < 0.02


@pytest.mark.usefixtures("in_float32")
def test_tiles_that_wait_for_the_device_run_as_one_batch(monkeypatch, rng):
    pytest.importorskip("torch")
    from potdenoise.filters.cascade import device

    batches, run = [], device.run_cascade
    monkeypatch.setattr(device, "run_cascade", lambda *a: batches.append(len(a[1])) or run(*a))
    images, sigmas = rng.normal(0, 5, (3, 40, 40)), [3, 5, 8]
    with ThreadPoolExecutor(3) as pool, device._TURN:
        on_device = partial(potdenoise.denoise, model="fast", device="cpu:0")
        results = pool.map(on_device, images, sigmas)
        while len(device._WAITING) < 3:
            time.sleep(0.01)
    assert batches == [3]
    for image, sigma, result in zip(images, sigmas, results, strict=True):
        np.testing.assert_allclose(result, potdenoise.denoise(image, sigma, "fast"), atol=0.01)


def test_a_model_of_format_1_gives_the_picture_that_its_release_gave(sample_pair, tmp_path):
    data = Path(__file__).parents[2] / "data"
    potdenoise.load_model(data / "format_1.npz").save(tmp_path / "again.npz")
    noisy = sample_pair("grey")[1][100:132, 100:132].astype(np.float32)
    for path in (data / "format_1.npz", tmp_path / "again.npz"):
        result = potdenoise.denoise(noisy, 20, path)
        np.testing.assert_allclose(result, np.load(data / "format_1_picture.npy"), atol=1e-3)


@pytest.mark.parametrize("model", ["fast", "standard", "best"])
@pytest.mark.parametrize("kind", ["grey", "colour"])
def test_nothing_rings_at_any_contrast(sample_pair, rng, model, kind):
    clean = sample_pair(kind)[0][:128, :128].astype(float)
    noise = rng.standard_normal(clean.shape)
    assert (
        np.std(potdenoise.denoise(40 * clean + noise, 1, model) - 40 * clean) < 1.005 * noise.std()
    )
    for side, value in (1, 6e4), (1, 1e10), (30, 65535):
        bright = np.zeros(clean.shape[:2], bool)
        bright[50 : 50 + side, 50 : 50 + side] = True
        near = ndimage.binary_dilation(bright, iterations=8) & ~bright
        noisy = clean + 10 * noise
        noisy[bright] += value
        assert (potdenoise.denoise(noisy, 10, model) - clean)[near].std() < 10 * noise[near].std()


def test_a_device_that_is_not_there_is_named():
    pytest.importorskip("torch")
    with pytest.raises(ValueError, match="cuda:99 is not available"):
        potdenoise.denoise(np.zeros((4, 4)), 1, device="cuda:99")
