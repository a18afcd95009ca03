import dask
import dask.array as da
import numpy as np
import pytest

import potdenoise
from potdenoise.engine import chunks
from potdenoise.noise import sampling


@pytest.fixture(autouse=True)
def small_chunks_stay_apart(monkeypatch):
    monkeypatch.setattr(chunks, "SMALLEST_SIDE", 1)
    monkeypatch.setattr(sampling, "WHOLE_PIXELS", 2**15)


def noisy(shape, dtype):
    random = np.random.default_rng(0)
    ramp = np.linspace(60, 190, np.prod(shape)).reshape(shape)
    return (ramp + random.normal(0, 12, shape)).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "chunk", "channel_axis"),
    [
        ((200, 210), (37, 101), None),
        ((9, 5), (2, 2), None),
        ((90, 70, 4), (45, 11, 1), None),
        ((2, 3, 60, 70), (2, 2, 30, 70), 1),
        ((5, 40, 60), (3, 40, 30), 0),
    ],
)
def test_chunks_do_not_change_the_picture(shape, chunk, channel_axis):
    image = noisy(shape, np.float32)
    image.flat[3::997] = 0  # hides pixels where there is alpha
    lazy = da.from_array(image, chunk)
    result = potdenoise.denoise(lazy, model="fast", channel_axis=channel_axis)
    assert (result.chunks, result.dtype) == (lazy.chunks, lazy.dtype)
    wanted = potdenoise.denoise(image, model="fast", channel_axis=channel_axis)
    np.testing.assert_allclose(result.compute(), wanted, atol=1e-3)


def test_nothing_is_computed_until_asked():
    def refuse(*arguments, **options):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        assert isinstance(potdenoise.denoise(da.ones((300, 300)), model="fast"), da.Array)
