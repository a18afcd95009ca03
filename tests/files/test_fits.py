import gzip
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

import potdenoise
from potdenoise.files.reading import open_image


def expected(pixels, **options):
    return potdenoise.denoise(pixels, 20, "fast", keep_flux=True, **options)


@pytest.fixture
def sky(photo):
    return photo[..., 0] + np.random.default_rng(0).random((48, 64), np.float32)


@pytest.mark.parametrize(
    ("pictures", "others"),
    [
        (["SCI", "SCI"], ["MSK", "INVVAR", "SCI_ERR", "WEIGHT_IMAGE", "NOBODY_KNOWS", ""]),
        (["CHIP1.INT1", "CCD2", "S29", "F606W_SCI"], ["CCD2.RMS", "DQ1", "SEGMENTATION"]),
        (["M31_1", "M31_2"], ["M31_1_SIG"]),
        (["", ""], ["FLG"]),
    ],
)
def test_science_is_denoised_and_the_rest_is_copied(denoise_files, sky, pictures, others):
    units = [fits.ImageHDU(sky, name=name) for name in pictures + others]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto("in.fits")
    assert others[0] in denoise_files("in.fits", "-o", "out.fits", "--sigma", 20).stderr
    with fits.open("out.fits") as result:
        for number, unit in enumerate(result[1:]):
            denoised = number < len(pictures)
            assert (unit.data == (expected(sky) if denoised else sky)).all(), unit.name
            assert ("potdenoise" in str(unit.header.get("HISTORY"))) == denoised


def test_a_keyword_or_the_type_gives_an_unnamed_mask_away(denoise_files, sky):
    variance = fits.ImageHDU(sky, fits.Header({"EXTTYPE": "VARIANCE"}))
    units = [fits.PrimaryHDU(sky), fits.ImageHDU(sky.astype(np.int16)), variance]
    fits.HDUList(units).writeto("in.fits")
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 20)
    same = [(fits.getdata("out.fits", n) == fits.getdata("in.fits", n)).all() for n in range(3)]
    assert same == [False, True, True]


@pytest.mark.parametrize("checksum", [True, "datasum", False])
@pytest.mark.parametrize("cards", range(26, 32))  # HISTORY overflows the header's record in some
def test_checksums_are_kept_true(denoise_files, sky, checksum, cards):
    primary = fits.PrimaryHDU(sky, fits.Header({f"KEY{number}": 1 for number in range(cards)}))
    fits.HDUList([primary, fits.ImageHDU(sky, name="ERR")]).writeto("in.fits", checksum=checksum)
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 20)
    with fits.open("in.fits") as before, fits.open("out.fits") as after:
        assert (after[0].data == expected(sky)).all()
        for old, new in zip(before, after, strict=True):
            assert old.verify_checksum() == new.verify_checksum() != 0
            assert old.verify_datasum() == new.verify_datasum() != 0


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("f4", {"compression_type": "GZIP_2", "quantize_level": 0}),
        ("f8", {"compression_type": "GZIP_1", "quantize_level": 0}),
        ("u2", {"compression_type": "RICE_1", "tile_shape": (16, 32)}),
        ("i2", {"compression_type": "HCOMPRESS_1"}),
    ],
)
def test_lossless_compression_stays_lossless(denoise_files, sky, dtype, options):
    fits.CompImageHDU(sky.astype(dtype), **options).writeto("in.fits", checksum=True)
    # CFITSIO does not record that floats were left unquantised.
    Path("in.fits").write_bytes(Path("in.fits").read_bytes().replace(b"NOISEBIT", b"UNUSED  "))
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 20)
    assert (fits.getdata("out.fits") == expected(sky.astype(dtype))).all()
    with fits.open("out.fits", disable_image_compression=True) as (_, table):
        assert table.header["ZCMPTYPE"] == options["compression_type"]
        assert table.verify_checksum() == table.verify_datasum() == 1


