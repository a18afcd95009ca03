import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

HISTORY = b"""<rdf:Seq>
 <rdf:li darktable:num="0" darktable:operation="rawprepare" darktable:params="80008000"/>
 <rdf:li darktable:num="1" darktable:operation="exposure" darktable:params="00"/>
</rdf:Seq>"""
TURNED_AND_CROPPED = {274: ("H", [6]), 50719: ("I", [4, 2]), 50720: ("I", [120, 90])}


def test_a_folder_keeps_raw_and_jpeg_pairs_and_their_sidecars(
    expose, make_dng, photo, denoise_files, tmp_path
):
    make_dng(expose()[1], name="IMG.NEF")
    Image.fromarray(photo).save("IMG.JPG")
    Path("IMG.xmp").write_bytes(b"stars")
    Path("IMG.NEF.xmp").write_bytes(HISTORY)
    denoise_files(".")
    written = {path.name.removeprefix("IMG_denoised") for path in tmp_path.glob("*_denoised*")}
    assert written == {".dng", ".JPG", ".xmp", ".dng.xmp"}
    history = Path("IMG_denoised.dng.xmp").read_bytes()
    assert b"exposure" in history
    assert b"rawprepare" not in history
    assert "2 passed over" in denoise_files(".", "--skip-existing").stderr


def test_even_force_leaves_the_inputs_own_sidecar(expose, make_dng, denoise_files):
    make_dng(expose()[1], name="IMG.NEF")
    Path("IMG.xmp").write_bytes(HISTORY)
    assert "IMG.xmp, as the input" in denoise_files("IMG.NEF", "-o", "IMG.dng", "--force").stderr
    assert Path("IMG.xmp").read_bytes() == HISTORY


def test_a_developed_picture_is_upright_cropped_and_balanced(make_dng, denoise_files, rng):
    grey = np.tile([[500, 1000], [1000, 625]], (48, 64))
    grey[:, :64] //= 4
    make_dng(np.rint(rng.normal(256 + grey, 10)).astype(np.uint16), tags=TURNED_AND_CROPPED)
    Path("in.dng.xmp").write_bytes(HISTORY)
    assert "Not carried over: in.dng.xmp" in denoise_files("in.dng", "-o", "out.tif").stderr
    denoise_files("in.dng", "-o", "out.jpg")
    deep, jpeg = tifffile.imread("out.tif"), Image.open("out.jpg")
    assert (deep.shape, deep.dtype) == ((120, 90, 3), np.uint16)
    assert (jpeg.getexif()[272], jpeg.getexif().get(274, 1)) == ("Model 1", 1)
    assert np.abs(deep / 257 - np.asarray(jpeg)).mean() < 3
    denoise_files("in.dng", "-o", "floats.tif", "--dtype", "float32")
    floats = tifffile.imread("floats.tif")
    assert floats.dtype == np.float32
    assert np.abs(floats - deep).mean() < 100
    # The dark half was on the left. Its quarter of the light is 0.53 in sRGB.
    assert deep[:50].mean(axis=(0, 1)) / deep[70:].mean() == pytest.approx([0.53] * 3, abs=0.015)


def test_comparisons_of_a_raw_file_are_in_colour(expose, make_dng, denoise_files):
    make_dng(expose()[1], tags=TURNED_AND_CROPPED)
    denoise_files("in.dng", "--compare", "part.png", "--region", "33,21,16,8")
    assert not Path("in_denoised.dng").exists()
    denoise_files("in.dng", "--compare", "whole.png")
    for name in ("part.png", "whole.png"):
        assert np.ptp(np.asarray(Image.open(name)), axis=2).mean() > 3


def test_a_raw_file_may_come_through_a_pipe(expose, make_dng, denoise_files):
    source = make_dng(expose()[1])
    denoise_files(source)
    piped = denoise_files("-", stdin=source.read_bytes()).stdout_bytes
    assert piped == Path("in_denoised.dng").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["text.cr2"], 1, "LibRaw cannot read"),
        (["cut.dng"], 1, "cut short"),
        (["in.dng", "-o", "out.cr2"], 2, "only as DNG"),
        (["in.dng", "--format", "nef"], 2, "Give dng"),
        (["in.dng", "-o", "in.dng"], 2, "would overwrite"),
        (["in.dng", "-o", "out.pgm"], 1, "RGB does not fit"),
        (["photo.png", "-o", "out.dng"], 1, "cannot be written as camera raw"),
        (["in.dng", "--dtype", "float32"], 1, "do not fit in camera raw. Write TIFF"),
    ],
)
def test_a_bad_call_gets_one_line_and_writes_nothing(
    arguments, status, reason, expose, make_dng, photo, denoise_files, tmp_path
):
    Path("cut.dng").write_bytes(make_dng(expose()[1]).read_bytes()[:-100])
    Path("text.cr2").write_text("no picture " * 1000)
    Image.fromarray(photo).save("photo.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (line,) = denoise_files(*arguments, status=status).stderr.splitlines()
    assert reason in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_extra_is_named(expose, make_dng, denoise_files, monkeypatch):
    source = make_dng(expose()[1])
    for name in [name for name in sys.modules if name.startswith("potdenoise.files.raw.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delitem(sys.modules, "potdenoise.files.raw", raising=False)
    monkeypatch.setitem(sys.modules, "rawpy", None)
    (line,) = denoise_files(source, status=1).stderr.splitlines()
    assert 'pip install ".[raw]"' in line
