import io
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

import potdenoise

END = b"\xff\xd9"
CODINGS = {
    "baseline": {},
    "optimised": {"optimize": True, "subsampling": 0},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_blocks": 1},
}


def encoded(pixels, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize("sampling", ["444", "422", "420", "440", "411"])
def test_chroma_sampling_is_kept(denoise_files, photo, sampling):
    Path("in.jpg").write_bytes(imagecodecs.jpeg8_encode(photo, subsampling=sampling))
    denoise_files("in.jpg", "-o", "out.jpg", "--sigma", 20)
    with Image.open("in.jpg") as before, Image.open("out.jpg") as after:
        assert after.layer == before.layer
        wanted = potdenoise.denoise(np.asarray(before), 20, "fast")
        assert np.abs(wanted.astype(int) - after).mean() < 4


def test_subsampled_inks_stay_subsampled(denoise_files):
    inks = np.full((32, 32, 4), (10, 200, 90, 30), np.uint8)
    data = imagecodecs.jpeg8_encode(255 - inks, colorspace="CMYK", outcolorspace="YCCK")
    Path("in.jpg").write_bytes(data)
    denoise_files("in.jpg", "-o", "out.jpg", "--sigma", 5)
    with Image.open("in.jpg") as before, Image.open("out.jpg") as after:
        assert after.layer == before.layer and np.allclose(after, inks, atol=2)


def test_quality_is_95_unless_told_and_other_sources_are_not_subsampled(denoise_files, photo):
    Image.fromarray(photo).save("in.png")
    for arguments, quality in (([], 95), (["--quality", 70], 70)):
        denoise_files("in.png", "-o", "out.jpg", *arguments)
        with Image.open("out.jpg") as ours:
            like = Image.open(io.BytesIO(encoded(photo, quality=quality)))
            assert ours.quantization == like.quantization
            assert JpegImagePlugin.get_sampling(ours) == 0


@pytest.mark.parametrize(("bits", "channels"), [(8, 3), (12, 1), (16, 3)])
def test_lossless_stays_lossless(denoise_files, photo, bits, channels):
    scale = 2 ** (bits - 8)
    pixels = (photo[..., :channels].astype("u1" if bits == 8 else "u2") * scale).squeeze()
    Path("in.jpg").write_bytes(imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=bits))
    denoise_files("in.jpg", "-o", "out.jpg", "--sigma", 20 * scale)
    wanted = potdenoise.denoise(pixels, 20 * scale, "fast").clip(0, 2**bits - 1)
    assert (imagecodecs.jpeg8_decode(Path("out.jpg").read_bytes()) == wanted).all()


@pytest.mark.parametrize("coding", CODINGS)
def test_a_picture_that_stops_early_is_refused(denoise_files, photo, coding):
    whole = encoded(photo, quality=90, **CODINGS[coding])
    last_scan = whole.rindex(b"\xff\xda")
    cuts = [100, last_scan, (last_scan + len(whole)) // 2, whole.rfind(b"\xff\xd3") % len(whole)]
    damaged = [whole[:-5]]
    for cut in (cut for cut in cuts if cut < len(whole) - 2):
        missing = len(whole) - cut
        damaged += [whole[:cut] + fill * missing for fill in (b"", b"\0", b"\xff")]
        if cut > last_scan:
            damaged += [whole[:cut] + bytes(zeros) + END for zeros in (0, missing - 2, 10**4)]
    for number, data in enumerate(damaged):
        Path(f"{number}.jpg").write_bytes(data)
    for options in (["--sigma", 5], ["--strength", 0]):
        *lines, _ = denoise_files(".", "-o", "out", *options, status=1).stderr.splitlines()
        assert len(lines) == len(damaged) and all("cut short" in line for line in lines)
        assert not list(Path("out").iterdir())


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("bottom", [None, 0, 128])
def test_oddities_that_lose_no_pixel_are_read(denoise_files, photo, coding, bottom):
    """A flat bottom is coded as zeros, or is the grey that libjpeg paints for missing data."""
    flat = np.full((0 if bottom is None else 160, 64, 3), bottom or 0, np.uint8)
    whole = encoded(np.vstack([photo, flat]), **CODINGS[coding])
    data = whole.removesuffix(END)
    odd = [data, data + b"\xff", data + bytes(99), data + bytes(99) + END, data + b"\xff" + END]
    odd += [whole + bytes(99), whole + b"\r\n", whole.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1)]
    for number, data in enumerate([whole, *odd]):
        Path(f"{number}.jpg").write_bytes(data)
    denoise_files(".", "-o", "out", "--sigma", 5)
    first, *others = (np.asarray(Image.open(path)) for path in Path("out").iterdir())
    assert len(others) == len(odd) and all((other == first).all() for other in others)