def test_quantised_floats_stay_so_and_keep_their_nan(denoise_files, sky):
    sky[3, 4] = np.nan
    fits.CompImageHDU(sky, quantize_level=4, quantize_method=1).writeto("in.fits")
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 20)
    denoise_files("in.fits", "-o", "same.fits", "--strength", 0)
    np.testing.assert_allclose(fits.getdata("out.fits"), expected(fits.getdata("in.fits")), atol=1)
    assert "ZSCALE" in fits.getdata("out.fits", disable_image_compression=True).names
    assert Path("same.fits").read_bytes() == Path("in.fits").read_bytes()


def test_a_file_cut_anywhere_in_a_unit_is_refused(denoise_files):
    record = np.ones((18, 40), np.int32)  # leaves no padding
    long = fits.ImageHDU(record, fits.Header({f"KEY{number}": 1 for number in range(40)}))
    units = [fits.PrimaryHDU(record), long, fits.CompImageHDU(record)]
    fits.HDUList(units).writeto("whole.fits")
    whole = Path("whole.fits").read_bytes()
    for end in (100, 4000, 5763, 6000, 8640, 9000, 12000, 14500, 17290):
        Path("in.fits").write_bytes(whole[:end])
        (line,) = denoise_files("in.fits", status=1).stderr.splitlines()
        assert "damaged" in line and not Path("in_denoised.fits").exists()


@pytest.mark.parametrize("ending", [None, b"a camera's notes", bytes(2880), b"notes " * 960])
def test_missing_padding_and_extra_bytes_are_no_cut(denoise_files, sky, ending):
    fits.writeto("whole.fits", sky)
    whole = Path("whole.fits").read_bytes()
    Path("in.fits").write_bytes(whole + ending if ending else whole[: 2880 + sky.nbytes])
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 20)
    result = Path("out.fits").read_bytes()
    assert result[2880:].startswith(expected(sky).astype(">f4").tobytes())
    assert result[len(whole) :] == (ending or b"")


@pytest.mark.parametrize("options", [(), ("--dtype", "float32")])
def test_cards_that_break_the_standard_stay_as_they_are(denoise_files, sky, options):
    odd = [b"OBSERVER= 'M\xfcller'", b"FILTER  = 'Ha\0\0'", b"exptime = 1.0e1", b"AIRMASS = NaN"]
    fits.writeto("in.fits", sky.astype("u2"), fits.Header({f"KEY{at}": 0 for at in range(4)}))
    content, cards = Path("in.fits").read_bytes(), b"".join(card.ljust(80) for card in odd)
    start = content.index(b"KEY0")
    Path("in.fits").write_bytes(content[:start] + cards + content[start + len(cards) :])
    denoise_files("in.fits", "-o", "out.fits", *options)
    assert cards in Path("out.fits").read_bytes()


@pytest.mark.parametrize("ending", [".fits.gz", ".fit.gz", ".FTS.GZ"])
def test_a_gzipped_file_gives_what_the_plain_one_does(denoise_files, sky, ending):
    units = [fits.ImageHDU(sky, name="ERR"), fits.CompImageHDU(sky.astype("i2"), name="SCI")]
    fits.HDUList([fits.PrimaryHDU(np.stack([sky, sky[::-1]])), *units]).writeto(
        "a.fits", checksum=True
    )
    Path(f"b{ending}").write_bytes(gzip.compress(Path("a.fits").read_bytes()))
    denoise_files(".", "--sigma", 20)
    result = gzip.decompress(Path(f"b_denoised{ending}").read_bytes())
    assert result == Path("a_denoised.fits").read_bytes()
    assert (fits.getdata("a_denoised.fits")[0] == expected(sky)).all()


def test_the_name_of_the_output_says_whether_it_is_gzipped(denoise_files, sky):
    np.save("a.npy", sky)
    for source, output in pairwise(["a.npy", "b.fits.gz", "c.fits", "d.fit.gz", "e.npy"]):
        denoise_files(source, "-o", output, "--strength", 0)
    plain = Path("c.fits").read_bytes()
    assert all(gzip.decompress(Path(n).read_bytes()) == plain for n in ("b.fits.gz", "d.fit.gz"))
    assert (np.load("e.npy") == sky).all()


def test_a_gzipped_file_that_is_cut_is_refused(denoise_files, sky):
    fits.writeto("whole.fits", sky)
    whole = Path("whole.fits").read_bytes()
    for cut in (gzip.compress(whole)[:-2000], gzip.compress(whole[:9000])):
        Path("in.fits.gz").write_bytes(cut)
        (line,) = denoise_files("in.fits.gz", status=1).stderr.splitlines()
        assert "damaged" in line and not Path("in_denoised.fits.gz").exists()


