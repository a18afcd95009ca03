from hypothesis import given
from hypothesis import strategies as st

from potdenoise.noise.sampling import MOST_PIXELS, WHOLE_PIXELS, sample_spans

SIDES = st.one_of(st.integers(1, 1500), st.integers(1, 10**6))


@given(SIDES, SIDES)
def test_samples_lie_within_the_image_and_are_bounded_in_all(height, width):
    area = 1
    for spans, extent in zip(sample_spans(height, width), (height, width), strict=True):
        assert all(0 <= span.start < span.stop <= extent for span in spans)
        area *= sum(span.stop - span.start for span in spans)
    assert (
        min(height * width, 256 * min(height, width) * 64, WHOLE_PIXELS) / 3 <= area <= MOST_PIXELS
    )


def test_samples_reach_every_part_of_a_large_image():
    rows, columns = ({span.start // 500 for span in spans} for spans in sample_spans(4000, 6000))
    assert (len(rows), len(columns)) == (8, 12)
