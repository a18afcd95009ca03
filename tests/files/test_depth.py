"""`--dtype` and `dtype=`."""

from pathlib import Path

import dask.array as da
import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from astropy.io import fits
from PIL import Image

import potdenoise
from potdenoise.files.reading import open_image

TYPES = pytest.mark.parametrize("dtype", ["float32", "uint16"])


def expected(pixels, dtype, **options):
    return potdenoise.denoise(pixels, 20, "fast", dtype=dtype, **options)


@pytest.fixture
def retype(denoise_files):
    def run(source, output, dtype, *more, **checks):
        return denoise_files(source, "-o", output, "--sigma", 20, "--dtype", dtype, *more, **checks)

    return run


@pytest.fixture
def planes(photo):
    return np.ascontiguousarray(np.moveaxis(photo, -1, 0)[:2])


def test_floats_keep_the_units_and_16_bits_are_those_floats_rounded_once(photo):
    plain, floats, words = (expected(photo, dtype) for dtype in (None, np.float32, "uint16"))
    assert (floats.dtype, words.dtype) == (np.float32, np.uint16)
    assert np.abs(floats - plain).max() <= 1 and (floats % 1 != 0).mean() > 0.9
    assert (words == np.rint(floats * 257).clip(0, 65535)).all()


@TYPES
def test_dask_and_masked_arrays_give_the_same(photo, dtype):
    wanted, lazy = expected(photo, dtype), expected(da.from_array(photo, (30, 30, 3)), dtype)
    assert lazy.dtype == dtype and (lazy.compute() == wanted).all()
    masked = expected(np.ma.masked_greater(photo, 200), dtype)
    assert masked.dtype == dtype and (masked.mask == (photo > 200)).all()


def test_floats_keep_the_flux_of_sparse_counts(rng):
    counts = rng.poisson(0.3, (96, 96)).astype(np.uint16)
    result = potdenoise.denoise(counts, model="fast", dtype="float32")
    assert result.mean() == pytest.approx(counts.mean(), rel=0.1)
    assert result.std() < counts.std() / 2


@pytest.mark.parametrize(
    ("own", "asked", "words"),
    [("f4", "uint16", "Floating"), ("i2", "uint16", "Signed"), ("u1", "wide", "float32 or uint16")],
)
def test_a_type_that_cannot_hold_an_array_is_refused(photo, own, asked, words):
    with pytest.raises(ValueError, match=words):
        expected(photo.astype(own), asked)


@pytest.mark.parametrize(
    ("source", "output", "dtype"),
    [
        ("png", "png", "uint16"),
        ("ppm", "ppm", "uint16"),
        ("tif", "tif", "uint16"),
        ("tif", "tif", "float32"),
        ("png", "tif", "float32"),
        ("bmp", "pfm", "float32"),
        ("png", "zarr", "uint16"),
        ("npy", "npy", "float32"),
    ],
)
def test_a_file_gets_what_its_array_would(retype, photo, source, output, dtype):
    np.save("in", photo) if source == "npy" else Image.fromarray(photo).save(f"in.{source}")
    retype(f"in.{source}", f"out.{output}", dtype)
    (page,) = open_image(Path(f"out.{output}"))[1].pages
    assert page.dtype == dtype and (page.load() == expected(photo, dtype)).all()


@pytest.mark.parametrize(
    ("name", "dtype", "line"),
    [
        ("a.jpg", "uint16", "16-bit pixels do not fit in JPEG. Write PNG or TIFF."),
        ("a.png", "float32", "32-bit floating-point pixels do not fit in PNG. Write TIFF or PFM."),
    ],
)
def test_a_format_that_cannot_hold_the_type_is_one_line(denoise_files, photo, name, dtype, line):
    Image.fromarray(photo).save(name)
    assert denoise_files(name, "--dtype", dtype, status=1).stderr == f"{name}: {line}\n"
    assert [path.name for path in Path().iterdir()] == [name]


def test_a_file_with_nothing_to_remove_is_stretched_with_its_alpha(retype, photo):
    Image.fromarray(pixels := np.dstack([photo, photo[..., 0]])).save("in.png")
    retype("in.png", "out.png", "uint16", "--strength", 0)
    assert (imagecodecs.imread("out.png") == pixels.astype(int) * 257).all()


