"""Outputs that show nothing to anyone new, runs that are ended, and input that cannot be used."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zarr
from PIL import Image
from typer.testing import CliRunner

from potdenoise.archive import SHIPPED, read_archive
from potdenoise.atomic import replacing
from potdenoise.batch.plan import Request, make_plan
from potdenoise.cli import app

# The signal comes while Zarr's threads are writing chunks.
SIGNALLED = """
import itertools, os, sys, zarr
from potdenoise.cli import main
number, count, write = int(sys.argv.pop()), itertools.count(), zarr.storage.LocalStore.set
async def signalling(*arguments):
    if next(count) == 20:
        os.kill(os.getpid(), number)
    await write(*arguments)
zarr.storage.LocalStore.set = signalling
main()
"""


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize(("given", "wanted"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644)])
def test_an_output_is_no_more_readable_than_its_input(denoise_files, photo, given, wanted):
    np.save("in.npy", photo)
    Path("in.npy").chmod(given)
    Path("old.png").touch()
    denoise_files("in.npy", "-o", "old.png", "--compare", "both.png")
    denoise_files("in.npy", "-o", "a.zarr")
    denoise_files("a.zarr", "-o", "b.zarr")
    files = ["old.png", "both.png", "a.zarr/zarr.json", "b.zarr/c/0/0/0"]
    assert {mode(name) for name in files} == {wanted}
    assert mode("b.zarr") == mode("b.zarr/c") == wanted | wanted >> 2 & 0o111


def test_an_unfinished_output_is_private_too(tmp_path):
    (tmp_path / "in").touch(0o600)
    with replacing(tmp_path / "out", tmp_path / "in") as temporary:
        temporary.write_text("secret")
        assert all(mode(entry) & 0o077 == 0 for entry in tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cleans_up(tmp_path, photo, number):
    zarr.create_array(tmp_path / "in.zarr", data=photo[..., 0], chunks=(4, 4))
    call = ["denoise", tmp_path / "in.zarr", "--sigma", "5", str(int(number))]
    done = subprocess.run([sys.executable, "-c", SIGNALLED, *call], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (128 + number, "Interrupted.")
    assert [path.name for path in tmp_path.iterdir()] == ["in.zarr"]


def test_planning_takes_time_in_proportion_to_the_stores(tmp_path):
    def calls(count):
        for number in range(count):
            (store := tmp_path / str(count) / f"{number}.zarr").mkdir(parents=True)
            (store / "zarr.json").touch()
        events = []
        sys.setprofile(lambda *event: events.append(None))
        try:
            make_plan(Request([str(tmp_path / str(count))]))
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(80) < 5 * calls(20)


def test_other_formats_are_named_and_counted(denoise_files, photo):
    np.save("a.npy", photo)
    Path("download.heic").write_bytes(b"\0\0\0\x1cftypmif1\0\0\0\0mif1avifmiaf")
    Path("IM0001").write_bytes(bytes(128) + b"DICM")
    Path("m31.xisf").write_bytes(b"XISF0100")
    Path("notes.txt").write_text("no image")
    assert denoise_files(".", "-o", "out", status=1).stderr.splitlines()[-2:] == [
        "download.heic: AVIF is not a supported format. Convert the file to TIFF or PNG first.",
        "1 denoised, 1 failed, 2 in formats that cannot be read (.xisf, DICOM).",
    ]


@pytest.mark.parametrize("command", ["denoise", "inspect"])
@pytest.mark.parametrize("scale", [1e153, 1e200, 4e307])
def test_pixels_near_the_float_limit_give_one_line(tmp_path, command, scale):
    np.save(tmp_path / "in.npy", np.random.default_rng(0).normal(0, scale, (32, 32)))
    result = CliRunner().invoke(app, [command, str(tmp_path / "in.npy")], catch_exceptions=False)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and "Scale them down" in line


@pytest.mark.parametrize(("factor", "status"), [(1e37, 2), (1e15, 1)])
def test_a_model_that_overflows_gives_one_line(denoise_files, photo, factor, status):
    model = read_archive(SHIPPED / "fast-grey.npz")
    huge = {
        name: np.sign(array) * factor if array.dtype.kind == "f" else array
        for name, array in model.arrays.items()
    }
    replace(model, arrays=huge).save("huge.npz")
    np.save("in.npy", photo[..., 0])
    result = denoise_files("in.npy", "--model", "huge.npz", "--sigma", 20, "-q", status=status)
    (line,) = result.stderr.splitlines()
    assert "model" in line and not Path("in_denoised.npy").exists()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif"])
@pytest.mark.parametrize("more", [[], ["--region", "0,0,20,20"]])
def test_a_comparison_replaces_an_earlier_one_but_no_photo(denoise_files, photo, suffix, more):
    for name in "a", "b":
        Image.fromarray(photo).save(name + suffix)
    before, call = Path("a" + suffix).read_bytes(), ["b" + suffix, "-o", "c.png", *more]
    assert "did not draw it" in denoise_files("--compare", "a" + suffix, *call, status=2).stderr
    assert Path("a" + suffix).read_bytes() == before
    for _ in range(2):
        denoise_files("--compare", "drawn" + suffix, *call)
    denoise_files("--compare", "a" + suffix, "--force", *call)
    assert Path("a" + suffix).read_bytes() == Path("drawn" + suffix).read_bytes()


def test_a_plot_replaces_an_earlier_one_but_no_photo(photo, tmp_path):
    for name in "ab":
        Image.fromarray(photo).save(tmp_path / f"{name}.png")
    call = ["eval", str(tmp_path / "b.png"), "--result", str(tmp_path / "b.png"), "--plot"]
    outcomes = (CliRunner().invoke(app, [*call, str(tmp_path / f"{name}.png")]) for name in "acc")
    assert [outcome.exit_code for outcome in outcomes] == [2, 0, 0]


def test_a_closed_pipe_ends_a_command_quietly_with_a_status_of_its_own(samples):
    reader, writer = os.pipe()
    os.close(reader)
    call = [sys.executable, "-m", "potdenoise", "eval", clean := samples / "grey_clean.png"]
    done = subprocess.run(
        [*call, "--result", clean, "--csv"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.returncode == 141
    assert b"pipe" not in done.stderr
