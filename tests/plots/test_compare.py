import numpy as np
import pytest

from potdenoise.plots.compare import CAPTION_HEIGHT, GAP, PANEL_SIDE, comparison


def panel(sheet, row, column):
    top, left = CAPTION_HEIGHT + row * (PANEL_SIDE + GAP), GAP + column * (PANEL_SIDE + GAP)
    return sheet[top : top + PANEL_SIDE, left : left + PANEL_SIDE, 0].astype(float)


def test_the_panels_show_before_after_and_the_difference():
    rng = np.random.default_rng(0)
    clean = np.tile(np.linspace(60, 190, PANEL_SIDE), (PANEL_SIDE, 1)).astype(np.uint8)
    noise = rng.integers(-20, 21, clean.shape)
    sheet = comparison((clean + noise).astype(np.uint8), clean)
    assert np.mean(panel(sheet, 0, 0) == clean + noise) > 0.99
    assert np.array_equal(panel(sheet, 0, 1), clean)
    assert np.corrcoef(panel(sheet, 0, 2).ravel(), noise.ravel())[0, 1] > 0.999
    enlarged = panel(sheet, 1, 0)
    assert np.array_equal(enlarged[::4, ::4], enlarged[3::4, 3::4])


def test_the_picture_does_not_depend_on_the_units():
    rng = np.random.default_rng(0)
    clean = rng.random((40, 60, 3))
    noisy = clean + 0.1 * rng.standard_normal(clean.shape)
    tiny = comparison(noisy * 1e-9 + 1e-6, clean * 1e-9 + 1e-6)
    assert np.abs(tiny.astype(int) - comparison(noisy, clean)).max() <= 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (2500, 2, 3), (30, 20, 3)])
@pytest.mark.parametrize("value", [0, 7.5, np.nan, np.inf])
def test_any_size_and_any_value_can_be_drawn(shape, value):
    sheet = comparison(np.full(shape, value), np.full(shape, value))
    assert sheet.dtype == np.uint8
    assert sheet.shape[2] == 3
    assert max(sheet.shape) < 4 * PANEL_SIDE


def test_different_shapes_are_refused():
    with pytest.raises(ValueError, match="shapes"):
        comparison(np.zeros((4, 4)), np.zeros((4, 5)))
