"""The denoisers under test, by name."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.arrays import denoise
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Run, Settings
from potdenoise.evaluation.report import BASELINE, NOISY, RESULT
from potdenoise.evaluation.strips import saved, strips
from potdenoise.filters.model import Model, TileFilter
from potdenoise.filters.registry import ModelChoice, load_model
from potdenoise.image.image import Image, Page
from potdenoise.image.samples import pictures_of, straightened, viewable

Function = Callable[[Array, float | None], Array]  # of a noisy picture and its sigma
Method = ModelChoice | Function
Methods = Method | Iterable[Method] | Mapping[str, Method]

WARM_UP_SIDE = 96
PIXELS_FOR_A_THREAD = TileFilter.grain  # in a strip of a model's result


@dataclass(frozen=True)
class Denoiser:
    method: Model | Function
    threads: int | None

    def pictures(self, noisy: Image, sigma: float | None, dtype: np.dtype) -> Iterator[Array]:
        """A model is given the whole image, as by `potdenoise denoise`; a function each picture.

        A model's pictures come as `dtype`, so that a large one is never held whole in float64.
        """
        if isinstance(self.method, Model):
            run = Run.begin(Settings(self.method, sigma=sigma), self.threads)
            for page in map(straightened, Result(noisy, run).image.main_pages):
                yield from _saved_pictures(page, dtype, run.threads)
        else:
            # It might work in place, and the next method needs the same noise.
            yield from (self.method(picture.copy(), sigma) for picture in pictures_of(noisy))

    def warm_up(self, noisy: Image, sigma: float | None) -> None:
        """Load a model's kernels, so that the first image's time is like the others'."""
        if isinstance(self.method, Model):
            corner = next(pictures_of(noisy))[:WARM_UP_SIDE, :WARM_UP_SIDE]
            denoise(corner, sigma, self.method, threads=1)


def _saved_pictures(page: Page, dtype: np.dtype, threads: int) -> Iterator[Array]:
    pixels = page.open()
    parts = [
        [saved(picture, dtype, threads) for picture in viewable(pixels[strip], page)]
        for strip in strips(page.shape[:2], threads * PIXELS_FOR_A_THREAD)
    ]
    return map(np.concatenate, zip(*parts, strict=True))


def named_denoisers(methods: Methods, threads: int | None) -> dict[str, Denoiser]:
    """Load the models. Each is named by its key in a mapping, or else as it was given."""
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    if not isinstance(methods, Mapping):
        methods = _with_names(methods)
    return {
        f"{name} model" if name in (NOISY, BASELINE, RESULT) else name: Denoiser(
            method if callable(method) else load_model(method), threads
        )
        for name, method in methods.items()
    }


def _with_names(methods: Iterable[Method]) -> dict[str, Method]:
    return {
        os.fspath(method) if isinstance(method, str | os.PathLike) else f"model {number}": method
        for number, method in enumerate(methods, 1)
    }
