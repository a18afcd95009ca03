import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import potdenoise
from potdenoise.files.reading import read_pictures

BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def bmp(rows, width, bits, table, compression=0, header=40, top_down=False):
    """`table` is a palette or masks, and begins where a header of 40 bytes ends."""
    raster = b"".join(
        row.tobytes() + bytes(-row.nbytes % 4) for row in rows[:: 1 if top_down else -1]
    )
    table, height = table.ljust(header - 40, b"\0"), -len(rows) if top_down else len(rows)
    start, colours = 54 + len(table), len(table) // 4 * (bits <= 8)
    fields = (header, width, height, 1, bits, compression, len(raster), 3937, 3937, colours)
    sizes = struct.pack("<I4xI", start + len(raster), start)
    return b"BM" + sizes + struct.pack("<IiiHHIIIII4x", *fields) + table + raster


@pytest.mark.parametrize("colours", [(BLACK, WHITE), (WHITE, BLACK), ((9, 9, 200), (9, 99, 9))])
@pytest.mark.parametrize("kind", ["1.bmp", "4.bmp", "8.bmp", "1.png", "8.png"])
def test_two_colours_are_not_denoised(denoise_files, photo, colours, kind):
    indices, bits = (photo[..., 0] > np.median(photo[..., 0])).astype(np.uint8), int(kind[0])
    if kind.endswith("bmp"):
        rows = np.packbits(np.unpackbits(indices[..., None], -1)[..., -bits:].reshape(48, -1), -1)
        palette = b"".join(bytes(colour[::-1]) + b"\0" for colour in colours)
        Path(kind).write_bytes(bmp(rows, 64, bits, palette))
    else:
        (image := Image.fromarray(indices)).putpalette([*colours[0], *colours[1]])
        image.save(kind, bits=bits)
    denoise_files(kind, "-o", "same/", "--sigma", 50)
    assert Path("same", kind).read_bytes() == Path(kind).read_bytes()
    for output in ["out.tif", *["out.pbm"] * (bits == 1 and BLACK in colours)]:
        denoise_files(kind, "-o", output, "--sigma", 50)
        assert (np.array(colours)[indices] == Image.open(output).convert("RGB")).all()


@pytest.mark.parametrize(
    ("bits", "fields", "compression", "header"),
    [
        (16, [(11, 5), (5, 6), (0, 5)], 3, 40),
        (16, [(10, 5), (5, 5), (0, 5), (15, 1)], 3, 124),
        (16, [(8, 4), (4, 4), (0, 4), (12, 4)], 3, 56),
        (32, [(0, 8), (8, 8), (16, 8)], 3, 52),
        (32, [(8, 8), (16, 8), (24, 8), (0, 8)], 6, 40),
        (32, [(20, 10), (10, 10), (0, 10)], 3, 40),
        (32, [(0, 10), (10, 10), (20, 10), (30, 2)], 3, 108),
    ],
)
@pytest.mark.parametrize("top_down", [False, True])
def test_bit_fields_in_any_layout(
    denoise_files, photo, bits, fields, compression, header, top_down
):
    """Each field is its shift and its width."""
    shifts, widths = np.array(fields).T
    light = np.dstack([photo, 255 - photo[..., 0] // 2 * (photo[..., 1] % 2)])[:, :63] / 255
    tops = 2**widths - 1
    values = np.rint(light[..., : len(fields)] * tops).astype(int)
    words = (values << shifts).sum(axis=2).astype(f"<u{bits // 8}")
    masks = (tops << shifts).astype("<u4").tobytes()
    Path("in.bmp").write_bytes(bmp(words, 63, bits, masks, compression, header, top_down))
    white = max(255, tops.max())
    pixels = np.rint(values * (white / tops)).astype("u1" if white == 255 else "u2")
    wanted = potdenoise.denoise(pixels, white / 12, "fast").clip(0, white)
    denoise_files("in.bmp", "-o", "out.bmp", "--sigma", white / 12)
    if white == 255:
        assert (wanted == Image.open("out.bmp")).all()
        assert Image.open("out.bmp").info["dpi"] == pytest.approx((100, 100), abs=0.01)
    else:
        stored = np.frombuffer(Path("out.bmp").read_bytes()[-words.nbytes :], "<u4").reshape(48, 63)
        found = stored[:: 1 if top_down else -1, :, None] >> shifts & tops
        assert (found == np.dstack([wanted[..., :3], values[..., 3:]])).all()


def test_alpha_that_was_never_filled_in_hides_nothing(denoise_files, photo):
    masks = struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    Path("in.bmp").write_bytes(bmp(np.dstack([photo, 0 * photo[..., 0]]), 64, 32, masks, 3, 124))
    denoise_files("in.bmp", "-o", "out.png", "--sigma", 20)
    assert (read_pictures("out.png")[0] == potdenoise.denoise(photo, 20, "fast")).all()