def planes(picture):
    return np.ascontiguousarray(np.moveaxis(picture, -1, 0))


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize("options", [(), ("--dtype", "uint16")])
def test_three_planes_are_denoised_as_one_colour_picture(denoise_files, photo, kind, options):
    colour = kind(planes(photo), fits.Header({"OBJECT": "M31"}), "SCI")
    units = [fits.PrimaryHDU(), colour, kind(photo[..., 0], name="SCI")]
    fits.HDUList(units).writeto("in.fits", checksum=True)
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 20, *options)
    dtype = options[1] if options else None
    with fits.open("out.fits", checksum=True) as (_, colour, grey):
        assert (type(colour), colour.header["OBJECT"]) == (kind, "M31")
        assert (colour.data == planes(expected(photo, dtype=dtype))).all()
        assert (grey.data == expected(photo[..., 0], dtype=dtype)).all()


def test_a_colour_keeps_its_scaling_and_its_blanks(denoise_files, photo):
    stored = planes(photo).astype(np.int16)
    stored[:, 3, 4] = stored[1, 9, 9] = -1
    unit = fits.PrimaryHDU(stored)
    unit.header.update(BSCALE=0.5, BZERO=100, BLANK=-1)
    unit.writeto("in.fits")
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 20)
    wanted = planes(expected(np.moveaxis(fits.getdata("in.fits"), 0, -1)))
    assert fits.getheader("out.fits")["BITPIX"] == 16 and np.isnan(wanted).sum() == 4
    np.testing.assert_allclose(fits.getdata("out.fits"), wanted, atol=0.51)


def test_a_colour_converts_to_rgb(denoise_files, photo):
    fits.writeto("in.fits", planes(photo))
    for name in ("out.png", "out.tif"):
        denoise_files("in.fits", "-o", name, "--sigma", 20)
        with Image.open(name) as result:
            assert result.mode == "RGB" and (np.asarray(result) == expected(photo)).all()


@pytest.mark.parametrize(
    ("shape", "cards", "axes", "found"),
    [
        ((3,), {"CTYPE3": "", "CRVAL3": 0.0, "CDELT3": 1.0}, None, ("RGB", (), "")),
        ((2, 3), {"CTYPE3": "RGB", "CTYPE4": "TIME"}, None, ("RGB", (2,), "T")),
        ((3,), {"CTYPE3": "WAVE"}, None, ("grey", (3,), "C")),
        ((3,), {"CTYPE3": "STOKES"}, None, ("grey", (3,), "Q")),
        ((3,), {"CUNIT3": "s"}, None, ("grey", (3,), "Q")),
        ((3,), {"CRVAL3": 6563.0}, None, ("grey", (3,), "Q")),
        ((2, 3), {}, None, ("grey", (2, 3), "QQ")),
        ((3,), {}, "TYX", ("grey", (3,), "T")),
        ((3,), {"CTYPE3": "WAVE"}, "SYX", ("RGB", (), "")),
    ],
)
def test_a_third_axis_with_another_meaning_is_no_colour(tmp_path, shape, cards, axes, found):
    fits.writeto(tmp_path / "in.fits", np.zeros((*shape, 8, 9)), fits.Header(cards))
    image = open_image(tmp_path / "in.fits", axes)[1]
    assert (image.pages[0].colour, image.stack, image.axes) == found


@pytest.mark.parametrize("shape", [(3, 16, 24), (16, 24, 3), (2, 16, 24, 3)])
def test_colours_and_three_grey_pages_stay_apart_through_fits(denoise_files, rng, shape):
    pixels = rng.integers(0, 256, shape, np.uint8)
    tifffile.imwrite("a.tif", pixels, photometric="rgb" if shape[-1] == 3 else "minisblack")
    for source, output in pairwise(["a.tif", "b.fits", "c.npy"]):
        denoise_files(source, "-o", output, "--strength", 0)
    np.testing.assert_array_equal(np.load("c.npy"), pixels, strict=True)
