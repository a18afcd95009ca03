import numpy as np
import pytest

from potdenoise.kernels.simd import LANES, PANEL, multiply, panel


@pytest.mark.parametrize(("rows", "depth"), [(1, 1), (8, 16), (99, 100), (5, 0)])
def test_the_product_is_numpys_for_any_number_of_rows(rows, depth):
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((rows, depth), np.float32)
    columns = rng.standard_normal((depth, PANEL), np.float32)
    product = np.full((rows + 1, PANEL), 7, np.float32)
    multiply(weights, columns, product[:rows])
    np.testing.assert_allclose(product[:rows], weights @ columns, atol=1e-4)
    assert (product[rows] == 7).all()


def test_panels_are_aligned_zeros():
    for rows in range(1, 9):
        zeros = panel(rows)
        assert zeros.shape == (rows, PANEL)
        assert zeros.ctypes.data % (4 * LANES) == 0
        assert not zeros.any()
