import inspect
import json
import signal
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from typer.testing import CliRunner

import potdenoise
from potdenoise.cli import app, train
from potdenoise.training.choices import RECIPES, setting_names
from potdenoise.training.pictures import unflattened
from potdenoise.training.pot.trainer import PotTraining

QUICK = "--window 4 --patches 500 --steps 6 --batch 20"


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch, samples):
    monkeypatch.chdir(tmp_path)
    Path("photos/more").mkdir(parents=True)
    pixels = iio.imread(samples / "colour_clean.png")[:96, :96]
    iio.imwrite("photos/a.png", pixels)
    iio.imwrite("photos/more/b.png", pixels[..., 1].T)
    return pixels


def run(arguments, settings=QUICK):
    return CliRunner().invoke(app, ["train", *settings.split(), *arguments.split()])


def filters(path):
    return potdenoise.load_model(path).experts.filters


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def interrupt(arguments, monkeypatch, ending=signal.SIGINT):
    """Ctrl-C in the middle of the third step."""
    take_step = PotTraining._take_step

    def pressing(training):
        if training.step == 2:
            signal.raise_signal(ending)
        take_step(training)

    with monkeypatch.context() as patched:
        patched.setattr(PotTraining, "_take_step", pressing)
        return run(arguments)


def test_every_setting_of_every_recipe_is_an_option():
    settings = {name for recipe in RECIPES.values() for name in setting_names(recipe)}
    assert settings <= inspect.signature(train.command).parameters.keys()


def test_the_report_says_how_the_model_was_made():
    report = json.loads(run("photos --seed 3 --dimensions 9 --json").stdout)
    assert report.items() >= {"output": "model.npz", "files": 2, "dimensions": 9, "seed": 3}.items()
    assert report.items() >= potdenoise.load_model("model.npz").settings.items()
    assert [entry["step"] for entry in report["held_out"]["history"]] == [1, 2, 3, 4, 5, 6]


def test_ready_cut_patches_give_one_model_as_files_as_a_stack_and_as_rows(photo):
    patches = photo[:32, :32, 0].reshape(8, 4, 8, 4).swapaxes(1, 2).reshape(-1, 4, 4)
    Path("cut").mkdir()
    for index, patch in enumerate(patches):
        iio.imwrite(f"cut/{index:02}.png", patch)
    np.save("stack.npy", patches)
    np.save("rows.npy", patches.reshape(-1, 16))
    for source in ("cut", "stack.npy", "rows.npy"):
        assert run(f"{source} -o {source}.npz").exit_code == 0
        np.testing.assert_array_equal(filters(f"{source}.npz"), filters("cut.npz"))


@pytest.mark.parametrize("width", [64, 90])
def test_one_picture_in_a_npy_is_not_taken_for_rows_of_patches(photo, width):
    np.save("one.npy", photo[:, :width, 0])
    iio.imwrite("one.png", photo[:, :width, 0])
    for source in ("one.npy", "one.png"):
        assert run(f"{source} -o {source}.npz").exit_code == 0
    np.testing.assert_array_equal(filters("one.npy.npz"), filters("one.png.npz"))


def test_rows_of_patches_are_known_even_if_they_are_few(photo):
    patches = photo[..., 0].reshape(8, 12, 8, 12).swapaxes(1, 2).reshape(-1, 12, 12)
    np.testing.assert_array_equal(unflattened(patches.reshape(64, -1)), patches)


def test_a_thumbnail_among_the_photos_is_left_out_and_named(photo):
    assert run("photos -o without.npz").exit_code == 0
    iio.imwrite("photos/icon.png", photo[:3, :3])
    result = run("photos -q")
    assert "icon.png: 3 x 3 pixels" in result.stderr
    np.testing.assert_array_equal(filters("model.npz"), filters("without.npz"))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_any_ending_signal_leaves_a_checkpoint_and_its_own_status(name, monkeypatch):
    if (ending := getattr(signal, name, None)) is None or signal.getsignal(
        ending
    ) == signal.SIG_IGN:
        pytest.skip("this process does not get that signal")
    assert interrupt("photos", monkeypatch, ending).exit_code == 128 + ending
    assert run("photos --resume").exit_code == 0


def test_ctrl_c_then_resume_gives_the_unbroken_model_and_report(monkeypatch):
    whole = json.loads(run("photos --seed 5 -o whole.npz --json").stdout)
    stopped = interrupt("photos --seed 5 -o out/m.npz", monkeypatch)
    assert stopped.exit_code == 130
    assert [path.name for path in Path("out").iterdir()] == ["m.npz.checkpoint"]
    resumed = json.loads(run("photos -o out/m.npz --resume --json", settings="").stdout)
    np.testing.assert_array_equal(filters("out/m.npz"), filters("whole.npz"))
    assert resumed["held_out"] == whole["held_out"]
    assert [path.name for path in Path("out").iterdir()] == ["m.npz"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("photos", "--resume"),
        ("photos --resume --batch 7", "batch"),
        ("photos/a.png --resume", "images"),
    ],
)
def test_a_checkpoint_is_not_lost_to_another_call(arguments, cause, monkeypatch):
    interrupt("photos", monkeypatch)
    before, result = everything(), run(arguments)
    assert result.exit_code != 0
    assert cause in result.stderr
    assert everything() == before


def test_only_a_name_that_the_user_gave_is_replaced():
    Path("model.npz").write_text("mine")
    assert run("photos").exit_code == run("photos -o .").exit_code == 2
    assert Path("model.npz").read_text() == "mine"
    assert run("photos -o model.npz").exit_code == run("photos --force").exit_code == 0
    assert run("photos --from model.npz -o model.npz").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("nowhere", 1, "nowhere"),
        ("empty", 1, "no images"),
        ("flat.png", 1, "flat"),
        ("tiny.png", 1, "--window 3"),
        ("text.png", 1, "text.png"),
        ("text.npy", 1, "text.npy"),
        ("photos --learning-rate 1e6", 1, "diverged"),
        ("photos --from text.npy", 1, "text.npy"),
        ("photos --resume", 2, "no checkpoint"),
        ("photos --recipe best", 2, "no recipe best"),
        ("photos --crop 32", 2, "no setting crop"),
        ("photos --steps 0", 2, "steps"),
        ("photos --seed -1", 2, "seed"),
        ("photos --device cuda", 2, "cascade"),
        ("photos --recipe cascade --from paper", 2, "cannot start"),
        ("photos -o photos/a.png", 2, "one of the inputs"),
        ("photos -o flat.png", 2, "is an image"),
        ("photos -o flat.png/model.npz", 2, "cannot write"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(arguments, status, cause):
    Path("empty").mkdir()
    iio.imwrite("flat.png", np.full((30, 30), 9, np.uint8))
    iio.imwrite("tiny.png", np.eye(3, 20, dtype=np.uint8))
    for name in ("text.png", "text.npy"):
        Path(name).write_text("not pixels")
    before, result = everything(), run(f"-q {arguments}")
    assert (result.exit_code, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert everything() == before
