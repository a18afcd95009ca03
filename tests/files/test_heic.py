import io
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, JpegImagePlugin

import potdenoise


def save(pixels, **options):
    mode = "RGB" if pixels.dtype == np.uint8 else "RGB;10"
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), "in.heic", **options)


def opened(name):
    return pillow_heif.open_heif(name, False, hdr_to_16bit=False)


def numbers(name):
    return list(opened(name).info["nclx_profile"].values())[:4]


@pytest.mark.parametrize(("chroma", "sampling"), [(444, 0), (422, 1), (420, 2)])
def test_chroma_sampling_is_kept(denoise_files, photo, chroma, sampling):
    save(photo, chroma=chroma, quality=50)
    for source, output in (("in.heic", "a.heic"), ("in.heic", "b.jpg"), ("b.jpg", "c.heic")):
        denoise_files(source, "-o", output, "--sigma", 10)
    assert opened("a.heic").info["chroma"] == opened("c.heic").info["chroma"] == chroma
    assert JpegImagePlugin.get_sampling(Image.open("b.jpg")) == sampling
    assert Path("a.heic").stat().st_size < 2 * Path("in.heic").stat().st_size


@pytest.mark.parametrize("options", [{"matrix_coefficients": 0}, {}, {"icc_profile": True}])
def test_lossless_stays_lossless(denoise_files, photo, options):
    icc = imagecodecs.cms_profile("adobergb") if "icc_profile" in options else None
    save(photo, quality=-1, chroma=444, **options | {"icc_profile": icc})
    wanted = potdenoise.denoise(np.asarray(opened("in.heic")), 20, "fast")
    denoise_files("in.heic", "-o", "out.heic", "--sigma", 20)
    denoise_files("in.heic", "-o", "out.webp", "--sigma", 20)
    denoise_files("in.heic", "-o", "small.heic", "--sigma", 20, "--quality", 40)
    assert (wanted == opened("out.heic")).all() and (wanted == Image.open("out.webp")).all()
    assert opened("out.heic").info.get("icc_profile") == icc
    assert Path("small.heic").stat().st_size < Path("out.heic").stat().st_size / 2


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_keeps_its_description(denoise_files, photo, transfer):
    colours = {"color_primaries": 9, "transfer_characteristics": transfer}
    save(photo.astype(np.uint16) * 4, **colours, matrix_coefficients=9, full_range_flag=0)
    for suffix in ("heic", "png", "tif"):
        assert not denoise_files("in.heic", "-o", f"out.{suffix}", "--sigma", 1).stderr
    assert numbers("out.heic") == [9, transfer, 9, 0]
    assert np.abs(np.asarray(opened("in.heic"), int) - opened("out.heic")).mean() < 8
    assert b"cICP" + bytes([9, transfer, 0, 1]) in Path("out.png").read_bytes()
    assert b"cicp" + bytes([0, 0, 0, 0, 9, transfer, 0, 1]) in Path("out.tif").read_bytes()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_display_p3_shows_the_same_colours_in_other_formats(denoise_files, photo, suffix):
    save(photo, color_primaries=12, transfer_characteristics=13)
    denoise_files("in.heic", "-o", f"out.{suffix}")
    profile = Image.open(io.BytesIO(Path(f"out.{suffix}").read_bytes())).info["icc_profile"]
    red_and_grey = np.array([[(234, 51, 35), (90, 90, 90)]], np.uint8)  # sRGB's red, in P3
    srgb = ImageCms.createProfile("sRGB")
    shown = ImageCms.profileToProfile(Image.fromarray(red_and_grey), io.BytesIO(profile), srgb)
    assert np.allclose(shown, [[(255, 0, 0), (90, 90, 90)]], atol=2)


def test_srgb_needs_no_profile(denoise_files, photo):
    save(photo)
    denoise_files("in.heic", "-o", "out.jpg")
    assert "icc_profile" not in Image.open("out.jpg").info