@TYPES
def test_ome_xml_names_the_new_type(retype, planes, dtype):
    metadata = {"axes": "CYX", "SignificantBits": 8, "PhysicalSizeX": 0.25}
    tifffile.imwrite("in.ome.tif", planes, metadata=metadata)
    retype("in.ome.tif", "out.ome.tif", dtype)
    with tifffile.TiffFile("out.ome.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert (file.asarray() == expected(planes, dtype, axes="CYX")).all()
    assert pixels["Type"] == dtype.replace("float32", "float")
    assert pixels["PhysicalSizeX"] == 0.25 and "SignificantBits" not in pixels


@TYPES
@pytest.mark.parametrize("truncate", [False, True])
def test_an_imagej_stack_stays_in_one_piece_with_its_display(retype, planes, dtype, truncate):
    metadata = {"axes": "CYX", "min": 1, "max": 200, "Ranges": [1, 200, 2, 99], "Info": "kept"}
    table = np.tile(np.arange(256, dtype=np.uint16) * 256, (3, 1))
    options = {"imagej": True, "metadata": metadata, "colormap": table, "truncate": truncate}
    tifffile.imwrite("in.tif", planes, **options)
    said = retype("in.tif", "out.tif", dtype).stderr
    assert (tifffile.memmap("out.tif") == expected(planes, dtype, axes="CYX")).all()
    with tifffile.TiffFile("out.tif") as file:
        found, stretch = file.imagej_metadata, 257 if dtype == "uint16" else 1
        assert (file.pages[0].colormap is None) == ("display table" in said) == (stretch == 1)
    assert (found["max"], found["Ranges"][3]) == (200 * stretch, 99 * stretch)
    assert found["Info"] == "kept"


@TYPES
def test_no_data_and_pyramids_follow_the_type(retype, photo, dtype):
    pixels = photo[..., 0].clip(0, 254)
    pixels[:8] = 255
    with tifffile.TiffWriter("in.tif") as file:
        options = {"tile": (16, 16), "compression": "lzw", "predictor": True}
        file.write(pixels, extratags=[(42113, 2, 0, "255")], **options)
        file.write(pixels[::2, ::2], subfiletype=1, **options)
    retype("in.tif", "out.tif", dtype)
    for page in open_image(Path("out.tif"))[1].pages:
        assert page.dtype == dtype and page.nodata == (65535 if dtype == "uint16" else 255)
        assert (page.load() == page.nodata).mean() == 8 / 48


@TYPES
@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_fits_keeps_its_header_and_its_other_units(retype, photo, dtype, kind):
    pixels = photo[..., 0]
    units = [kind(pixels, fits.Header({"OBJECT": "M31"}), "SCI"), fits.ImageHDU(pixels, name="DQ")]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto("in.fits", checksum=True)
    retype("in.fits", "out.fits", dtype)
    retype("in.fits", "out.npy", dtype)
    with fits.open("out.fits", checksum=True) as result:
        assert type(result[1]) is kind and result[1].header["OBJECT"] == "M31"
        assert result[1].data.dtype.name == dtype
        assert (result[1].data == np.load("out.npy")).all()
        assert (result[2].data == pixels).all()
    with fits.open("out.fits", disable_image_compression=True) as result:
        assert result[1].verify_checksum() == 1


def test_scaled_fits_becomes_its_physical_values(retype, photo):
    unit = fits.PrimaryHDU(photo[..., 0].astype(np.int16))
    unit.header.update(BSCALE=0.5, BZERO=10, BLANK=int(photo[0, 0, 0]))
    unit.writeto("in.fits")
    retype("in.fits", "out.fits", "float32", "--strength", 0)
    assert fits.getheader("out.fits")["BITPIX"] == -32
    assert np.array_equal(fits.getdata("out.fits"), fits.getdata("in.fits"), equal_nan=True)


@TYPES
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_every_level_of_an_ome_zarr_has_the_new_type(retype, planes, dtype, version):
    scales = {"axes": list("cyx"), "datasets": [{"path": "0"}, {"path": "1"}]}
    omero = {"channels": [{"window": {"start": 0, "end": 200}}]}
    attributes = {"multiscales": [scales], "omero": omero}
    group = zarr.create_group("in.zarr", zarr_format=version, attributes=attributes)
    for level, step in enumerate((1, 2)):
        group.create_array(str(level), data=planes[:, ::step, ::step], chunks=(1, 16, 16))
    zarr.consolidate_metadata("in.zarr")
    retype("in.zarr", "out.zarr", dtype)
    result = zarr.open_group("out.zarr")
    assert (result["0"][:] == expected(planes, dtype, axes="CYX")).all()
    assert (result["1"].dtype, result["1"].chunks) == (dtype, (1, 16, 16))
    assert result["1"][:].mean() == pytest.approx(result["0"][:].mean(), rel=1e-3)
    end = result.attrs["omero"]["channels"][0]["window"]["end"]
    assert end == (200 * 257 if dtype == "uint16" else 200)


def test_micro_manager_keeps_its_positions_and_its_records(retype, shared_data):
    (source,) = shared_data.rglob("*_MMStack.ome.tif")
    retype(source, "out.ome.tif", "float32", "--strength", 0)
    image = open_image(Path("out.ome.tif"))[1]
    assert (image.stack, image.axes) == ((10, 2), "TQ")
    with tifffile.TiffFile(source) as old, tifffile.TiffFile("out.ome.tif") as new:
        assert 'Type="float"' in new.ome_metadata and new.is_imagej
        assert new.pages[-1].tags[51123].value == old.pages[-1].tags[51123].value
        assert (new.series[1].asarray() == old.asarray()[:, 1]).all()
