import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import potdenoise
from potdenoise.files import png


@pytest.fixture
def make(denoise_files, photo):
    def save(*names):
        for name in map(Path, names):
            name.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo).save(name)

    return save


def listing(folder="."):
    return sorted(
        str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()
    )


def test_the_command_gives_what_the_api_gives_and_reports_the_noise(denoise_files, make, photo):
    make("in.png")
    record = json.loads(denoise_files("in.png", "-o", "out.png", "--json").stdout)
    assert (potdenoise.denoise(photo, model="fast") == Image.open("out.png")).all()
    assert record.pop("seconds") > 0
    assert record == {
        "input": "in.png",
        "output": "out.png",
        "status": "ok",
        "sigma": potdenoise.estimate_noise(photo).sigma,
        "model": "fast",
        "treated_as": [],
        "error": None,
    }
    assert f"sigma {record['sigma']:.4g} (estimated)" in denoise_files("in.png").stdout
    assert denoise_files("in.png", "-q", "--force").output == ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "empty"), (b"some text", "not an image"), (400, "cut short")],
)
def test_a_bad_file_gives_one_line_and_writes_nothing(denoise_files, samples, content, cause):
    if isinstance(content, int):
        content = (samples / "grey_noisy.png").read_bytes()[:content]
    if content is not None:
        Path("in.png").write_bytes(content)
    (line,) = denoise_files("in.png", "-o", "out.png", status=1).stderr.splitlines()
    assert line.startswith("in.png: ") and cause in line
    assert listing() in ([], ["in.png"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.png --sigma -1", "sigma must be"),
        ("a.png --strength nan", "strength must be"),
        ("a.png --threads 0", "threads must be"),
        ("a.png --model b.png", "damaged"),
        ("a.png --format gif", "not known"),
        ("a.png -o out.xyz", "must end in"),
        ("a.png -o out.png --format jpg", "contradicts"),
        ("a.png -o ./a.png --force", "overwrite an input"),
        (". -o . --force", "overwrite an input"),
        ("a.png b.png -o out.png", "Give a folder"),
        ("a.png sub/a.png -o out", "would both become"),
        ("a.png -o - --json", "standard output"),
        ("a.png --force --skip-existing", "contradict"),
        ("a.png b.png --compare c.png", "one image"),
        ("a.png --compare a.png", "one of the inputs"),
        ("a.png -o c.png --compare c.png", "the output too"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(denoise_files, make, arguments, cause):
    make("a.png", "b.png", "sub/a.png")
    (line,) = denoise_files(*arguments.split(), status=2).stderr.splitlines()
    assert cause in line and listing() == ["a.png", "b.png", "sub/a.png"]


def test_a_link_to_the_input_is_the_input(denoise_files, make):
    make("a.png")
    os.link("a.png", "hard.png")
    Path("soft.png").symlink_to("a.png")
    for name in ("hard.png", "soft.png"):
        assert "overwrite an input" in denoise_files("a.png", "-o", name, status=2).stderr


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 2, 3), (40, 40)])
def test_flat_and_tiny_images_come_back_as_they_were(denoise_files, shape):
    Image.fromarray(np.full(shape, 77, np.uint8)).save("in.png")
    denoise_files("in.png", "-o", "out.png")
    np.testing.assert_array_equal(Image.open("out.png"), np.full(shape, 77, np.uint8), strict=True)


def test_a_tree_is_mirrored_and_one_bad_file_does_not_stop_it(denoise_files, make):
    names = ["A [1].PNG", "b.JPG", "sub/снимок 夜.tif", "[bold]\x1b.png"]
    make(*(f"in/{name}" for name in names))
    for name in ("broken.png", "notes.txt", "shot.AVIF", "._b.JPG"):
        Path("in", name).write_text("no image")
    result = denoise_files("in", "-r", "-o", "in/clean", status=1)
    assert listing("in/clean") == sorted(names) and "\x1b" not in result.output
    assert result.stderr.endswith(
        "4 denoised, 1 failed, 1 in formats that cannot be read (.avif).\n"
    )
    Path("in/clean/b.JPG").unlink()
    again = denoise_files("in", "-r", "-o", "in/clean", "--skip-existing", "--json", status=1)
    statuses = [json.loads(line)["status"] for line in again.stdout.splitlines()]
    assert statuses == ["skipped", "skipped", "ok", "failed", "skipped"]
    assert listing("in/clean") == sorted(names)


def test_a_second_run_neither_replaces_nor_denoises_its_own_outputs(denoise_files, make):
    make("a.png")
    denoise_files(".")
    Path("a_denoised.png").write_bytes(b"edited")
    assert "--force" in denoise_files(".", status=2).stderr
    assert Path("a_denoised.png").read_bytes() == b"edited"
    denoise_files(".", "--force")
    denoise_files("a.png", "a_denoised.png", "--force")
    assert listing() == ["a.png", "a_denoised.png"] and Image.open("a_denoised.png").size


def test_format_renames_and_converts(denoise_files, make):
    make("in/a.png", "in/b.ome.tif")
    denoise_files("in", "-o", "out", "--format", "JPEG")
    assert listing("out") == ["a.jpeg", "b.jpeg"] and Image.open("out/b.jpeg").format == "JPEG"


def test_pipes_carry_the_image_and_nothing_else(denoise_files, make):
    make("in.tif")
    denoise_files("in.tif", "-o", "out.png")
    piped = denoise_files("-", "--format", "png", stdin=Path("in.tif").read_bytes())
    assert piped.stdout_bytes == Path("out.png").read_bytes()


@pytest.mark.parametrize(
    ("trouble", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (OSError(errno.ENOSPC, "No space"), 1, "out.png: No space"),
    ],
)
def test_a_write_that_stops_leaves_the_old_file(
    denoise_files, make, monkeypatch, trouble, status, message
):
    def stop(*arguments):
        raise trouble

    make("in.png")
    Path("out.png").write_bytes(b"old")
    monkeypatch.setattr(png, "_compress", stop)
    assert message in denoise_files("in.png", "-o", "out.png", status=status).stderr
    assert listing() == ["in.png", "out.png"] and Path("out.png").read_bytes() == b"old"


def test_compare_draws_before_and_after(denoise_files, make):
    make("in.png")
    denoise_files("in.png", "--compare", "both.png")
    assert np.asarray(Image.open("both.png")).std() > 0


def test_a_stacks_pages_on_several_threads_keep_their_order_and_own_noise(denoise_files):
    deviations = np.arange(10, 150, 10)[:, None, None]
    stack = np.random.default_rng(0).normal(1000, deviations, (14, 40, 48)).astype(np.uint16)
    tifffile.imwrite("in.tif", stack)
    denoise_files("in.tif", "-o", "out.tif", "--threads", 3)
    expected = [potdenoise.denoise(page, model="fast") for page in stack]
    np.testing.assert_array_equal(tifffile.imread("out.tif"), expected)
