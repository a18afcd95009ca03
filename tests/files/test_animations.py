import io
import struct
import zlib
from itertools import product
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageSequence

KEEP, CLEAR, RESTORE = range(3)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def apng(frames, colour_type, extra=b""):
    """Each frame is its pixels, its distance from the top and left, its disposal and blending."""
    height, width = frames[0][0].shape[:2]
    data = chunk(
        b"IHDR", struct.pack(">IIBB3x", width, height, 8 * frames[0][0].itemsize, colour_type)
    )
    data += extra + chunk(b"acTL", struct.pack(">II", len(frames), 0))
    for number, (pixels, at, disposal, blends) in enumerate(frames):
        control = (max(2 * number - 1, 0), *pixels.shape[1::-1], at, at, 1, 10, disposal, blends)
        stored = pixels.astype(pixels.dtype.newbyteorder(">"))
        rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in stored))
        data += chunk(b"fcTL", struct.pack(">5I2H2B", *control))
        data += (
            chunk(b"fdAT", struct.pack(">I", 2 * number) + rows) if number else chunk(b"IDAT", rows)
        )
    return b"\x89PNG\r\n\x1a\n" + data + chunk(b"IEND", b"")


def played(frames):
    """The specification's steps, with Pillow's compositing."""
    canvas = Image.new("RGBA", frames[0][0].shape[1::-1])
    for pixels, at, disposal, blends in frames:
        before, patch = canvas.copy(), Image.fromarray(pixels).convert("RGBA")
        (canvas.alpha_composite if blends else canvas.paste)(patch, (at, at))
        yield np.asarray(canvas)
        if disposal == CLEAR:
            canvas.paste(Image.new("RGBA", patch.size), (at, at))
        canvas = before if disposal == RESTORE else canvas


def frames_of(name):
    with Image.open(name) as image:
        return np.array([frame.convert("RGBA") for frame in ImageSequence.Iterator(image)], int)


@pytest.mark.parametrize(("samples", "colour_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_png_frames_blend_and_are_disposed_of_as_specified(denoise_files, samples, colour_type):
    random = np.random.default_rng(0)
    for first, second, blends in product(range(3), range(3), range(2)):
        layout = [(16, 0, first), (8, 2, second), (8, 6, KEEP)]
        frames = [
            (random.integers(1, 256, (side, side, samples), "u1").squeeze(), at, disposal, blends)
            for side, at, disposal in layout
        ]
        Path("in.png").write_bytes(apng(frames, colour_type))
        denoise_files("in.png", "-o", "out.png", "--sigma", 1e-6)
        assert np.abs(frames_of("out.png") - list(played(frames))).max() <= 2


def test_png_blends_in_16_bits(denoise_files):
    below, above = (np.full((8, 8, 2), pixel, "u2") for pixel in ((1000, 65535), (2000, 16384)))
    Path("in.png").write_bytes(apng([(below, 0, KEEP, 0), (above, 0, KEEP, 1)], 4))
    denoise_files("in.png", "-o", "out.png", "--sigma", 1e-6)
    assert (imagecodecs.apng_decode(Path("out.png").read_bytes())[1] == (1250, 65535)).all()


def test_a_palettes_transparent_entry_shows_the_frame_below(denoise_files):
    palette = chunk(b"PLTE", bytes(range(10, 130, 10))) + chunk(b"tRNS", b"\0")
    below, above = np.resize(np.uint8([1, 2, 3]), (8, 8)), np.zeros((8, 8), "u1")
    Path("in.png").write_bytes(apng([(below, 0, KEEP, 0), (above, 0, KEEP, 1)], 3, palette))
    denoise_files("in.png", "-o", "out.png", "--sigma", 1e-6)
    first, second = frames_of("out.png")
    assert (first == second).all() and (first[..., 0] == 10 + 30 * below).all()


@pytest.mark.parametrize("lossless", [True, False])
@pytest.mark.parametrize("opacity", [255, 100])
def test_webp_keeps_its_transparency(denoise_files, photo, lossless, opacity):
    """An opaque sprite is stored cropped, so that only the bare canvas is transparent."""
    frames = np.zeros((3, 48, 64, 4), np.uint8)
    for frame, at in zip(frames, (4, 20, 10), strict=True):
        frame[at : at + 20, at : at + 24] = np.dstack([photo[:20, :24], np.full((20, 24), opacity)])
    first, *others = map(Image.fromarray, frames)
    first.save("in.webp", save_all=True, append_images=others, lossless=lossless, xmp=b"<x/>")
    denoise_files("in.webp", "-o", "out.webp", "--sigma", 20)
    result, shown = frames_of("out.webp"), frames[..., 3] > 0
    assert (result[..., 3] == frames[..., 3]).all() and Image.open("out.webp").info[
        "xmp"
    ] == b"<x/>"
    assert 2 < np.abs(result - frames)[shown].mean() < 20


def test_webp_frames_that_become_alike_stay_apart(denoise_files):
    frames = np.full((2, 32, 32, 3), 100, np.uint8)
    frames[1, 9, 9] = 200
    first, second = map(Image.fromarray, frames)
    first.save(file := io.BytesIO(), "WEBP", save_all=True, append_images=[second], lossless=True)
    Path("in.webp").write_bytes(file.getvalue())
    denoise_files("in.webp", "-o", "out.webp", "--sigma", 1, "--hot-pixels")
    assert (frames_of("out.webp")[..., :3] == np.full((2, 1, 1, 1), 100)).all()
    assert Image.open("out.webp").n_frames == 2
