import struct
import zlib
from pathlib import Path

import imagecodecs
import netpbmfile
import numpy as np
import pillow_heif
import pytest
import tifffile
import zarr
from astropy.io import fits
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

import potdenoise
from potdenoise.files.reading import read_pictures

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">rating</x:xmpmeta>'
WRITERS = {
    "png": imagecodecs.imwrite,
    "tif": tifffile.imwrite,
    "pgm": netpbmfile.imwrite,
    "npy": np.save,
    "fits": fits.writeto,
    "zarr": zarr.save_array,
    "bmp": lambda path, pixels: Image.fromarray(pixels).save(path),
    "pfm": lambda path, pixels: Image.fromarray(pixels).save(path),
    "webp": lambda path, pixels: Image.fromarray(pixels).save(path, lossless=True),
}
STORAGE = [
    *((suffix, np.uint8, 1) for suffix in WRITERS if suffix != "pfm"),
    *((suffix, np.uint16, 257) for suffix in ("png", "tif", "pgm", "npy", "fits", "zarr")),
    *((suffix, np.float32, 1 / 255) for suffix in ("tif", "pfm", "npy", "fits", "zarr")),
]


def expected(pixels, sigma=20, **options):
    return potdenoise.denoise(pixels, sigma, "fast", **options)


def camera_exif():
    exif = Image.Exif()
    exif[271], exif[274] = "Maker", 6
    exif.get_ifd(0x8769)[34855] = 3200
    exif.get_ifd(0x8825)[2] = (52.0, 13.0, 7.5)
    return exif.tobytes()


@pytest.mark.parametrize(("suffix", "dtype", "scale"), STORAGE)
def test_storage_does_not_change_the_result(denoise_files, photo, suffix, dtype, scale):
    grey = photo[..., 1].clip(30, 225).copy()
    WRITERS[suffix](f"in.{suffix}", (grey.astype(float) * scale).astype(dtype))
    denoise_files(f"in.{suffix}", "-o", f"out.{suffix}", "--sigma", 20 * scale)
    (result,) = read_pictures(f"out.{suffix}")
    assert result.dtype == dtype
    wanted = expected(grey, keep_flux=suffix == "fits")
    assert np.abs(np.atleast_3d(result) / scale - wanted[..., None]).max() <= 0.6


@pytest.mark.parametrize("source", ["jpg", "png", "tif"])
@pytest.mark.parametrize("target", ["jpg", "png", "tif", "webp"])
def test_metadata_passes_between_formats(denoise_files, photo, source, target):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    options = {"exif": camera_exif(), "icc_profile": PROFILE, "dpi": (300, 150)}
    Image.fromarray(photo).save("in.jpg", xmp=XMP, **options)
    Image.fromarray(photo).save("in.png", pnginfo=text, **options)
    if source == "tif":
        denoise_files("in.jpg", "-o", "in.tif")
    denoise_files(f"in.{source}", "-o", f"out.{target}")
    with Image.open(f"out.{target}") as image:
        exif = image.getexif()
        assert (exif[271], exif[274], exif.get_ifd(0x8769)[34855]) == ("Maker", 6, 3200)
        assert exif.get_ifd(0x8825)[2] == (52, 13, 7.5)
        assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILE, XMP)
        if target != "webp":
            assert np.allclose(np.array(image.info["dpi"], float), (300, 150), atol=0.02)


def test_what_a_conversion_leaves_behind_is_named(denoise_files, photo):
    Image.fromarray(photo).save("in.jpg", exif=camera_exif(), icc_profile=PROFILE)
    assert "Not carried over: EXIF." in denoise_files("in.jpg", "-o", "out.bmp").stderr
    assert Path("out.bmp").read_bytes().endswith(PROFILE)


