import json

import numpy as np
import pytest
import tifffile
import zarr
from astropy.io import fits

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


def test_a_cube_has_its_hot_pixels_mended_on_request(denoise_files, cube):
    cube[3, 20, 30] += 3000
    tifffile.imwrite("in.tif", cube, photometric="minisblack", planarconfig="separate")
    denoise_files("in.tif", "-o", "kept.tif")
    assert "hot pixels" in denoise_files("in.tif", "-o", "mended.tif", "--hot-pixels").stdout
    kept, mended = (tifffile.imread(name)[3, 20, 30] for name in ("kept.tif", "mended.tif"))
    assert int(kept) - int(mended) == pytest.approx(3000, rel=0.05)


def test_a_fits_cube_keeps_the_flux_of_faint_sources_in_one_band(denoise_files, rng):
    rows, columns = np.indices((160, 160)) % 32 - 16
    sources = 1.5 * np.exp(-(rows**2 + columns**2) / 4.5)
    cube = rng.normal(0, 1, (12, 160, 160)) + 5 * np.sin(np.arange(160) / 9)
    cube[5] += sources
    fits.writeto("in.fits", cube.astype(np.float32), fits.Header({"CTYPE3": "WAVE"}))
    record = json.loads(denoise_files("in.fits", "-o", "out.fits", "--json").stdout)
    assert record["treated_as"] == ["bands", "keep flux"]
    change = fits.getdata("out.fits") - cube
    assert change.std() > 0.8
    assert abs(change[5][np.hypot(rows, columns) < 8].sum()) < 0.15 * sources.sum()
