import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import potdenoise
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Run, Settings
from potdenoise.image.axes import Axes, array_image
from potdenoise.image.tiles import THINNEST_SIDE, sides, split, whole
from potdenoise.noise.model import NoiseModel


@given(st.integers(1, 300), st.integers(1, 300), st.integers(200, 10**5), st.integers(1, 20))
def test_tiles_cover_each_pixel_once(height, width, grain, threads):
    visits = np.zeros((height, width), int)
    for region in split((slice(0, height), slice(0, width)), grain, threads):
        assert 0 < visits[region].size <= 2 * grain
        visits[region] += 1
    assert (visits == 1).all()


@pytest.mark.parametrize("shape", [(1, 10**6), (10**6, 1), (20, 10**6)])
def test_a_thin_picture_is_cut_into_tiles_that_still_fit_once_padded(shape):
    for tile in split(whole(shape), 2**21):
        assert max(sides(tile)) * THINNEST_SIDE <= 2**21


@pytest.mark.parametrize("kind", ["grey", "colour"])
@pytest.mark.parametrize("model", ["fast", "standard", "best", "paper", "wiener2"])
def test_tiles_and_threads_do_not_change_the_picture(sample_pair, model, kind):
    noisy = np.atleast_3d(sample_pair(kind)[1]).astype(np.float32)
    # Long enough that no tile's margin holds all of it.
    strip = np.hstack([noisy[:21], noisy[50:71, :-5]])
    strip[3:15, 370:400] = np.nan
    white = NoiseModel.white(20, strip.shape[2])
    noise = NoiseModel(white.spectrum, 0, 255, np.array([0.5, 1.5]), np.array([2.0, -2]))
    run = Run.begin(Settings(model, noise=noise), 1)
    for image in (strip, strip.swapaxes(0, 1)):
        everything = (slice(0, image.shape[0]), slice(0, image.shape[1]))
        (page,) = Result(array_image(image, Axes.of_array(image, -1)), run).image.pages
        expected = page.load()
        for region in split(everything, strip[..., 0].size // 5, 1):
            np.testing.assert_array_equal(page.open()[region], expected[region])


def test_any_number_of_threads_gives_the_same_bits(sample_pair):
    noisy = sample_pair("grey")[1].astype(np.float32)
    expected = potdenoise.denoise(noisy, threads=1)
    for threads in (2, 3, 8):
        np.testing.assert_array_equal(potdenoise.denoise(noisy, threads=threads), expected)
