"""A fast image denoiser for CPUs, built on Products of Student-t distributions."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Loaded on first use, so that `potdenoise --help` starts without NumPy, SciPy or Numba.
_HOMES = {
    "bayesian_pca": "bayesian",
    "denoise": "engine.arrays",
    "denoise_bands": "engine.bands.cube",
    "denoise_cube": "engine.bands.cube",
    "estimate_noise": "engine.arrays",
    "evaluate": "evaluation.protocol",
    "load_model": "filters.registry",
    "merge": "engine.arrays",
    "psnr": "evaluation.metrics",
    "train": "training.api",
    "wiener2": "filters.wiener",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
