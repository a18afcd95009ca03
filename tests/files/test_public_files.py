"""Public files of every ordinary kind, checked with another reader where one reads them whole."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image, ImageSequence

import potdenoise
from potdenoise.files.reading import open_image

# The tags that say how pixels are coded, and the resolution, whose fractions may be reduced.
CODING = {258, 259, 266, 273, 277, 278, 279, 282, 283, 284, 292, 317, 324, 325, 339}
PALETTE = {262, 320}


@pytest.fixture
def pairs(shared_data, denoise_files, tmp_path):
    def copy(*patterns, options=("--sigma", 1e-12)):
        """By default too weak to change a pixel, yet not so that files are merely copied."""
        sources = [path for pattern in patterns for path in sorted(shared_data.glob(pattern))]
        assert sources
        denoise_files(*sources, "-o", "out/", *options, "--no-bands")
        return [(source, tmp_path / "out" / source.name) for source in sources]

    return copy


def shown(path):
    # Given a name, Pillow maps a plain TIFF into memory, and then turns it wrongly.
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        frames = ImageSequence.Iterator(image)
        wide = image.mode.startswith(("I", "F", "CMYK"))
        return [np.asarray(frame if wide else frame.convert("RGBA")) for frame in frames]


def information(path):
    with Image.open(path) as image:
        image.load()
        coding = ("interlace", "transparency", "compression", "progressi", "adobe", "timestamp")
        return {key: value for key, value in image.info.items() if not key.startswith(coding)}


def test_png_comes_back_with_its_pixels_and_metadata(pairs):
    for source, output in pairs("formats/*/*.png"):
        assert information(output) == information(source), source.name
        before, after = source.read_bytes(), output.read_bytes()
        if b"tRNS" in before:
            np.testing.assert_array_equal(*map(imagecodecs.png_decode, (before, after)))
            continue
        np.testing.assert_array_equal(shown(source), shown(output), source.name)
        if before[25] != 3:
            assert before[16:26] == after[16:26], source.name
        if before[24:26] in (b"\x10\x02", b"\x10\x06"):  # Pillow cuts these to 8 bits
            np.testing.assert_array_equal(*map(imagecodecs.png_decode, (before, after)))


def test_bmp_and_netpbm_come_back_the_same(pairs):
    for source, output in pairs("formats/bmp/*", "formats/*/*.p[bgpf]m"):
        np.testing.assert_array_equal(shown(source), shown(output), source.name)
        assert information(output) == information(source), source.name
        if source.name in ("rgb24prof.bmp", "monkey16.ppm"):  # a profile; 16 bits of colour
            assert source.read_bytes()[-3000:] == output.read_bytes()[-3000:]


def test_jpeg_and_webp_keep_their_metadata_and_nearly_their_pixels(pairs):
    for source, output in pairs("formats/jpeg/*", "formats/exif/*6.jpg", "formats/webp/*"):
        if source.name == "testorig12.jpg":
            before, after = (imagecodecs.imread(path) / 16 for path in (source, output))
        else:
            before, after = np.array(shown(source), float), np.array(shown(output), float)
            assert information(output) == information(source), source.name
        assert np.abs(before - after).mean() < (4 if "anim" in source.name else 2.5), source.name


def test_tiff_comes_back_with_its_pixels_tags_and_axes(pairs):
    for source, output in pairs("formats/*/*.tif*", "science/*.tif"):
        with tifffile.TiffFile(source) as before, tifffile.TiffFile(output) as after:
            assert len(before.pages) == len(after.pages)
            palette = before.pages.first.photometric == tifffile.PHOTOMETRIC.PALETTE
            for old, new in zip(before.pages, after.pages, strict=True):
                old, new = old.aspage(), new.aspage()
                assert new.resolution == old.resolution, source.name
                for tag in old.tags:
                    if tag.code not in CODING | (PALETTE if palette else set()):
                        values = [repr(twin.value) for twin in new.tags.getall(tag.code)]
                        assert repr(tag.value) in values, (source.name, tag.name)
                if not palette:
                    assert old.bitspersample == new.bitspersample, source.name
                    assert np.allclose(old.asarray(), new.asarray(), 0, 1e-9, True), source.name
            if palette:
                for old, new in zip(shown(source), shown(output), strict=True):
                    np.testing.assert_array_equal(old, new, source.name)
            else:
                axes = [[(s.axes, s.shape) for s in file.series] for file in (before, after)]
                assert axes[0] == axes[1], source.name


@pytest.mark.filterwarnings("ignore::astropy.io.fits.verify.VerifyWarning")
def test_fits_comes_back_the_same(pairs):
    for source, output in pairs("science/*.fits"):
        renewed = ["HISTORY", "CHECKSUM", "DATASUM"]
        with fits.open(output) as after:
            del after[0].header["HISTORY", after[0].header.count("HISTORY") - 1]
            difference = fits.FITSDiff(str(source), after, ignore_keywords=renewed, atol=1e-9)
        assert difference.identical, difference.report()


def decoded(path, white):
    """The first page with white at 1, by a library that the product does not read it with."""
    data = path.read_bytes()
    if path.suffix.startswith(".tif"):
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            kind, colours = page.photometric.name, page.colormap
        if kind == "SEPARATED" and page.bitspersample == 16:
            return tifffile.imread(path) / white
        if kind == "PALETTE":
            return colours.T[imagecodecs.tiff_decode(data).astype(int)] / 65535
        if kind in ("MINISBLACK", "MINISWHITE", "RGB") and page.bitspersample > 1:
            pixels = imagecodecs.tiff_decode(data) / white
            pixels = 1 - pixels if kind == "MINISWHITE" else pixels
            if page.extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,):
                pixels[..., :3] /= np.maximum(pixels[..., 3:], 1e-9)
            return np.atleast_3d(np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels)
    if path.name in ("tbbn0g04.png", "tbwn0g16.png"):  # Pillow misses their transparent grey
        return imagecodecs.png_decode(data)[..., [0, 0, 0, 1]] / white
    with Image.open(io.BytesIO(data)) as image:
        if image.mode == "LAB":
            return (np.asarray(image) ^ np.uint8([0, 128, 128])) / 255
        if image.mode.startswith(("I", "F", "CMYK")):
            return np.atleast_3d(image) / {"I": 65535, "F": 1, "C": 255}[image.mode[0]]
        return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")) / 255


def test_every_kind_of_file_denoises_as_its_pixels_do(shared_data, denoise_files, tmp_path):
    kinds = ("tiff/*", "made_here/*", "pnm/*", "bmp/*", "pngsuite/[bst]*")
    sources = [path for kind in kinds for path in shared_data.glob(f"formats/{kind}")]
    assert sources
    for source in sources:
        page, output = open_image(source)[1].pages[0], tmp_path / source.name
        denoise_files(source, "-o", output, "--sigma", page.white / 12, "--no-bands")
        wanted = decoded(source, page.white)
        one_picture = page.colour in ("grey", "RGB") and wanted.shape[2] in (3, 4)
        for layer in ([slice(None)] if one_picture else page.layers) if page.has_shades else []:
            part = wanted[..., layer]
            part[...] = potdenoise.denoise(part, 1 / 12, "fast", channel_axis=-1)
        # Pillow cuts colours to 8 bits, and a file rounds to its own steps.
        step = 1 / (min(page.white, 255) if page.dtype.kind == "u" else 255)
        wanted = wanted.clip(0, 1) if page.dtype.kind == "u" else wanted
        weight = wanted[..., -1:] if page.premultiplied else 1
        error = np.abs(decoded(output, page.white) - wanted) * weight
        assert error.max() <= 2 * step, source.name


def test_a_survey_image_denoises_as_its_pixels_do(pairs):
    for source, output in pairs("science/gc*", options=()):
        wanted = potdenoise.denoise(
            fits.getdata(source).astype(float), None, "fast", keep_flux=True
        )
        assert np.allclose(fits.getdata(output), wanted, 0, 1e-3 * np.nanstd(wanted), True)
