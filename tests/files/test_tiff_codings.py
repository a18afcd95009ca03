"""TIFFs as other programs write them, built here from their bytes where tifffile cannot."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import potdenoise
from potdenoise.files.reading import read_pictures


def expected(pixels, sigma=20):
    return potdenoise.denoise(pixels, sigma, "fast")


@pytest.fixture
def run(denoise_files):
    def denoise(sigma=20):
        denoise_files("in.tif", "-o", "out.tif", "--sigma", sigma)
        return tifffile.imread("out.tif", key=0)

    return denoise


def write_strip(data, shape, bits, order="<", others=()):
    """One strip under a directory of 16-bit values."""
    tags = {256: [shape[1]], 257: [shape[0]], 258: [bits], 262: [1], 273: [8], 279: [len(data)]}
    tags |= dict(others)
    data, table = data + bytes(len(data) % 2), b""
    for code, values in sorted(tags.items()):
        field = struct.pack(f"{order}{len(values)}H", *values)
        if len(field) > 4:
            field, data = struct.pack(f"{order}I", 8 + len(data)), data + field
        table += struct.pack(f"{order}HHI4s", code, 3, len(values), field)
    head = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(data))
    Path("in.tif").write_bytes(head + data + struct.pack(f"{order}H", len(tags)) + table + bytes(4))


def packed(values, bits):
    digits = values.reshape(len(values), -1, 1) >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(values), -1), axis=1).tobytes()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("layout", ["strip", "tile", "planes"])
def test_packed_samples_in_either_byte_order(run, photo, order, bits, layout):
    pixels = photo[:45, :61].astype(np.uint16) * 3
    if layout == "planes":
        planes = np.moveaxis(pixels, -1, 0)
        data, size = packed(planes.reshape(-1, 61), bits), len(packed(planes[0], bits))
        tags = {262: [2], 277: [3], 284: [2], 273: 8 + size * np.arange(3), 279: [size] * 3}
        write_strip(data, pixels.shape, bits, order, tags)
        assert (run(60) == np.moveaxis(expected(pixels, 60), -1, 0)).all()
        return
    pixels = pixels[..., 0]
    data = packed(np.pad(pixels, (0, 3)) if layout == "tile" else pixels, bits)
    tags = {322: [64], 323: [48], 324: [8], 325: [len(data)]} if layout == "tile" else {}
    write_strip(data, pixels.shape, bits, order, tags)
    assert (run(60) == expected(pixels, 60)).all()
    with tifffile.TiffFile("out.tif") as file:
        assert (file.byteorder, file.pages.first.bitspersample) == (order, bits)


@pytest.mark.parametrize("order", "<>")
def test_subsampled_ycbcr_comes_back_as_rgb_and_is_not_turned(denoise_files, photo, order):
    luma = photo[..., 1].clip(60, 190)
    blocks = luma.reshape(24, 2, 32, 2).transpose(0, 2, 1, 3).reshape(24, 32, 4)
    data = np.dstack([blocks, np.full((24, 32, 2), (128, 148), np.uint8)]).tobytes()
    write_strip(data, luma.shape, 8, order, {262: [6], 274: [3], 277: [3], 530: [2, 2]})
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 0.01)
    wanted = luma[..., None] + 20 * np.array([1.402, -0.714, 0])
    with tifffile.TiffFile("out.tif") as file:
        assert np.abs(file.asarray() - wanted).max() <= 1 and file.pages[0].tags[274].value == 3


def test_floats_of_24_bits_with_a_predictor(run, photo):
    values = photo.astype(np.float32)
    triples = np.frombuffer(imagecodecs.float24_encode(values, byteorder=">"), np.uint8)
    rows = triples.reshape(48, -1, 3).transpose(0, 2, 1).reshape(48, -1, 3)
    data = zlib.compress(np.diff(rows, axis=1, prepend=np.uint8(0)).tobytes())
    write_strip(data, values.shape, 24, "<", {259: [8], 262: [2], 277: [3], 317: [3], 339: [3]})
    assert (run() == expected(values)).all()


def test_lossless_jpeg_stays_lossless(run, photo):
    grey = photo[..., 0].copy()
    write_strip(imagecodecs.jpeg8_encode(grey, lossless=True), grey.shape, 8, "<", {259: [7]})
    assert (run() == expected(grey)).all()


@pytest.mark.parametrize("bits", [1, 4, 8])
def test_a_palette_of_two_colours_is_copied(run, photo, bits):
    table = np.zeros((3, 2**bits), int)
    table[:, :2] = [[65535, 0], [65535, 0], [50000, 30000]]
    write_strip(
        packed(photo[..., 0] & 1, bits), photo.shape, bits, "<", {262: [3], 320: table.flat}
    )
    run()
    assert Path("out.tif").read_bytes() == Path("in.tif").read_bytes()


def test_a_page_of_two_colours_stays_so_among_others(run, photo):
    drawing = Image.fromarray(photo).quantize(2)
    drawing.save(
        "in.tif", save_all=True, append_images=[Image.fromarray(photo)], compression="tiff_lzw"
    )
    run()
    before, after = read_pictures("in.tif"), read_pictures("out.tif")
    assert (after[0] == before[0]).all() and (after[1] == expected(photo)).all()


@pytest.mark.parametrize("kind", ["ends", "saturated", "steps"])
def test_display_tables_with_marks_or_steps_are_no_palettes(run, photo, kind):
    ramp = np.arange(256) // 64 * 85 if kind == "steps" else np.arange(256)
    table = np.tile(ramp * 256, (3, 1)).astype(np.uint16)
    if kind != "steps":
        table[:, :1], table[:, 255 if kind == "ends" else 200 :] = (
            [[0], [0], [65280]],
            [[65280], [0], [0]],
        )
    tifffile.imwrite("in.tif", photo[..., 0], imagej=True, colormap=table, compression="zlib")
    assert (run() == expected(photo[..., 0])).all()
    with tifffile.TiffFile("out.tif") as file:
        assert (file.pages.first.colormap == table).all()


@pytest.mark.parametrize("colours", [8, 256])
def test_a_real_palette_in_imagej_is_one(run, photo, colours):
    indexed = Image.fromarray(photo).quantize(colours)
    table = np.zeros((3, 256), np.uint16)
    table[:, :colours] = np.reshape(indexed.getpalette()[: 3 * colours], (-1, 3)).T * 256
    tifffile.imwrite("in.tif", np.asarray(indexed), imagej=True, colormap=table)
    assert (run() == expected(np.asarray(indexed.convert("RGB")))).all()


@pytest.mark.parametrize("kind", ["one band", "own holes", "alpha"])
def test_lercs_mask_is_read(run, photo, kind):
    known = photo[..., 0] % 7 > 0
    tags = {259: [34887], 262: [2], 277: [3], 339: [3]}
    if kind == "alpha":
        pixels = np.dstack([photo * known[..., None], known * np.uint8(255)])
        data, tags = (
            imagecodecs.lerc_encode(photo.copy(), masks=known),
            tags | {277: [4], 338: [2], 339: [1]},
        )
    elif kind == "one band":
        pixels = np.where(known, photo[..., 0], np.float32("nan"))
        data, tags = (
            imagecodecs.lerc_encode(np.nan_to_num(pixels), masks=known),
            tags | {262: [1], 277: [1]},
        )
    else:
        pixels = np.where(photo % 31 > 0, photo, np.float32("nan"))
        planes = np.moveaxis(pixels, -1, 0).copy()
        data = imagecodecs.lerc_encode(np.nan_to_num(planes), masks=~np.isnan(planes), planar=True)
    write_strip(data, photo.shape, 8 * pixels.itemsize, "<", tags)
    np.testing.assert_array_equal(run(), expected(pixels))


@pytest.mark.parametrize("pages", [1, 150])
def test_directories_that_loop_are_refused(denoise_files, pages):
    tifffile.imwrite("in.tif", np.zeros((pages, 8, 8), np.uint8))
    with tifffile.TiffFile("in.tif") as file:
        link, first = file.pages.next_page_offset, file.pages.first.offset
    with Path("in.tif").open("r+b") as file:
        file.seek(link)
        file.write(struct.pack("<I", first))
    assert "loop" in denoise_files("in.tif", status=1).stderr


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("step", [1, -1], ids=["high byte first", "low byte first"])
@pytest.mark.parametrize("factor", [1, 256, 40503])
def test_integers_of_24_bits_keep_their_own_byte_order(denoise_files, photo, order, step, factor):
    def triples(values):
        return values.astype(">u4")[..., None].view(np.uint8)[..., 1:][..., ::step].tobytes()

    pixels = (photo[..., 0] // 4 + np.uint32(230 if factor == 256 else 100)) * np.uint32(factor)
    write_strip(triples(pixels), pixels.shape, 24, order)
    assert (read_pictures("in.tif")[0] == pixels).all()
    denoise_files("in.tif", "-o", "out.tif", "--sigma", 5 * factor)
    assert triples(expected(pixels, 5 * factor)) in Path("out.tif").read_bytes()


def test_jpeg_in_separate_planes(run, photo):
    planes = [imagecodecs.jpeg8_encode(photo[..., at].copy()) for at in range(3)]
    bare = [plane[:2] + plane[20:] for plane in planes]  # libtiff writes no JFIF segment
    lengths = [len(plane) for plane in bare]
    tags = {259: [7], 262: [2], 277: [3], 284: [2], 273: np.cumsum([8, *lengths[:2]]), 279: lengths}
    write_strip(b"".join(bare), photo.shape, 8, "<", tags)
    wanted = expected(np.dstack([imagecodecs.jpeg8_decode(plane) for plane in planes]))
    assert (np.moveaxis(run(), 0, -1) == wanted).all()
