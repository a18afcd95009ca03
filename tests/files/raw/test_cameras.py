"""Makers' own formats, of which only the start is made up here."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from potdenoise.files.formats import RAW
from potdenoise.files.reading import open_image
from potdenoise.files.recognising import recognise

EXIF, GPS, MAKE, MODEL, ISO, MAKER_NOTE = 34665, 34853, 271, 272, 34855, 37500


def block(tags, exif=None):
    made = Image.Exif()
    made.endian = "<"
    made.update(tags | ({EXIF: exif} if exif else {}))
    return made.tobytes().removeprefix(b"Exif\0\0")


def box(name, content):
    return struct.pack(">I", 8 + len(content)) + name + content


CAMERA = block({MAKE: "Maker", MODEL: "Model"}, {ISO: 3200})
NOTE = block({6: "a long enough name"})
STARTS = {
    "RAF": b"FUJIFILMCCD-RAW ".ljust(148) + b"\xff\xd8\xff\xe1\0\0Exif\0\0" + CAMERA,
    "RW2": b"IIU\0".ljust(1536, b"\0") + b"\xff\xd8\xff\xe1\0\0Exif\0\0" + CAMERA,
    "MRW": b"\0MRM\0\0\0\0\0TTW\0\0\x10\0" + CAMERA,
    "ORF": b"IIRO" + CAMERA[4:],
    "CR3": box(b"ftyp", b"crx \0\0\0\x01")
    + box(b"CMT1", block({MAKE: "Maker", MODEL: "Model"}))
    + box(b"CMT2", block({ISO: 3200}))
    + box(b"CMT3", NOTE)
    + box(b"CMT4", block({1: "N"})),
}


@pytest.mark.parametrize("kind", STARTS)
def test_a_format_is_known_by_its_start_and_gives_up_its_exif(kind, tmp_path, rawpy):
    from potdenoise.files.raw.from_camera import read_exif

    (path := tmp_path / "photo").write_bytes(STARTS[kind])
    assert recognise(path) == RAW
    first = read_exif(path)
    assert (first.text(MAKE), first.text(MODEL)) == ("Maker", "Model")
    assert first.child(EXIF).numbers(ISO) == [3200]
    if kind == "CR3":
        assert first.child(GPS).text(1) == "N"
        assert first.child(EXIF).data(MAKER_NOTE) == NOTE[8:]


def write_nef(*frames):
    names = [(MAKE, "s", 0, "NIKON CORPORATION", True), (MODEL, "s", 0, "NIKON D700", True)]
    pattern = [(33421, "H", 2, (2, 2), True), (33422, "B", 4, (0, 1, 1, 2), True)]
    with tifffile.TiffWriter("photo.tif") as file:
        thumbnail, turn = np.zeros((8, 8, 3), np.uint8), (274, "H", 1, 8, True)
        file.write(
            thumbnail, subfiletype=1, subifds=len(frames), extratags=[*names, turn], metadata=None
        )
        for values in frames:
            file.write(values, photometric="cfa", extratags=pattern, metadata=None)
    # tifffile gives the pointer a type of its own, where cameras write a plain number.
    pointer = struct.pack("<HHI", 330, 13, len(frames))
    content = Path("photo.tif").read_bytes()
    Path("photo.tif").write_bytes(
        content.replace(pointer, struct.pack("<HHI", 330, 4, len(frames)))
    )


@pytest.mark.parametrize("scatter", [0, 300])
def test_white_is_never_above_where_the_sensor_saturates(
    scatter, expose, denoise_files, dng_tags, rawpy, rng
):
    values = expose()[1] * 4
    values[:20, :20] = 63000 - rng.integers(0, scatter + 1, (20, 20))
    write_nef(values)
    denoise_files("photo.tif", "-o", "out.dng", "--strength", 0)
    assert 60000 < dng_tags("out.dng")[1]["WhiteLevel"] <= values[:20, :20].min()


def test_a_nef_keeps_its_orientation_and_gets_the_cameras_colours(
    expose, denoise_files, develop, dng_tags, rawpy
):
    write_nef(expose()[1] * 4)
    format, image = open_image(Path("photo.tif"))
    assert (format, image.pages[0].mosaic) == (RAW, "RGGB")
    denoise_files("photo.tif", "-o", "out.dng", "--strength", 0)
    first = dng_tags("out.dng")[0]
    assert (first["Orientation"], first["UniqueCameraModel"]) == (8, "NIKON D700")
    matrix = np.divide(first["ColorMatrix1"][::2], first["ColorMatrix1"][1::2]).reshape(3, 3)
    assert matrix == pytest.approx(rawpy.imread("photo.tif").rgb_xyz_matrix[:3], abs=1e-5)
    # With no white balance from the camera, LibRaw guesses one for each green.
    assert develop("out.dng").mean(axis=0) == pytest.approx(develop("photo.tif").mean(axis=0), 0.01)


@pytest.mark.parametrize("output", ["out.dng", "out.png"])
@pytest.mark.parametrize("count", [1, 4])
def test_further_frames_are_named_as_lost(expose, denoise_files, rawpy, count, output):
    write_nef(*(expose()[1] * 4 + frame for frame in range(count)))
    message = denoise_files("photo.tif", "-o", output, "--strength", 0).stderr
    assert ("Not carried over: its other raw frames" in message) == (count > 1)
    if output == "out.dng":
        assert (rawpy.imread(output).raw_image == expose()[1] * 4).all()


def test_a_cr2_keeps_its_lens_and_crop(shared_data, rawpy):
    source = open_image(shared_data / "raw/canon_30d_iso640.cr2")[1].native
    assert b"EF-S18-55mm" in source.first.child(EXIF).data(MAKER_NOTE)
    assert list(source.main.numbers(50829)) == [12, 74, 2360, 3596]
    assert list(source.main.numbers(50719)) == [10, 8]


def test_a_cr2_that_is_cut_short_gets_one_line(shared_data, denoise_files, tmp_path, capfd, rawpy):
    whole = (shared_data / "raw/canon_30d_iso640.cr2").read_bytes()
    (tmp_path / "cut.cr2").write_bytes(whole[: len(whole) // 2])
    assert "cut short" in denoise_files("cut.cr2", status=1).stderr
    assert not capfd.readouterr().err
