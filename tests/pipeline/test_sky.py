import numpy as np
import pytest
from scipy import ndimage

from potdenoise import denoise, load_model
from potdenoise.pipeline.job import Job
from potdenoise.pipeline.picture import Picture
from potdenoise.pipeline.survey import survey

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


def test_tiles_do_not_change_a_sky(field):
    picture = Picture(field[..., None])
    job = Job(load_model("fast"), survey(picture))
    assert job.survey.sky
    part = np.s_[90:131, 0:77]
    whole = job.tile(picture, np.s_[0:256, 0:256])
    np.testing.assert_allclose(job.tile(picture, part), whole[part], atol=1e-3)


def test_a_photo_is_no_sky_and_nor_is_a_field_whose_sigma_is_stated(field, sample_pair):
    assert not survey(Picture((field + sample_pair("grey")[0][:256, :256])[..., None])).sky
    assert not survey(Picture(field[..., None]), 30).sky
