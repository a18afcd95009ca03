import pytest
from numba import config
from numba.core.caching import Cache

from potdenoise.kernels.compiled import kernel


def doubled(x):
    return 2 * x


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))


def loads_from_the_cache():
    fresh = kernel(doubled)
    assert fresh(21) == 42
    return bool(fresh.stats.cache_hits)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("size", [0, 40])
def test_a_cache_that_was_emptied_or_cut_short_is_made_again(tmp_path, pattern, size):
    assert not loads_from_the_cache()
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:size])
    assert not loads_from_the_cache()
    assert loads_from_the_cache()


def test_kernels_run_when_numba_renames_its_loader(monkeypatch):
    monkeypatch.delattr(Cache, "_load_overload")
    assert kernel(doubled)(21) == 42
