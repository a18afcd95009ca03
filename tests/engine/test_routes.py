"""Every route to the filter gives one picture, on an image wider than a cascade's margins."""

import json

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from typer.testing import CliRunner

import potdenoise
from potdenoise.cli import app
from potdenoise.engine import chunks
from potdenoise.files.tiff import streaming
from potdenoise.files.zarrs import writer as zarrs


@pytest.fixture(params=["grey", "colour"])
def wide(request, sample_pair):
    noisy = sample_pair(request.param)[1][:250]
    return np.hstack([noisy, noisy[:, ::-1] // 2])[:, :611]


def test_small_blocks_of_files_and_chunks_leave_no_seams(denoise_files, wide, monkeypatch):
    monkeypatch.setattr("potdenoise.files.tiff.pixels.SMALL_PAGE_BYTES", 0)
    monkeypatch.setattr(streaming, "BLOCK_SAMPLES", 20_000)
    monkeypatch.setattr(zarrs, "BLOCK_SAMPLES", 20_000)
    monkeypatch.setattr(chunks, "SMALLEST_SIDE", 1)
    wanted = potdenoise.denoise(wide, model="fast", threads=1)
    tifffile.imwrite("a.tif", wide, tile=(64, 64), compression="zlib")
    zarr.create_array("a.zarr", data=wide, chunks=(70, 90, 3)[: wide.ndim])
    denoise_files("a.tif", "a.zarr", "-o", "out")
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), wanted)
    np.testing.assert_array_equal(zarr.open_array("out/a.zarr")[:], wanted)
    np.testing.assert_array_equal(
        potdenoise.denoise(da.from_array(wide, 101), model="fast"), wanted
    )


@pytest.mark.parametrize("axes", ["QYXS", "SQYX", "YXQS", "QXYS"])
def test_named_axes_may_lie_in_any_order(denoise_files, photo, axes):
    stack = np.stack([photo, photo[::-1] // 2])
    order = ["QYXS".index(name) for name in axes]
    wanted = np.stack([potdenoise.denoise(page, model="fast") for page in stack]).transpose(order)
    stack = stack.transpose(order)
    np.save("a.npy", stack)
    zarr.create_array("a.zarr", data=stack)
    denoise_files("a.npy", "a.zarr", "-o", "out", "--axes", axes)
    for array in stack, da.from_array(stack):
        np.testing.assert_array_equal(potdenoise.denoise(array, model="fast", axes=axes), wanted)
    np.testing.assert_array_equal(np.load("out/a.npy"), wanted)
    np.testing.assert_array_equal(zarr.open_array("out/a.zarr")[:], wanted)


def test_a_files_samples_can_be_named_as_channels(denoise_files, photo):
    tifffile.imwrite("a.tif", photo)
    denoise_files("a.tif", "-o", "b.tif", "--axes", "YXC")
    apart = [potdenoise.denoise(photo[..., channel], model="fast") for channel in range(3)]
    np.testing.assert_array_equal(tifffile.imread("b.tif"), np.dstack(apart))
    assert "as YXS would" in denoise_files("a.tif", "--axes", "TZYX", status=1).stderr


@pytest.mark.parametrize("axes", ["YX", "YYX", "ABC", "TZC"])
def test_axes_that_do_not_fit_are_refused(photo, axes):
    with pytest.raises(ValueError, match="axes"):
        potdenoise.denoise(photo, axes=axes)


def test_saved_noise_gives_what_the_model_itself_does(denoise_files, photo):
    tifffile.imwrite("a.tif", photo)
    call = ["inspect", "a.tif", "--region", "8,0,48,900", "--save", "roll.json"]
    assert CliRunner().invoke(app, call).exit_code == 0
    noise = potdenoise.estimate_noise(photo[:, 8:56])
    record = json.loads(
        denoise_files("a.tif", "-o", "b.tif", "--noise", "roll.json", "--json").stdout
    )
    assert record["sigma"] == noise.sigma
    wanted = potdenoise.denoise(photo, model="fast", noise=noise)
    np.testing.assert_array_equal(tifffile.imread("b.tif"), wanted)
    assert potdenoise.denoise(photo[..., 0], noise="roll.json").std() < photo[..., 0].std()


@pytest.mark.parametrize(
    "damage",
    [{"curve": [1, -1]}, {"spectrum": [[1]]}, {"darkest": "x"}, {"bias": None}, {"format": 99}],
)
def test_a_bad_noise_file_gets_one_line(denoise_files, photo, tmp_path, damage):
    tifffile.imwrite("a.tif", photo)
    CliRunner().invoke(app, ["inspect", "a.tif", "--save", "n.json"])
    path = tmp_path / "n.json"
    for text in json.dumps(json.loads(path.read_text()) | damage), "[", "[]":
        path.write_text(text)
        (line,) = denoise_files("a.tif", "--noise", "n.json", status=2).stderr.splitlines()
        assert line.startswith("n.json: ")


@pytest.mark.parametrize("axes", ["TYX", "CYX"])
def test_four_frames_that_tifffile_saved_as_a_colour_can_be_named(denoise_files, photo, axes):
    frames = np.array([*np.moveaxis(photo, 2, 0), photo[::-1, :, 0]])
    tifffile.imwrite("a.tif", frames, photometric="rgb", planarconfig="separate")
    assert "marked as alpha" in denoise_files("a.tif").stderr
    assert not denoise_files("a.tif", "-o", "b.tif", "--axes", axes).stderr
    apart = [potdenoise.denoise(frame, model="fast") for frame in frames]
    np.testing.assert_array_equal(tifffile.imread("b.tif"), apart)