@pytest.mark.parametrize(
    ("pixels", "options", "target", "message"),
    [
        (
            np.ones((8, 8), np.uint16),
            {},
            "jpg",
            "16-bit pixels do not fit in JPEG. Write PNG or TIFF.",
        ),
        (
            np.ones((8, 8), np.float32),
            {},
            "png",
            "floating-point pixels do not fit in PNG. Write TIFF",
        ),
        (np.ones((8, 8, 4), np.uint8), {}, "bmp", "alpha does not fit in BMP. Write PNG"),
        (np.ones((2, 8, 8), np.uint8), {}, "png", "2 pages do not fit in PNG. Write TIFF"),
        (np.ones((8, 8, 4), np.uint8), {"photometric": "separated"}, "png", "CMYK does not fit"),
        (np.ones((8, 8, 3), np.uint8), {}, "pgm", "RGB does not fit in PGM"),
        (np.ones((1, 17000), np.uint8), {}, "webp", "a side of 17000 pixels does not fit"),
    ],
)
def test_a_lossy_conversion_is_refused(denoise_files, tmp_path, pixels, options, target, message):
    tifffile.imwrite("in.tif", pixels, **options)
    assert message in denoise_files("in.tif", "-o", f"new/out.{target}", status=1).stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "pam", "npy"])
def test_alpha_is_untouched_and_hidden_pixels_do_not_bleed(denoise_files, photo, suffix):
    alpha = np.broadcast_to(np.arange(-20, 44).clip(0) * 5, photo.shape[:2]).astype(np.uint8)
    results = []
    for hidden in (0, 255):
        pixels = np.dstack([np.where(alpha[..., None], photo, hidden).astype(np.uint8), alpha])
        Image.fromarray(pixels).save("in.png")
        denoise_files("in.png", "-o", f"out.{suffix}")
        denoise_files(f"out.{suffix}", "-o", "back.png", "--strength", 0)
        result = np.asarray(Image.open("back.png"))
        assert (result[..., 3] == alpha).all() and (result[alpha == 0, :3] == hidden).all()
        results.append(result[alpha > 0])
    assert (results[0] == results[1]).all() and (results[0][:, :3] != photo[alpha > 0]).any()


def test_grey_with_alpha_is_a_grey_picture(denoise_files, photo):
    Image.fromarray(np.dstack([photo[..., 0], photo[..., 1] | 1])).save("in.png")
    denoise_files("in.png", "-o", "out.png", "--sigma", 20)
    grey, alpha = np.moveaxis(np.asarray(Image.open("out.png")), -1, 0)
    assert (grey == expected(photo[..., 0])).all() and (alpha == photo[..., 1] | 1).all()


def test_bmp_keeps_its_own_alpha(denoise_files, photo):
    imagecodecs.imwrite("in.bmp", np.dstack([photo, photo[..., 0]]))
    denoise_files("in.bmp", "-o", "out.bmp")
    assert (np.asarray(Image.open("out.bmp"))[..., 3] == photo[..., 0]).all()


def test_a_palette_comes_back_as_full_colour(denoise_files, photo):
    indexed = Image.fromarray(photo).quantize()
    for suffix in ("png", "tif", "bmp"):
        indexed.save(f"in.{suffix}")
        denoise_files(f"in.{suffix}", "-o", f"out.{suffix}", "--sigma", 20)
        assert (expected(np.asarray(indexed.convert("RGB"))) == Image.open(f"out.{suffix}")).all()


def test_a_short_range_is_kept_or_stretched_to_stay_white(denoise_files, photo):
    pixels = (photo[..., 0].astype(np.uint16) * 8).clip(0, 1000)
    netpbmfile.imwrite("in.pgm", pixels, maxval=1000, comment="exposure 3")
    denoise_files("in.pgm", "-o", "out.pgm", "--sigma", 160)
    denoise_files("in.pgm", "-o", "out.png", "--sigma", 160)
    with netpbmfile.NetpbmFile("out.pgm") as file:
        assert file.maxval == 1000 and "# exposure 3" in file.header
        assert (file.asarray() == expected(pixels, 160).clip(0, 1000)).all()
        assert np.abs(Image.open("out.png") - file.asarray() * 65.535).max() <= 0.5


def test_netpbm_as_people_save_it(denoise_files, tmp_path):
    (tmp_path / "text.pgm").write_bytes(b"P2\r\n# by hand\r\n3 1\r\n9\r\n1 2 9\r\n")
    (tmp_path / "windows.pgm").write_bytes(b"P5\r\n3 1\r\n255\r\n\x01\x02\x09")
    (tmp_path / "two.pgm").write_bytes(b"P5 3 1 255\n\x01\x02\x09P5 1 1 255\n\x07")
    denoise_files(".", "-o", "out", "--sigma", 1e-6)
    assert read_pictures("out/text.pgm")[0].tolist() == [[1, 2, 9]]
    assert read_pictures("out/windows.pgm")[0].tolist() == [[1, 2, 9]]
    assert [page.tolist() for page in read_pictures("out/two.pgm")] == [[[1, 2, 9]], [[7]]]


