import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

from potdenoise import estimate_noise
from potdenoise.archive import SHIPPED
from potdenoise.cli import app
from potdenoise.noise.saving import save_noise

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def beside_samples(tmp_path, monkeypatch, samples):
    shutil.copytree(samples, tmp_path / "sample_images")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run_and_print_something(page, beside_samples, capsys):
    namespace = {}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)
    assert capsys.readouterr().out


def shell_examples():
    """Every command of ours in a shell block, but for those that need a cluster."""
    code = "".join(block for page in PAGES for block in blocks(page, "sh"))
    commands = re.findall(r"^for .*?^done|^[^\n]+", code.replace("\\\n", ""), re.M | re.S)
    ours = (line.rpartition("pip install . && ")[2] for line in commands if "potdenoise " in line)
    return [line for line in dict.fromkeys(ours) if "--scheduler" not in line]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, samples, sample_pair):
    """Small files under the names that the examples use."""
    zarr = pytest.importorskip("zarr")
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(samples, folder / "sample_images")
    clean, noisy = (image[:96, :96] for image in sample_pair("colour"))
    sets = ["photos", "my_clean_images", "DATA/photos"]
    sets += [f"DATA/benchmarks/{name}" for name in ("BSD68", "Set12")]
    files = {f"{name}/test0{number}0.png": clean for name in sets for number in (1, 2)}
    names = ["noisy.png", "noisy.jpg", "photo.jpg", "scan.tif", "shots/day/a.jpg"]
    for name, pixels in (files | dict.fromkeys(names, noisy)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    for name in ("phone/IMG_0042.jpg", "roll/01.tif"):
        (folder / name).parent.mkdir()
        Image.fromarray(noisy).save(folder / name)
    save_noise(estimate_noise(noisy), folder / "roll.json")
    # A raw file is known by its content, so a DNG serves under any maker's name.
    dng = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50706, "B", 4, (1, 4, 0, 0))]
    dng.append((50708, "s", 0, "Any camera"))
    for name in ("IMG_0001.CR2", "shoot/IMG_0001.CR2", "burst/1.CR2", "burst/2.CR2"):
        (folder / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(folder / name, noisy[..., 1], photometric="cfa", extratags=dng)
    stack = np.random.default_rng(0).poisson(clean[..., 0], (8, 96, 96)).astype(np.uint16)
    for name in ("stack.ome.tif", "slide.ome.tif", "cube.tif", "burst.tif"):
        tifffile.imwrite(folder / name, stack)
    pytest.importorskip("astropy.io.fits").writeto(folder / "light.fits", stack[0])
    zarr.save_array(folder / "slide.ome.zarr", stack[0])
    np.save(folder / "patches.npy", stack.reshape(-1, 16, 16))
    for name in ("model", "large", "topographic", "complex-cells"):
        shutil.copy(SHIPPED / "paper.npz", folder / f"{name}.npz")
    return folder


@pytest.mark.parametrize("example", shell_examples())
def test_shell_examples_run(example, stand_ins, tmp_path, monkeypatch):
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    program, *words = shlex.split(example, comments=True)
    if program != "potdenoise" or "|" in words or {"?", "*"} & set(example):
        monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        call = ["bash", "-eo", "pipefail", "-c", example]
        done = subprocess.run(call, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return
    if words[0] == "train":
        pytest.importorskip("torch")
        monkeypatch.setattr("potdenoise.training.cascade.trainer.STEPS_IN_A_ROUND", 1)
        monkeypatch.setattr("potdenoise.training.cascade.trainer.HELD_OUT_CROPS", 8)
        # The last value of an option counts.
        words += ["--steps", "2", "--force"]
        words += ["--crop", "32"] if {"cascade", "--from"} & set(words) else ["--patches", "600"]
        words += ["--experts", "400"] if "--experts" in words else []
    if "--resume" in words:
        with monkeypatch.context() as patch:
            patch.setattr("potdenoise.cli.train_run._noting_interruptions", already_interrupted)
            stopped = CliRunner().invoke(app, [word for word in words if word != "--resume"])
        assert stopped.exit_code == 130, stopped.stderr
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr


@contextmanager
def already_interrupted():
    (interrupted := threading.Event()).set()
    yield interrupted


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]
            assert anchor in slugs, target
