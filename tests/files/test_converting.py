import io
import struct
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from potdenoise.files.tags import maker_notes

LENS = b"a lens of 50 mm\0"


def exif_of(name):
    """The block that offsets count from."""
    if name.endswith("tif"):
        return Path(name).read_bytes()
    opened = pillow_heif.open_heif(name) if name.endswith("heic") else Image.open(name)
    return opened.info["exif"].removeprefix(b"Exif\0\0")


def tags_of(name):
    (exif := Image.Exif()).load(exif_of(name))
    return exif


@pytest.mark.parametrize(("unit", "per_inch"), [(2, 1), (3, 2.54)])
@pytest.mark.parametrize("source", ["jpg", "png", "webp"])
def test_a_resolution_held_only_in_exif_is_kept(denoise_files, photo, source, unit, per_inch):
    (exif := Image.Exif()).update({282: 200.0, 283: 100.0, 296: unit})
    Image.fromarray(photo).save(f"in.{source}", exif=exif)
    for suffix in {"tif", "png", "bmp"} - {source}:
        denoise_files(f"in.{source}", "-o", f"out.{suffix}")
        dpi = np.array(Image.open(f"out.{suffix}").info["dpi"], float)
        assert np.allclose(dpi, (200 * per_inch, 100 * per_inch), atol=0.02)


@pytest.mark.parametrize("others", [{}, {271: "A maker of cameras", 282: 72.0, 283: 72.0}])
@pytest.mark.parametrize("suffix", ["webp", "heic"])
def test_exif_holds_the_resolution_where_nothing_else_can(denoise_files, photo, suffix, others):
    (exif := Image.Exif()).update(others)
    Image.fromarray(photo).save("in.jpg", dpi=(300, 150), exif=exif.tobytes() if others else b"")
    assert not denoise_files("in.jpg", "-o", f"out.{suffix}").stderr
    assert dict(tags_of(f"out.{suffix}")) == others | {282: 300, 283: 150, 296: 2}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_picture_format_shows_the_same_way_up(denoise_files, photo, orientation):
    (exif := Image.Exif())[274] = orientation
    Image.fromarray(photo).save("in.png", exif=exif, dpi=(300, 150))
    wanted = np.asarray(ImageOps.exif_transpose(Image.open("in.png")), int)
    for suffix in ("bmp", "ppm", "tif", "webp", "heic"):
        denoise_files("in.png", "-o", name := f"out.{suffix}", "--strength", 0)
        if suffix == "heic":
            assert np.abs(wanted - pillow_heif.open_heif(name)).mean() < 4
        else:
            image = Image.open(io.BytesIO(Path(name).read_bytes()))
            assert (wanted == ImageOps.exif_transpose(image)).all()
    assert round(Image.open("out.bmp").info["dpi"][0]) == (300 if orientation < 5 else 150)


def note(label, order, base):
    """A directory with one value outside it, whose offset counts from `base` before the note."""
    offset = base + len(label) + 18
    return label + struct.pack(order + "HHHIII", 1, 6, 2, len(LENS), offset, 0) + LENS


@pytest.mark.parametrize("origin", [44, 900, 40000])
@pytest.mark.parametrize(
    ("label", "order", "absolute"),
    [(b"", "<", True), (b"SONY DSC \0\0\0", ">", True), (b"Apple iOS\0\0\1MM", ">", False)],
)
def test_a_maker_note_still_parses(denoise_files, photo, label, order, absolute, origin):
    body = note(label, order, origin * absolute)
    exif = b"II*\0\x08\0\0\0" if order == "<" else b"MM\0*\0\0\0\x08"
    exif += struct.pack(order + "HHHIII", 1, 34665, 4, 1, 26, 0)
    exif += struct.pack(order + "HHHIII", 1, 37500, 7, len(body), origin, 0)
    Image.fromarray(photo).save("in.jpg", exif=b"Exif\0\0" + exif.ljust(origin, b"\0") + body)
    source = "in.jpg"
    for output in ("a.tif", "b.tif", "c.png", "d.webp", "e.heic", "f.jpg"):
        denoise_files(source, "-o", source := output, "--sigma", 5)
        block, found = exif_of(output), tags_of(output).get_ifd(34665)[37500]
        (offset,) = struct.unpack_from(order + "I", found, len(label) + 10)
        assert (block if absolute else found)[offset:].startswith(LENS), output


def test_canons_footer_follows_its_note():
    def canon(at):
        return note(b"", "<", at) + b"II*\0" + struct.pack("<I", at)

    assert maker_notes.placed(canon(700), 700, 100) == (700, canon(700))
    assert maker_notes.placed(canon(700), 700, 800) == (800, canon(800))


@pytest.mark.parametrize("kind", ["exif", "APP1"])
def test_exif_that_a_png_holds_as_text_is_carried_over(denoise_files, photo, kind):
    (exif := Image.Exif()).update({271: "A maker of cameras", 274: 6})
    block, texts = exif.tobytes(), PngImagePlugin.PngInfo()
    digits = block.hex("\n", -36)
    texts.add_text(f"Raw profile type {kind}", f"\n{kind}\n{len(block):8}\n{digits}\n", zip=True)
    Image.fromarray(photo).save("in.png", pnginfo=texts)
    assert not denoise_files("in.png", "-o", "out.jpg").stderr
    assert dict(tags_of("out.jpg")) == dict(exif)


@pytest.mark.parametrize("suffix", [".jpg", ".bmp"])
def test_an_alpha_that_hides_nothing_is_no_obstacle(denoise_files, photo, suffix):
    Image.fromarray(photo).save("plain.png")
    Image.fromarray(photo).convert("RGBA").save("opaque.png")
    denoise_files("plain.png", "opaque.png", "-o", "out", "--format", suffix)
    assert Path("out/opaque" + suffix).read_bytes() == Path("out/plain" + suffix).read_bytes()