def test_cmyk_keeps_its_inks_between_jpeg_and_tiff(denoise_files):
    Image.new("CMYK", (16, 16), (10, 200, 90, 30)).save("in.jpg", quality=95)
    denoise_files("in.jpg", "-o", "out.tif")
    denoise_files("out.tif", "-o", "out.jpg")
    for name in ("out.tif", "out.jpg"):
        assert np.allclose(Image.open(name).getpixel((3, 3)), (10, 200, 90, 30), atol=2)
        assert np.allclose(read_pictures(name)[0], (216, 49, 146), atol=2)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("png", {}), ("png", {"default_image": True}), ("webp", {"lossless": True})],
)
def test_animations_keep_frames_and_timing(denoise_files, photo, suffix, options):
    second = photo.copy()
    second[10:30, 10:30] = photo[:20, :20]  # stored as a patch on the frame before
    first, *others = map(Image.fromarray, frames := [photo, second, photo[::-1]])
    durations = [40, 70, 100][options.get("default_image", 0) :]
    first.save(
        f"in.{suffix}", save_all=True, append_images=others, duration=durations, loop=3, **options
    )
    denoise_files(f"in.{suffix}", "-o", f"out.{suffix}", "--sigma", 20)
    with Image.open(f"out.{suffix}") as image:
        found = [
            (np.asarray(f.convert("RGB")), f.info.get("duration"))
            for f in ImageSequence.Iterator(image)
        ]
        assert image.info["loop"] == 3
    assert [duration for _, duration in found if duration] == durations
    assert all(
        (pixels == expected(frame)).all() for (pixels, _), frame in zip(found, frames, strict=True)
    )


@pytest.mark.parametrize(
    ("shape", "channel_axis"),
    [((3, 20, 24), 0), ((2, 20, 24, 3), -1), ((20, 20, 30), -1), ((20, 24, 2), -1)],
)
def test_npy_keeps_its_shape_and_byte_order(denoise_files, shape, channel_axis):
    values = np.asfortranarray(np.random.default_rng(0).normal(100, 20, shape).astype(">f4"))
    np.save("in.npy", values)
    denoise_files("in.npy", "-o", "out.npy", "--sigma", 20)
    if shape[0] == 3:  # three pages, which the Python API would take for RGB
        wanted = np.array([expected(page) for page in values])
    else:
        wanted = expected(values, channel_axis=channel_axis)
    assert np.load("out.npy").dtype == values.dtype and (np.load("out.npy") == wanted).all()


def test_nan_and_infinity_stay_where_they_are(denoise_files, photo):
    values = photo[..., 0].astype(np.float32)
    values[5, 5], values[20, 30] = np.nan, np.inf
    for suffix in ("tif", "fits"):
        WRITERS[suffix](f"in.{suffix}", values)
        denoise_files(f"in.{suffix}", "-o", f"out.{suffix}")
        (result,) = read_pictures(f"out.{suffix}")
        assert np.isnan(result[5, 5]) and result[20, 30] == np.inf
        assert (~np.isfinite(result)).sum() == 2


def test_fits_keeps_scaling_blanks_masks_and_checksums(denoise_files, photo):
    stored = photo[..., 0].astype(np.int16)
    stored[3, 3] = -99
    science = fits.ImageHDU(stored, name="SCI")
    science.header.update(BSCALE=0.5, BZERO=1000, BLANK=-99)
    table = fits.BinTableHDU.from_columns([fits.Column("a", "J", array=[1, 2])])
    packed = fits.CompImageHDU(photo[..., 1].astype(np.uint16), name="CCD2")
    units = [fits.PrimaryHDU(), science, fits.ImageHDU(photo[..., 2], name="DQ"), table, packed]
    fits.HDUList(units).writeto("in.fits", checksum=True)
    denoise_files("in.fits", "-o", "out.fits", "--sigma", 10)
    with fits.open("in.fits") as before, fits.open("out.fits") as after:
        assert after["SCI"].verify_checksum() == 1 and after["SCI"].header["BITPIX"] == 16
        wanted = [expected(before[name].data, 10, keep_flux=True) for name in ("SCI", "CCD2")]
        np.testing.assert_allclose(after["SCI"].data, wanted[0], atol=0.26)
        assert (after["CCD2"].data == wanted[1]).all()
        assert (after["DQ"].data == photo[..., 2]).all() and after[3].data["a"].tolist() == [1, 2]


