"""Bayer patterns that FITS and TIFF state."""

import numpy as np
import pytest
import tifffile

from potdenoise.files.reading import open_image


@pytest.mark.parametrize(
    ("shape", "keywords", "expected"),
    [
        ((8, 8), {}, "RGGB"),
        ((8, 8), {"XBAYROFF": 1}, "GRBG"),
        ((8, 8), {"XBAYROFF": 1.0, "YBAYROFF": 1, "ROWORDER": "TOP-DOWN"}, "BGGR"),
        ((8, 8), {"ROWORDER": "BOTTOM-UP"}, "GBRG"),
        ((9, 8), {"ROWORDER": "BOTTOM-UP"}, "RGGB"),
        ((8, 8), {"BAYERPAT": "NONE"}, ""),
        ((3, 8, 8), {}, ""),
    ],
)
def test_fits_keywords_give_the_pattern_of_the_first_stored_rows(
    shape, keywords, expected, tmp_path
):
    fits = pytest.importorskip("astropy.io.fits")
    header = fits.Header({"BAYERPAT": "RGGB"} | keywords)
    fits.writeto(tmp_path / "in.fits", np.zeros(shape, np.uint16), header)
    page = open_image(tmp_path / "in.fits")[1].pages[0]
    assert (page.mosaic, page.photometric) == (expected, True)


def write_mosaic(path, values, pattern):
    tags = [(33421, "H", 2, (2, 2), True), (33422, "B", 4, pattern, True)]
    tifffile.imwrite(path, values, photometric="cfa", extratags=tags, compression="zlib")


def test_a_mosaic_tiff_stays_one_and_keeps_its_colour(denoise_files, tmp_path, rng):
    clean = np.tile([[2000, 900], [1300, 2000]], (32, 32))
    write_mosaic("in.tif", rng.poisson(clean).astype(np.uint16), (1, 0, 2, 1))
    denoise_files("in.tif")
    (page,) = open_image(tmp_path / "in_denoised.tif")[1].pages
    assert page.mosaic == "GRBG"
    assert np.abs(page.load()[..., 0] - clean).mean() < 10


def test_a_tiff_of_another_pattern_is_refused(denoise_files):
    write_mosaic("in.tif", np.zeros((8, 8), np.uint16), (3, 4, 5, 1))
    assert "Bayer pattern" in denoise_files("in.tif", status=1).stderr


def test_the_pattern_passes_to_fits_and_is_missed_elsewhere(denoise_files, tmp_path, photo):
    write_mosaic("in.tif", photo[..., 0], (1, 0, 2, 1))
    assert "Bayer" not in denoise_files("in.tif", "-o", "out.fits").stderr
    assert open_image(tmp_path / "out.fits")[1].pages[0].mosaic == "GRBG"
    assert "the Bayer pattern" in denoise_files("in.tif", "-o", "out.png").stderr
