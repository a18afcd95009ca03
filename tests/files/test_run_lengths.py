"""The RLE BMPs that set Pillow's lowest version."""

import struct

import pytest

from potdenoise.files.reading import read_pictures


@pytest.mark.parametrize(
    ("bits", "runs", "row"),
    [
        (8, [2, 1, 0, 2, 2, 0, 2, 3], [1, 1, 0, 0, 3, 3]),  # a jump
        (4, [0, 3, 0x12, 0x30, 3, 0x44], [1, 2, 3, 4, 4, 4]),  # an odd number of literal pixels
    ],
)
def test_rle_bmp_is_not_scrambled(tmp_path, bits, runs, row):
    palette = b"".join(bytes([200, 100, index, 0]) for index in range(16))
    body = bytes([*runs, 0, 0, 0, 1])
    header = struct.pack(
        "<2sI4x2I2i2H6I", b"BM", 0, 118, 40, 6, 1, 1, bits, 8 // bits, 0, 0, 0, 16, 0
    )
    (tmp_path / "in.bmp").write_bytes(header + palette + body)
    assert read_pictures(tmp_path / "in.bmp")[0][0, :, 0].tolist() == row
