import numpy as np
import pytest

from potdenoise.evaluation.normals import Normals


@pytest.mark.parametrize("seed", [0, 7, 2**32 - 1])
def test_the_stream_is_numpys_however_it_is_divided(seed):
    normals = Normals(seed)
    drawn = np.concatenate([normals.take(count) for count in (1, 0, 12_345, 3, 100_000)])
    # Some processors' NumPy fuses a product that others round.
    np.testing.assert_allclose(drawn, np.random.RandomState(seed).randn(len(drawn)), 0, 1e-12)
