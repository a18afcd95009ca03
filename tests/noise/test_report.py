import json

import numpy as np

from potdenoise.noise.model import NoiseModel
from potdenoise.noise.report import noise_report


def test_white_noise_has_its_sigma_at_every_frequency_and_no_curve():
    report = json.loads(json.dumps(noise_report(NoiseModel.white(3, 3)), allow_nan=False))
    assert (report["sigma"], report["white"], report["clipped"]) == (3, True, False)
    assert np.allclose(list(report["spectrum"].values()), 3)
    assert report["curve"] is None


def test_the_curve_is_reported_as_deviations():
    noise = NoiseModel(np.full((1, 32, 32), 4.0), 0, 100, np.array([0.25, 1, 9]))
    curve = json.loads(json.dumps(noise_report(noise)))["curve"]
    assert curve["brightness"][::16] == [0, 50, 100]
    assert curve["sigma"][::16] == [1, 2, 6]
