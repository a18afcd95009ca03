import cv2
import numpy as np
import pytest

from potdenoise.engine.frames.resampling import places_in, resampled


def test_resampling_is_lanczos_with_mirrored_edges(rng):
    planes = rng.standard_normal((2, 21, 34), np.float32)
    # OpenCV holds places to a thirty-second of a pixel.
    places = (rng.integers(-16, [34 * 32 - 16, 21 * 32 - 16], (40, 50, 2)) / 32).astype(np.float32)
    for plane, result in zip(planes, resampled(planes, places), strict=True):
        wanted = cv2.remap(plane, places, None, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT)
        np.testing.assert_allclose(result, wanted, atol=1e-4)


@pytest.mark.parametrize("place", [(-0.6, 1), (1, 2.6), (np.nan, 1), (1, np.inf)])
def test_a_place_outside_the_shot_has_no_value(place):
    assert np.isnan(resampled(np.ones((1, 3, 3), np.float32), np.float32([[place]]))).all()


def test_a_small_map_of_shifts_is_enlarged_over_the_shot(rng):
    shifts, region = rng.normal(0, 3, (5, 7, 2)).astype(np.float32), np.s_[3:40, 11:50]
    wanted = cv2.resize(shifts, (50, 40)) + np.dstack(np.indices((40, 50))[::-1])
    np.testing.assert_allclose(places_in(shifts, region, (40, 50)), wanted[region], atol=1e-4)
