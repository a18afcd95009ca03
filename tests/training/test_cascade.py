import signal
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import potdenoise
from potdenoise.archive import read_archive
from potdenoise.cli import app
from potdenoise.training.cascade.photos import split_photos
from potdenoise.training.cascade.recipe import CascadeRecipe
from potdenoise.training.cascade.symmetry import is_symmetric

pytest.importorskip("torch")
from potdenoise.training.cascade import trainer as training
from potdenoise.training.cascade.trainer import CascadeTraining

TINY = {"layout": "21:4:16:8+1", "crop": 32, "batch": 2}


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(training, "STEPS_IN_A_ROUND", 16)
    monkeypatch.setattr(training, "HELD_OUT_CROPS", 32)


@pytest.fixture
def photos(sample_pair):
    return np.split(sample_pair("grey")[0], 3)


def test_training_raises_the_psnr_of_a_photo_that_it_never_saw(photos, sample_pair):
    clean, noisy = (image[..., 1] for image in sample_pair("colour"))
    before, after = (
        potdenoise.psnr(clean, potdenoise.denoise(noisy, 20, model))
        for model in (potdenoise.train(photos, "cascade", steps=n, **TINY) for n in (1, 150))
    )
    assert after > before + 0.5


def test_a_resumed_run_ends_with_the_same_weights(photos, tmp_path):
    recipe = CascadeRecipe(steps=40, **TINY)
    straight, stopped = CascadeTraining(photos, recipe), CascadeTraining(photos, recipe)
    list(straight.run())
    list(islice(stopped.run(), 21))
    stopped.checkpoint().save(tmp_path / "checkpoint")
    resumed = CascadeTraining(photos, recipe, checkpoint=read_archive(tmp_path / "checkpoint"))
    assert len(list(resumed.run())) == 19
    np.testing.assert_equal(
        resumed.model().to_archive().arrays, straight.model().to_archive().arrays
    )


def test_fine_tuning_starts_at_the_shipped_weights_and_keeps_the_other_kind(photos, sample_pair):
    tuned = potdenoise.train(photos, start="fast", steps=1, crop=32)
    assert tuned.settings["grey"]["started_from"] == potdenoise.load_model("fast").settings["grey"]
    for kind in ("grey", "colour"):
        noisy = sample_pair(kind)[1][:40, :40].astype(float)
        expected = potdenoise.denoise(noisy, 20, "fast")
        np.testing.assert_allclose(potdenoise.denoise(noisy, 20, tuned), expected, atol=0.01)


@pytest.mark.parametrize("count", [1, 2, 30])
def test_no_pixel_is_both_trained_and_validated_on(count):
    images = np.arange(count * 64 * 64.0).reshape(count, 64, 64) % (64 * 64)
    trained, held_out = split_photos(list(images), 32)
    assert trained and held_out
    assert sum(photo.size for photo in trained + held_out) == images.size
    assert not any(np.shares_memory(one, other) for one in trained for other in held_out)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layout": "13:4:8:8"}, "layout"),
        ({"layout": "1:4:8:99999"}, "layout"),
        ({"crop": 34}, "multiple of 4"),
        ({"white_share": 1.5}, "white_share"),
        ({"steps": 0}, "steps"),
        ({"batch": 1.5}, "whole number"),
        ({"learning_rate": 1e30, "steps": 30}, "diverged"),
    ],
)
def test_settings_that_cannot_work_are_named(photos, settings, message):
    with pytest.raises(ValueError, match=message):
        potdenoise.train(photos, "cascade", **TINY | settings)


def test_the_crop_shrinks_to_what_the_images_allow(photos):
    patches = [photo[:50, :70] for photo in photos]
    assert potdenoise.train(patches, start="fast", steps=1).settings["grey"]["crop"] == 48


def test_fine_tuning_keeps_and_records_the_starting_layout(photos):
    tuned = potdenoise.train(photos, start="standard", steps=1, crop=32)
    assert tuned.settings["grey"]["layout"] == "standard"
    with pytest.raises(ValueError, match="layout must be the starting model's"):
        potdenoise.train(photos, start="standard", layout="fast")


def test_doubling_a_stage_keeps_what_the_model_has_learned(photos, sample_pair):
    deeper = potdenoise.train(photos, start="fast", layout="4221111:8:56:24+1", steps=1, crop=32)
    assert [stage.scale for stage in deeper.cascades["grey"]] == [4, 2, 2, 1, 1, 1, 1]
    clean, noisy = sample_pair("grey")
    before, after = (
        potdenoise.psnr(clean, potdenoise.denoise(noisy, 20, model)) for model in ("fast", deeper)
    )
    assert after == pytest.approx(before, abs=0.1)


@pytest.mark.parametrize("symmetric", [True, False])
def test_training_keeps_the_symmetry_unless_told_not_to(photos, symmetric):
    model = potdenoise.train(photos, "cascade", steps=30, symmetric=symmetric, **TINY)
    assert {is_symmetric(stage) for stage in model.cascades["grey"]} == {symmetric}


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_share_of_white_noise_can_be_set(photos, share):
    run = CascadeTraining(photos, CascadeRecipe(white_share=share, **TINY))
    assert run._pool(run.photos, 20, [0]).white.sum() == 20 * share


def test_any_number_of_threads_simulate_the_same_batches(photos):
    one, three = (CascadeTraining(photos, CascadeRecipe(**TINY), threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.held_out[-1].noisy, three.held_out[-1].noisy)


def test_fine_tuning_a_model_of_format_1_takes_its_floor_away(photos):
    start = potdenoise.load_model(Path(__file__).parents[1] / "data/format_1.npz")
    tuned = potdenoise.train(photos, start=start, steps=6, crop=32)
    assert all(stage.floor.any() for stage in start.cascades["grey"])
    assert not any(stage.floor.any() for stage in tuned.cascades["grey"])


def test_flat_images_are_refused():
    with pytest.raises(ValueError, match="flat"):
        potdenoise.train([np.ones((64, 64))] * 2, "cascade", **TINY)


def test_without_pytorch_the_message_says_how_to_install_it(photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, training.__name__)
    with pytest.raises(ValueError, match=r'pip install "\.\[torch\]"'):
        potdenoise.train(photos, "cascade", **TINY)


def test_the_command_stops_on_ctrl_c_and_resumes(tmp_path, monkeypatch, samples):
    learn = CascadeTraining._learn

    def interrupted_once(self, batch):
        learn(self, batch)
        if self.step == 4:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(CascadeTraining, "_learn", interrupted_once)
    output = tmp_path / "mine.npz"
    call = ["train", str(samples / "colour_clean.png"), "-o", str(output)]
    settings = ["--from", "fast", "--steps", "9", "--crop", "32", "--batch", "1"]
    assert CliRunner().invoke(app, call + settings).exit_code == 130
    assert not output.exists()
    assert CliRunner().invoke(app, [*call, "--resume"]).exit_code == 0
    assert potdenoise.load_model(output).settings["colour"]["steps_done"] == 9