@pytest.mark.parametrize(("mode", "scale"), [("RGB", 1), ("RGB;10", 4)])
def test_heic_keeps_depth_metadata_and_the_way_up(denoise_files, photo, mode, scale):
    smooth = expected(photo, 60).astype(np.uint8 if scale == 1 else np.uint16) * scale
    options = {"exif": camera_exif(), "icc_profile": PROFILE, "quality": 95}
    pillow_heif.encode(mode, (64, 48), smooth.tobytes(), "in.heic", **options)
    denoise_files("in.heic", "-o", "out.heic", "--sigma", 1e-6)
    before, after = (
        pillow_heif.open_heif(name, False, hdr_to_16bit=False) for name in ("in.heic", "out.heic")
    )
    assert (after.size, after.mode, after.info["icc_profile"]) == ((48, 64), mode, PROFILE)
    assert b"Maker" in after.info["exif"]
    assert np.abs(np.asarray(before, float) - after).mean() < 2 * scale


def test_the_content_names_the_format_not_the_suffix(denoise_files, photo):
    Image.fromarray(photo).save("download.jpg", "PNG")
    denoise_files("download.jpg")
    assert Image.open("download_denoised.jpg").format == "PNG"


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "pgm", "tif"])
def test_a_header_past_the_limit_is_refused_at_once(denoise_files, tmp_path, photo, suffix):
    path = tmp_path / f"in.{suffix}"
    Image.fromarray(photo[..., 0]).save(path)
    data = path.read_bytes()
    size, claim = {
        "png": (struct.pack(">II", 64, 48), struct.pack(">II", 60000, 60000)),
        "jpg": (struct.pack(">HH", 48, 64), struct.pack(">HH", 60000, 60000)),
        "bmp": (struct.pack("<II", 64, 48), struct.pack("<II", 60000, 60000)),
        "pgm": (b"64 48", b"60000 60000"),
        "tif": (struct.pack("<I", 64), struct.pack("<I", 2**31)),
    }[suffix]
    path.write_bytes(data.replace(size, claim, 1))
    assert "past the limit" in denoise_files(path, status=1).stderr


@pytest.mark.parametrize("suffix", [*sorted(WRITERS.keys() - {"zarr"}), "jpg", "tiff", "heic"])
def test_damaged_files_give_a_result_or_one_line(denoise_files, tmp_path, photo, suffix):
    whole = tmp_path / f"whole.{suffix}"
    if suffix == "tiff":
        tifffile.imwrite(whole, np.array([photo] * 2), compression="lzw", tile=(32, 32), ome=True)
    elif suffix in WRITERS:
        WRITERS[suffix](whole, photo[..., 0].astype(np.float32 if suffix == "pfm" else np.uint8))
    else:
        np.save("photo.npy", photo)
        denoise_files("photo.npy", "-o", whole)
    data, random = whole.read_bytes(), np.random.default_rng(zlib.crc32(suffix.encode()))
    (tmp_path / "in").mkdir()
    for number in range(24):
        damaged = bytearray(data[: len(data) * number // 10] if number < 7 else data)
        for place in random.integers(0, 300 if number % 2 else len(data), 3 * (number >= 7)):
            damaged[place] = random.integers(256)
        (tmp_path / "in" / f"{number}.{suffix}").write_bytes(damaged)
    *lines, summary = denoise_files("in", "-o", "out", status=1).stderr.splitlines()
    written = {path.name for path in tmp_path.glob("out/*")}
    failed = [line.split(": ")[0].removeprefix("in/") for line in lines if "carried" not in line]
    assert sorted([*written, *failed]) == sorted(path.name for path in tmp_path.glob("in/*"))
    assert {f"{number}.{suffix}" for number in range(7)} <= set(failed)
    assert summary == f"{len(written)} denoised, {len(failed)} failed."
