"""The denoisers under test, by name, as functions of a noisy image and its sigma."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from potdenoise.arrays import Array
from potdenoise.engine.arrays import denoise
from potdenoise.evaluation.report import BASELINE, NOISY, RESULT
from potdenoise.filters.registry import ModelChoice, load_model

Denoiser = Callable[[Array, float | None], Array]
Method = ModelChoice | Denoiser
Methods = Method | Iterable[Method] | Mapping[str, Method]

WARM_UP_SIDE = 96


def named_denoisers(methods: Methods) -> dict[str, Denoiser]:
    """Load the models. Each is named by its key in a mapping, or else as it was given."""
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    if not isinstance(methods, Mapping):
        methods = _with_names(methods)
    return {
        f"{name} model" if name in (NOISY, BASELINE, RESULT) else name: (
            method if callable(method) else partial(denoise, model=load_model(method))
        )
        for name, method in methods.items()
    }


def timed(denoiser: Callable[..., Array], *arguments: object) -> tuple[Array, float]:
    """The denoised image and the seconds that it took."""
    start = time.perf_counter()
    return denoiser(*arguments), time.perf_counter() - start


def warm_up(denoiser: Denoiser, noisy: Array, sigma: float | None) -> None:
    """Load a model's kernels, so that the first image's time is like the others'."""
    if isinstance(denoiser, partial) and denoiser.func is denoise:
        denoiser(noisy[:WARM_UP_SIDE, :WARM_UP_SIDE], sigma)


def _with_names(methods: Iterable[Method]) -> dict[str, Method]:
    return {
        os.fspath(method) if isinstance(method, str | os.PathLike) else f"model {number}": method
        for number, method in enumerate(methods, 1)
    }
