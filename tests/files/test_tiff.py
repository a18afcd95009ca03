from itertools import pairwise

import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

import potdenoise
from potdenoise.cli import app
from potdenoise.files.reading import read_pictures
from potdenoise.files.tiff import streaming


def expected(pixels):
    return potdenoise.denoise(pixels, 20, "fast")


@pytest.fixture
def through(denoise_files):
    def run(pixels, **options):
        tifffile.imwrite("in.tif", pixels, **options)
        denoise_files("in.tif", "-o", "out.tif", "--sigma", 20)
        return tifffile.imread("out.tif")

    return run


def halved(pixels):
    height, width = pixels.shape[:2]
    return pixels.reshape(height // 2, 2, width // 2, 2, -1).mean(axis=(1, 3))


@pytest.mark.parametrize("compression", [None, "lzw", "packbits", "png"])
@pytest.mark.parametrize("tile", [None, (32, 48)])
@pytest.mark.parametrize("order", "<>")
def test_layout_does_not_change_the_result(through, photo, compression, tile, order):
    wide = photo.astype(np.uint8 if compression == "png" else np.uint16)
    options = {"photometric": "rgb", "compression": compression, "tile": tile, "byteorder": order}
    assert (through(wide, **options) == expected(wide)).all()
    planar = through(np.moveaxis(wide, -1, 0), planarconfig="separate", **options)
    assert (np.moveaxis(planar, 0, -1) == expected(wide)).all()


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "zlib"}])
@pytest.mark.parametrize("kind", ["imagej", "shaped"])
def test_a_stack_of_three_stays_a_stack(through, photo, kind, options):
    stack = np.moveaxis(photo, -1, 0)
    calibration = {"resolution": (2.5, 2.5), "metadata": {"axes": "ZYX", "spacing": 0.3}}
    result = through(stack, photometric="minisblack", **{kind: True}, **calibration, **options)
    assert (result == potdenoise.denoise(stack, 20, "fast", axes="ZYX")).all()
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        assert after.series[0].axes == "ZYX" and after.pages.first.resolution == (2.5, 2.5)
        assert after.pages.first.description == before.pages.first.description


def test_a_stack_keeps_its_axes_through_other_formats(denoise_files, photo):
    stack = np.moveaxis(photo, -1, 0).reshape(3, 2, 24, 64)
    np.save("in.npy", stack)
    names = ["in.npy", "a.tif", "b.zarr", "c.fits", "d.npy"]
    for source, output in pairwise(names):
        denoise_files(source, "-o", output, "--strength", 0)
    np.testing.assert_array_equal(np.load("d.npy"), stack, strict=True)


def test_ome_does_not_go_on_pointing_to_the_noisy_file(denoise_files, photo):
    xml = (
        '<OME><Image><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="64" SizeY="48" SizeZ="1"'
        ' SizeC="1" SizeT="1"><TiffData><UUID FileName="a&amp;b.ome.tif">urn:uuid:1</UUID>'
        "</TiffData></Pixels></Image></OME>"
    )
    tifffile.imwrite("a&b.ome.tif", photo[..., 0], description=xml, metadata=None)
    denoise_files("a&b.ome.tif", "--sigma", 20)
    assert (tifffile.imread("a&b_denoised.ome.tif") == expected(photo[..., 0])).all()


def test_a_lookup_table_in_imagej_is_no_palette(through, photo):
    green = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    assert (through(photo[..., 1], imagej=True, colormap=green) == expected(photo[..., 1])).all()


def test_min_is_white_is_read_the_right_way_up(through, photo):
    result = through(255 - photo[..., 0], photometric="miniswhite")
    assert (255 - result == expected(photo[..., 0])).all()
    assert (read_pictures("in.tif")[0] == photo[..., 0]).all()


def test_lab_is_denoised_across_the_sign_of_a_and_b(through):
    lab = np.random.default_rng(0).normal([100, 0, 0], 10, (32, 32, 3)).astype(np.int8)
    result = through(lab.view(np.uint8), photometric="cielab").view(np.int8)
    assert result[4:-4, 4:-4, 1:].std() < 4
    assert np.allclose(read_pictures("out.tif")[0].mean(axis=(0, 1)), 92, atol=4)


