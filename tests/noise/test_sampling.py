import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from potdenoise.noise.sampling import WHOLE_PIXELS, sample_regions

SIDES = st.one_of(st.integers(1, 1500), st.integers(1, 10**6))


@given(SIDES, SIDES)
def test_samples_are_alike_in_size_within_the_image_and_bounded_in_all(height, width):
    regions = sample_regions(height, width)
    ends = np.array([[(side.start, side.stop) for side in region] for region in regions])
    (size,) = np.unique(ends[..., 1] - ends[..., 0], axis=0)
    assert ends.min() >= 0
    assert (ends[..., 1] <= (height, width)).all()
    assert min(height * width, WHOLE_PIXELS) / 3 <= len(regions) * size.prod() <= WHOLE_PIXELS


def test_samples_reach_every_part_of_a_large_image():
    parts = {(rows.start // 1000, cols.start // 1000) for rows, cols in sample_regions(4000, 6000)}
    assert len(parts) == 24
