"""Public files of every ordinary kind, checked with another reader where one reads them whole."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image, ImageSequence

# The tags that say how pixels are coded, and the resolution, whose fractions may be reduced.
CODING = {258, 259, 266, 273, 277, 278, 279, 282, 283, 284, 292, 317, 324, 325, 339}
PALETTE = {262, 320}


@pytest.fixture
def pairs(shared_data, denoise_files, tmp_path):
    def copy(*patterns, strength=0):
        sources = [path for pattern in patterns for path in sorted(shared_data.glob(pattern))]
        assert sources
        denoise_files(*sources, "-o", "out/", "--strength", strength, "--no-bands")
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
                    np.testing.assert_array_equal(old.asarray(), new.asarray(), source.name)
            if palette:
                for old, new in zip(shown(source), shown(output), strict=True):
                    np.testing.assert_array_equal(old, new, source.name)
            else:
                axes = [[(s.axes, s.shape) for s in file.series] for file in (before, after)]
                assert axes[0] == axes[1], source.name


@pytest.mark.filterwarnings("ignore::astropy.io.fits.verify.VerifyWarning")
def test_fits_comes_back_the_same(pairs):
    for source, output in pairs("science/*.fits"):
        assert fits.FITSDiff(str(source), str(output)).identical


def test_every_kind_of_file_denoises(pairs):
    kinds = ("formats/tiff/*", "formats/made_here/*", "formats/pnm/*", "formats/pngsuite/[bst]*")
    assert all(output.stat().st_size for _, output in pairs(*kinds, "science/gc*", strength=1))
