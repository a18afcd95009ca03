import csv
import io
import json

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

from potdenoise.cli import app

RAMP = np.add.outer(np.arange(40), 4 * np.arange(50)).astype(np.uint8)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).integers(0, 20, RAMP.shape, np.uint8)
    for folder, image in {"clean": RAMP, "noisy": RAMP + noise, "out": RAMP + 1}.items():
        (tmp_path / folder).mkdir()
        iio.imwrite(tmp_path / folder / "a.png", image)
        iio.imwrite(tmp_path / folder / "=b[red].png", image.T)


def run(arguments):
    return CliRunner().invoke(app, ["eval", *arguments.split()])


def test_json_has_every_image_sigma_and_method():
    report = json.loads(run("clean --sigma 10 --sigma 25 --model wiener2 --seed 4 --json").stdout)
    assert report["protocol"] == {"seed": 4, "blind": False, "clip": False}
    assert len(report["images"]) == 2 * 2 * 3
    assert {score["image"] for score in report["images"]} == {"a.png", "=b[red].png"}
    assert [(mean["sigma"], mean["method"]) for mean in report["mean"]] == [
        (sigma, method) for sigma in (10, 25) for method in ("noisy", "wiener2", "wiener2 model")
    ]


def test_the_table_gives_the_means_and_the_baselines_window():
    table = run("clean --noisy noisy --result out").stdout
    assert f"{20 * np.log10(255):.2f}" in next(row for row in table.split("\n") if "result" in row)
    assert "wiener2's best window: " in table


def test_csv_holds_the_fields_of_json_and_no_formula():
    rows = list(csv.DictReader(io.StringIO(run("clean --result out --csv").stdout)))
    scores = json.loads(run("clean --result out --json").stdout)["images"]
    assert list(rows[0]) == list(scores[0])
    assert [row["image"] for row in rows] == ["'=b[red].png", "a.png"]
    assert [float(row["psnr"]) for row in rows] == [score["psnr"] for score in scores]


def test_min_psnr_judges_the_result_but_not_the_baselines():
    assert run("clean --noisy noisy --result out --min-psnr 48").exit_code == 0
    missed = run("clean --noisy noisy --result out --min-psnr 49 --json")
    assert missed.exit_code == 1
    assert "result has 48.131 dB" in missed.stderr
    assert json.loads(missed.stdout)["mean"]


@pytest.mark.parametrize("use", ["--sigma 5 --sigma 0 --model wiener2", "--result clean"])
def test_the_plot_is_drawn_with_or_without_sigma(use):
    assert run(f"clean {use} --plot plot.png").exit_code == 0
    assert iio.imread("plot.png").std() > 0


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("clean", 2, "--sigma"),
        ("clean --sigma -1", 2, "0 or more"),
        ("clean --sigma 5 --json --csv", 2, "--csv"),
        ("clean --result out --model paper", 2, "only scores"),
        ("clean --result out --plot out/a.png", 2, "input"),
        ("clean --sigma 5 --threads 0", 2, "threads"),
        ("gone --sigma 5", 1, "gone"),
        ("clean --sigma 5 --model gone.npz", 1, "gone.npz"),
        ("clean --result out/a.png", 1, "Give a folder"),
        ("clean/a.png --result out/=b[red].png", 1, "shape"),
    ],
)
def test_a_bad_call_gets_one_line_and_no_report(arguments, status, cause):
    outcome = run(arguments)
    assert (outcome.exit_code, outcome.stdout) == (status, "")
    (line,) = outcome.stderr.splitlines()
    assert cause in line


def mean_psnr(arguments, method):
    means = json.loads(run(f"{arguments} --json").stdout)["mean"]
    return next(mean["psnr"] for mean in means if mean["method"] == method)


def write_mosaic(path, pixels):
    fits = pytest.importorskip("astropy.io.fits")
    sites = pixels[0] * np.tile([[0.6, 1], [1, 0.4]], (32, 32))
    fits.writeto(path, sites.astype(np.uint8), fits.Header({"BAYERPAT": "RGGB"}))


def write_cut_out(path, pixels):
    alpha = 255 * np.tri(64, k=20, dtype=np.uint8)
    iio.imwrite(path, np.dstack([*pixels[:3] * (alpha > 0), alpha]))


def write_series(path, pixels):
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": "TYX"})


@pytest.fixture
def frames(sample_pair):
    """Clean and noisy, of a scene that does not move."""
    clean = np.array([sample_pair("grey")[0][100:164, 100:164]] * 8)
    noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    return clean, noisy.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("suffix", "write", "options"),
    [
        ("fits", write_mosaic, ""),
        ("png", write_cut_out, ""),
        ("tif", write_series, ""),
        ("npy", np.save, "--axes ZYX --threads 2"),
    ],
)
def test_a_file_is_denoised_as_the_denoise_command_would(frames, suffix, write, options):
    for name, pixels in zip("cn", frames, strict=True):
        write(f"{name}.{suffix}", pixels)
    call = f"denoise n.{suffix} -o r.{suffix} {options}"
    assert CliRunner().invoke(app, call.split()).exit_code == 0
    scoring = f"c.{suffix} --noisy n.{suffix} --result r.{suffix} --model standard {options}"
    own, written, noisy = (mean_psnr(scoring, name) for name in ("standard", "result", "noisy"))
    assert own == written > noisy + 3


def test_each_frame_gets_noise_of_its_own_which_its_neighbours_then_help_to_remove(frames):
    np.save("still.npy", frames[0])
    alone, together = (
        mean_psnr(f"still.npy --sigma 20 --axes {axes}", "standard") for axes in ("QYX", "TYX")
    )
    assert together > alone + 2


def test_transparent_pixels_are_not_scored(frames):
    write_cut_out("cut.png", frames[0])
    pixels = iio.imread("cut.png")
    iio.imwrite("other.png", np.where(pixels[..., 3:], pixels[..., :3] ^ 1, 200))
    assert mean_psnr("cut.png --result other.png", "result") == pytest.approx(20 * np.log10(255))
    assert mean_psnr("cut.png --sigma 20", "standard") > mean_psnr("cut.png --sigma 20", "wiener2")


def test_one_thread_starts_no_others_and_scores_as_several_do(monkeypatch, samples):
    call = f"{samples / 'colour_clean.png'} --sigma 20 --model fast --threads"
    several = mean_psnr(f"{call} 3", "fast")
    monkeypatch.setattr("potdenoise.threads.ThreadPoolExecutor", None)
    assert mean_psnr(f"{call} 1", "fast") == several


def test_a_no_data_value_does_not_count_against_the_range_of_floats():
    for name, error in ("c.tif", 0), ("r.tif", 0.01):
        pixels = np.where(RAMP < 20, -9999, RAMP / 255 + error)
        tifffile.imwrite(name, pixels, extratags=[(42113, "s", 0, "-9999")])
    assert mean_psnr("c.tif --result r.tif", "result") == pytest.approx(40)


def test_one_sigma_for_files_of_different_depths_is_warned_of():
    assert "units" not in run("clean --sigma 10 --model wiener2").stderr
    iio.imwrite("clean/deep.png", RAMP.astype(np.uint16) * 257)
    outcome = run("clean --sigma 10 --model wiener2")
    assert outcome.exit_code == 0
    assert "deep.png has uint16" in outcome.stderr


def test_a_file_that_is_named_twice_counts_once(tmp_path):
    assert "over 2 images" in run(f"clean {tmp_path / 'clean/a.png'} --result out").stdout
