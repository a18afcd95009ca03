import json

import numpy as np
import pytest
import tifffile
import zarr

import potdenoise
from potdenoise.engine import plan


@pytest.fixture
def cube(photo):
    """Nine bands of one material."""
    clean = potdenoise.denoise(photo[..., 0], 20, "fast") * np.linspace(2, 4, 9)[:, None, None]
    return (500 + clean + np.random.default_rng(0).normal(0, 15, clean.shape)).astype(np.uint16)


def together(cube):
    return potdenoise.denoise_bands(cube, model="fast")


def apart(cube):
    return np.array([potdenoise.denoise(band, model="fast") for band in cube])


@pytest.mark.parametrize(
    ("layout", "option", "method"),
    [
        ({"planarconfig": "separate"}, [], together),
        ({"planarconfig": "separate"}, ["--no-bands"], apart),
        ({"ome": True, "metadata": {"axes": "CYX"}}, [], together),
        ({"imagej": True, "metadata": {"axes": "TYX"}}, ["--no-neighbours"], apart),
        ({}, ["--bands"], together),
    ],
)
def test_declared_bands_go_together_and_pages_if_asked(denoise_files, cube, layout, option, method):
    tifffile.imwrite("in.tif", cube, photometric="minisblack", **layout)
    record = json.loads(denoise_files("in.tif", "-o", "out.tif", "--json", *option).stdout)
    assert (tifffile.imread("out.tif") == method(cube)).all()
    if method is together:
        assert record["components"] == 1
        np.testing.assert_allclose(record["band_sigma"], [15] * 9, rtol=0.15)


def test_each_time_point_is_a_cube_unless_it_is_too_large(denoise_files, cube, monkeypatch):
    series = np.stack([cube, cube[:, ::-1]], axis=1)
    zarr.create_array("in.zarr", data=series, chunks=(4, 1, 32, 32), dimension_names=list("ctyx"))
    assert "components kept: 1" in denoise_files("in.zarr", "-o", "out.zarr").stdout
    assert (zarr.open_array("out.zarr")[:, 1] == together(series[:, 1])).all()
    monkeypatch.setattr(plan, "LARGEST_DEFAULT_CUBE", 1000)
    assert (
        "one by one"
        in denoise_files("in.zarr", "-o", "out.zarr", "--force", "--no-neighbours").stderr
    )
    assert (zarr.open_array("out.zarr")[:, 0] == apart(cube)).all()


def test_alpha_is_no_band_and_hides_pixels_from_the_fit(denoise_files, cube):
    pixels = np.dstack([*cube[:8], np.full_like(cube[0], 65535)])
    pixels[:9, :9] = [60000] * 8 + [0]
    layout = {"photometric": "minisblack", "planarconfig": "contig", "extrasamples": [0] * 7 + [2]}
    tifffile.imwrite("in.tif", pixels, **layout)
    record = json.loads(denoise_files("in.tif", "-o", "out.tif", "--json").stdout)
    result = tifffile.imread("out.tif")
    assert (result[:9, :9] == pixels[:9, :9]).all() and (result[..., 8] == pixels[..., 8]).all()
    np.testing.assert_allclose(record["band_sigma"], [15] * 8, rtol=0.15)
