"""No-data values and masks in GeoTIFF, and on their way to other formats."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits

import potdenoise
from potdenoise.files.reading import open_image, read_pictures
from potdenoise.image.holes import keep_holes

HOLE = np.add(*np.mgrid[:48, :64]) < 31
LOWEST = np.finfo(np.float32).min


def tagged(text):
    return {"metadata": None, "extratags": [(42113, "s", 0, text, True)]}


def expected(pixels, hole):
    return potdenoise.denoise(np.ma.array(pixels, mask=hole), 20, "fast").data


@pytest.mark.parametrize(
    ("dtype", "marker", "text"),
    [
        ("f4", LOWEST, "-3.4028234663852886e+38"),
        ("f4", LOWEST, "-3.40282e+038"),
        ("f4", LOWEST, "-1.7976931348623157e+308"),
        ("f8", np.finfo(float).min, "-1.79769e+308"),
        ("f4", -9999.9, "-9999,9"),
        ("f4", np.nan, "-1.#IND"),
        ("f4", -np.inf, "-inf"),
        ("i2", 32767, "32767"),
        ("i2", -9999, " -9999.0 "),
        ("u4", 2**32 - 1, "4.294967295e9"),
        ("i8", 2**63 - 1, "9223372036854775807"),
    ],
)
def test_no_data_in_every_spelling(denoise_files, photo, dtype, marker, text):
    pixels = photo[..., 0].astype(dtype)
    pixels[HOLE] = marker
    tifffile.imwrite("in.tif", pixels, **tagged(text))
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 20)
    result = tifffile.imread("out.tif")
    np.testing.assert_array_equal(result[HOLE], pixels[HOLE])
    np.testing.assert_allclose(result[~HOLE], expected(pixels, HOLE)[~HOLE], atol=1)


@pytest.mark.parametrize("text", ["-9999", "nan", "0.5", ""])
def test_a_marker_that_no_pixel_can_hold_is_not_zero(denoise_files, photo, text):
    tifffile.imwrite("in.tif", photo[..., 2], **tagged(text))
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 20)
    assert (tifffile.imread("out.tif") == potdenoise.denoise(photo[..., 2], 20, "fast")).all()


def test_a_hole_in_one_colour_stays_and_does_not_spread(denoise_files, photo):
    pixels = photo.astype(np.int16)
    pixels[HOLE, 1] = -9999
    tifffile.imwrite("in.tif", pixels, photometric="rgb", **tagged("-9999"))
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 20)
    result = tifffile.imread("out.tif")
    assert (result[HOLE] == pixels[HOLE]).all() and result[~HOLE].min() > -50


def test_data_that_lands_on_the_marker_steps_aside():
    result = np.array([0, 0, 3, 5], np.int16)
    keep_holes(result, np.array([9, -9, 0, 7], np.int16), 0)
    assert result.tolist() == [1, -1, 0, 5]


def test_tiles_that_are_left_out_are_no_data(denoise_files, photo):
    tiles = iter([photo[:32, :32, 0].astype(np.int16), None])
    options = {"shape": (32, 64), "dtype": "i2", "tile": (32, 32), "compression": "zlib"}
    tifffile.imwrite("in.tif", tiles, **options, **tagged("-9999.0"))
    denoise_files("in.tif", "-o", "out.tif")
    assert (tifffile.imread("out.tif")[:, 32:] == -9999).all()


def test_a_palettes_no_data_becomes_transparent(denoise_files, photo):
    table = np.random.default_rng(0).integers(256, size=(3, 256), dtype=np.uint16) * 257
    tifffile.imwrite("in.tif", (photo[..., 0] | 1) * ~HOLE, colormap=table, **tagged("0"))
    denoise_files("in.tif", "-o", "out.tif")
    assert (tifffile.imread("out.tif")[..., 3] == 255 * ~HOLE).all()


@pytest.mark.parametrize("kind", ["marker", "nan", "alpha", "mask"])
def test_overviews_average_only_data(denoise_files, photo, kind):
    full = np.where(HOLE, np.nan if kind == "nan" else -9999, photo[..., 0].astype(np.float32))
    options = {"photometric": "minisblack", "metadata": None}
    if kind == "alpha":
        full, options["extrasamples"] = np.dstack([full, np.float32(~HOLE)]), [2]
    with tifffile.TiffWriter("in.tif") as writer:
        for step in (1, 2):
            marks = tagged("-9999") if kind == "marker" and step == 1 else {}
            writer.write(full[::step, ::step], subfiletype=step - 1, **options | marks)
            if kind == "mask":
                writer.write(~HOLE[::step, ::step], subfiletype=3 + step, metadata=None)
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 20)
    keys = (0, 2 if kind == "mask" else 1)
    result, half = (np.atleast_3d(tifffile.imread("out.tif", key=key))[..., 0] for key in keys)
    np.testing.assert_array_equal(result, expected(np.atleast_3d(full)[..., 0], HOLE))
    means = np.ma.array(result, mask=HOLE).reshape(24, 2, 32, 2).mean((1, 3))
    np.testing.assert_allclose(half, means.filled(result[0, 0]), atol=1e-3)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_conversions_keep_the_no_data_value(denoise_files, photo, dtype):
    tifffile.imwrite("in.tif", ((photo[..., 0] | 1) * ~HOLE).astype(dtype), **tagged("0"))
    denoise_files("in.tif", "-o", "a.zarr")
    denoise_files("a.zarr", "-o", "b.tif")
    denoise_files("b.tif", "-o", "c.fits")
    assert (np.isnan(fits.getdata("c.fits", uint=False)) == HOLE).all()


@pytest.mark.parametrize("options", [(), ("--dtype", "uint16")])
@pytest.mark.parametrize("alpha", [False, True])
def test_no_data_becomes_transparent_in_a_picture(denoise_files, photo, alpha, options):
    pixels = np.dstack(
        [(photo | 1) * ~HOLE[..., None], *[np.full_like(photo[..., 0], 255)] * alpha]
    )
    tifffile.imwrite("in.tif", pixels, photometric="rgb", **tagged("0"))
    for name in ("out.png", "out.pam", "out.webp")[: 2 if options else 3]:
        assert "no-data" not in denoise_files("in.tif", "-o", name, *options).stderr
        (page,) = open_image(Path(name))[1].pages
        assert (page.load()[..., 3] == page.white * ~HOLE).all()


def test_a_picture_without_holes_gains_no_alpha(denoise_files, photo):
    tifffile.imwrite("in.tif", photo | 1, **tagged("0"))
    assert not denoise_files("in.tif", "-o", "out.png").stderr
    assert open_image(Path("out.png"))[1].pages[0].alpha is None


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize("name", ["out.npy", "out.pfm"])
def test_no_data_becomes_nan_among_floats(denoise_files, photo, dtype, name):
    tifffile.imwrite("in.tif", np.where(HOLE, -99, photo[..., 0].astype(dtype)), **tagged("-99"))
    assert "no-data" not in denoise_files("in.tif", "-o", name, "--dtype", "float32").stderr
    assert (np.isnan(read_pictures(name)[0]) == HOLE).all()


@pytest.mark.parametrize("name", ["out.npy", "out.pgm", "out.bmp"])
def test_where_nothing_can_mark_holes_they_keep_their_value_and_that_is_said(
    denoise_files, photo, name
):
    tifffile.imwrite("in.tif", (photo[..., 0] | 1) * ~HOLE, **tagged("0"))
    assert "the no-data value" in denoise_files("in.tif", "-o", name).stderr
    assert ((read_pictures(name)[0] == 0) == HOLE).all()
