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


@pytest.fixture
def with_sidecars(denoise_files, photo):
    Image.fromarray(photo).save("a.jpg")
    Path("a.xmp").write_text("short")
    Path("a.jpg.XMP").write_text("long")
    return denoise_files


@pytest.mark.parametrize(
    ("options", "photo_name"),
    [([], "a_denoised.jpg"), (["-o", "out/"], "out/a.jpg"), (["-o", "a.png"], "a.png")],
)
def test_sidecars_follow_their_photo(with_sidecars, options, photo_name):
    assert not with_sidecars("a.jpg", *options).stderr
    assert Path(photo_name).with_suffix(".xmp").read_text() == "short"
    assert Path(f"{photo_name}.XMP").read_text() == "long"


def test_only_force_replaces_a_sidecar(with_sidecars):
    Path("b.xmp").write_text("edits")
    assert "a.xmp, as b.xmp exists" in with_sidecars("a.jpg", "-o", "b.jpg").stderr
    assert Path("b.xmp").read_text() == "edits"
    with_sidecars("a.jpg", "-o", "b.jpg", "--force")
    assert Path("b.xmp").read_text() == "short"


def test_a_private_sidecar_stays_private(with_sidecars):
    Path("b.xmp").touch(0o644)
    for name in ("a.xmp", "a.jpg.XMP"):
        Path(name).chmod(0o600)
    with_sidecars("a.jpg", "-o", "b.jpg", "--force")
    assert all(Path(name).stat().st_mode & 0o077 == 0 for name in ("b.xmp", "b.jpg.XMP"))


def test_a_photo_that_fails_leaves_no_sidecar(with_sidecars):
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes()[:-200])
    with_sidecars("a.jpg", "-o", "b.jpg", status=1)
    assert not list(Path().glob("b*"))
