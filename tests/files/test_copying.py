from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SUFFIXES = ["jpg", "png", "tif", "webp", "heic", "bmp", "ppm", "npy", "fits", "zarr"]


def content(name):
    path = Path(name)
    files = (file for file in [path, *path.rglob("*")] if file.is_file())
    return {file.relative_to(path): file.read_bytes() for file in files}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_nothing_to_remove_is_a_copy(denoise_files, photo, suffix):
    np.save("photo.npy", photo)
    denoise_files("photo.npy", "-o", source := f"in.{suffix}", "--strength", 0, "--quality", 50)
    for option in ("--strength", "--sigma"):
        denoise_files(source, "-o", output := f"{option[2:]}.{suffix}", option, 0)
        assert content(output) == content(source)
    denoise_files(source, "-o", f"denoised.{suffix}", "--sigma", 20)
    assert content(f"denoised.{suffix}") != content(source)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_picture_in_which_no_noise_is_found_is_copied(denoise_files, suffix):
    Image.new("RGB", (64, 64), (10, 90, 200)).save(source := Path(f"in.{suffix}"))
    denoise_files(source)
    assert Path(f"in_denoised.{suffix}").read_bytes() == source.read_bytes()
    assert denoise_files("-", stdin=source.read_bytes()).stdout_bytes == source.read_bytes()


def test_a_given_quality_is_heeded_all_the_same(denoise_files, photo):
    Image.fromarray(photo).save("in.jpg", quality=95)
    denoise_files("in.jpg", "-o", "out.jpg", "--strength", 0, "--quality", 20)
    assert Path("out.jpg").stat().st_size < Path("in.jpg").stat().st_size / 2


@pytest.mark.parametrize(("suffix", "copied"), [("webp", False), ("png", True)])
def test_a_quality_recodes_a_lossless_file_only_if_it_can_be_lossy(
    denoise_files, photo, suffix, copied
):
    Image.fromarray(photo).save(source := f"in.{suffix}", lossless=True)
    denoise_files(source, "-o", output := f"out.{suffix}", "--strength", 0, "--quality", 20)
    assert (content(output) == content(source)) == copied