def test_black_ink_is_no_alpha(through, photo):
    inks = np.dstack([photo, photo[::-1, :, 0]])
    wanted = np.dstack([expected(photo), expected(inks[..., 3])])
    assert (through(inks, photometric="separated") == wanted).all()


def test_premultiplied_colours_are_denoised_straight(through, photo):
    alpha = (
        np.random.default_rng(0).choice([0.25, 0.5, 1], (*photo.shape[:2], 1)).astype(np.float32)
    )
    result = through(np.dstack([photo * alpha, alpha]), photometric="rgb", extrasamples=[1])
    assert (result[..., 3:] == alpha).all()
    assert np.allclose(result[..., :3] / alpha, expected(photo.astype(np.float32)), atol=0.05)


def test_pixels_without_data_stay_and_do_not_spread(through, photo):
    heights = photo[..., 0].astype(np.float32)
    heights[10:20, 10:20] = np.nan
    marked = through(np.nan_to_num(heights, nan=-9999), extratags=[(42113, "s", 0, "-9999")])
    assert (marked == np.nan_to_num(expected(heights), nan=-9999)).all()


def test_one_page_under_its_stacks_description_is_one_page(through, photo):
    grey, description = photo[..., 0], "ImageJ=1.54\nimages=9\nslices=9\n"
    assert (through(grey, description=description, metadata=None) == expected(grey)).all()


def test_jpeg_inside_tiff_stays_jpeg(through, photo):
    result = through(photo, compression="jpeg", tile=(32, 32))
    assert np.abs(result - expected(tifffile.imread("in.tif")).astype(float)).mean() < 2
    assert Image.open("out.tif").info["compression"] == "jpeg"


def test_a_smaller_page_is_a_picture_of_its_own(denoise_files, photo):
    with tifffile.TiffWriter("in.tif", shaped=False) as writer:
        writer.write(photo)
        writer.write(photo[:24, :32])
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 20)
    assert (tifffile.imread("out.tif", key=1) == expected(photo[:24, :32])).all()


@pytest.mark.parametrize("nested", [True, False])
def test_tiled_bigtiff_streams_and_its_pyramid_is_rebuilt(
    denoise_files, photo, monkeypatch, nested
):
    monkeypatch.setattr("potdenoise.files.tiff.pixels.SMALL_PAGE_BYTES", 0)
    monkeypatch.setattr(streaming, "BLOCK_SAMPLES", 1000)
    monkeypatch.setattr(streaming, "LEVEL_BLOCK", 10)
    options = {"tile": (16, 16), "compression": "zlib", "photometric": "rgb"}
    with tifffile.TiffWriter("in.tif", bigtiff=True, ome=nested, shaped=False) as writer:
        writer.write(photo, subifds=2 * nested, **options)
        for step in (2, 4):
            writer.write(photo[::step, ::step], subfiletype=1, **options)
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 20)
    with tifffile.TiffFile("out.tif") as file:
        assert file.is_bigtiff and file.is_ome == nested and file.pages.first.is_tiled
        full, half, quarter = (level.asarray() for level in file.series[0].levels)
    assert (full == expected(photo)).all()
    assert np.abs(half - halved(full)).max() <= 0.5 and np.abs(quarter - halved(half)).max() <= 0.5
    assert len(read_pictures("out.tif")) == 1


@pytest.mark.filterwarnings("ignore:Conversion from CIE-LAB")
def test_pages_of_lab_merge_into_one_of_lab(tmp_path, photo):
    tifffile.imwrite(source := tmp_path / "in.tif", np.stack([photo] * 3), photometric="cielab")
    result = CliRunner().invoke(app, ["merge", str(source), "--model", "fast"])
    assert result.exit_code == 0, result.stderr
    before, after = read_pictures(source)[0], read_pictures(tmp_path / "in_merged.tif")[0]
    assert np.abs(before.mean((0, 1)) - after.mean((0, 1))).max() < 8
