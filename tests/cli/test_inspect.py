import json
from pathlib import Path

import imageio.v3 as iio
import pytest
from typer.testing import CliRunner

import potdenoise
from potdenoise.cli import app


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_a_model_is_reported_by_its_settings_whatever_its_file_is_called():
    potdenoise.load_model("paper").save("mine")
    report = json.loads(run("mine", "--json", "-o", "filters.png").stdout)
    assert report["settings"].items() >= {"recipe": "paper", "experts": 99}.items()
    assert iio.imread("filters.png").std() > 20
    assert ["experts", "99"] in map(str.split, run("paper").stdout.splitlines())


def test_an_image_is_reported_by_its_noise(samples):
    result = run(samples / "grey_noisy.png", "--json", "-o", "noise.png")
    assert json.loads(result.stdout)["sigma"] == pytest.approx(20, rel=0.15)
    assert Path("noise.png").exists()
    assert "sigma" in run(samples / "grey_noisy.png").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("papre -o out.png", 1, "paper"),
        ("wiener2 -o out.png", 1, "not trained"),
        ("bad.npz -o out.png", 1, "damaged"),
        ("bad.png -o out.png", 1, "bad.png"),
        ("bad.png -o bad.png", 2, "one of the inputs"),
    ],
)
def test_bad_input_gives_one_line_and_no_picture(arguments, status, cause):
    for name in ("bad.npz", "bad.png"):
        Path(name).write_text("neither")
    result = run(*arguments.split())
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, cause in line) == (status, True)
    assert not Path("out.png").exists()
