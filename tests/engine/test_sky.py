import numpy as np
import pytest
from scipy import ndimage

from potdenoise import denoise

STARS = np.s_[32::64, 32::64]


@pytest.fixture(scope="module")
def field():
    """Stars whose peaks are no higher than the noise, which the readout has smeared a little."""
    points = np.zeros((256, 256))
    points[STARS] = 1500
    noise = ndimage.gaussian_filter1d(np.random.default_rng(0).normal(0, 35, points.shape), 0.5)
    return 500 + ndimage.gaussian_filter(points, 3) + noise


def test_faint_stars_keep_their_flux_while_the_noise_goes(field):
    def flux(image):
        return ndimage.uniform_filter(image - 500, 25)[STARS].sum()

    result = denoise(field, model="fast")
    assert flux(result) == pytest.approx(flux(field), rel=0.02)
    assert result[:16].std() < field[:16].std() / 4
