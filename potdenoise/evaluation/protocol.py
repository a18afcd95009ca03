"""The literature's benchmark protocol, so that scores compare with published tables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.settings import check_settings
from potdenoise.evaluation import metrics
from potdenoise.evaluation.case import Case
from potdenoise.evaluation.methods import Denoiser, Methods, named_denoisers, timed, warm_up
from potdenoise.evaluation.report import BASELINE, NOISY, RESULT, Report, Score
from potdenoise.filters.registry import DEFAULT_MODEL
from potdenoise.filters.wiener import wiener2
from potdenoise.image.pixels import as_stored, checked_image

BASELINE_WINDOWS = (3, 5, 7)

Images = Array | Iterable[Array] | Mapping[str, Array]


def evaluate(
    clean: Images,
    sigma: float | Iterable[float] | None = None,
    model: Methods | None = None,
    *,
    noisy: Images | None = None,
    result: Images | None = None,
    seed: int = 0,
    blind: bool = False,
    clip: bool = False,
    peak: float | None = None,
) -> Report:
    """Score denoisers against clean images, beside the noisy image and wiener2.

    Args:
        clean: One grey or RGB array, a list of them, or a mapping from their names.
        sigma: One or more deviations of the white noise to add, in the images' units. With `noisy`,
            the deviation of the noise that those already have, if it is known.
        model: A model as `denoise` takes it or a function `(noisy, sigma) -> denoised`, a list of
            these, or a mapping from their names. By default "standard", or none with `result`.
        noisy: Real noisy images, in the form of `clean`.
        result: Images that are already denoised, in the form of `clean`.
        seed: Of the added noise.
        blind: Hide sigma from the models.
        clip: Round and clip the image once noise is added, as saving it would.
        peak: By default the integer type's maximum, or 1 for floats in 0 to 1.
    """
    sigmas = () if sigma is None else tuple(sigma) if isinstance(sigma, Iterable) else (sigma,)
    protocol = Protocol(sigmas, noisy is not None, result is not None, seed, blind, clip, peak)
    references = _named(clean)
    given = {"noisy": noisy, "result": result}
    partners = {role: _named(images) for role, images in given.items() if images is not None}
    if not references or any(images.keys() != references.keys() for images in partners.values()):
        raise ValueError("Give one or more clean images, and a noisy image or result for each.")
    cases = (
        Case.checked(name, image, **{role: images[name] for role, images in partners.items()})
        for name, image in references.items()
    )
    return protocol.run(cases, protocol.denoisers(model))


@dataclass(frozen=True)
class Protocol:
    sigmas: tuple[float, ...] = ()
    has_noisy: bool = False
    has_result: bool = False
    seed: int = 0
    blind: bool = False
    clip: bool = False
    peak: float | None = None

    def __post_init__(self) -> None:
        for sigma in self.sigmas:
            check_settings(sigma)
        if self.peak is not None:
            metrics.check_peak(self.peak)
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise ValueError(f"seed must be a whole number from 0 to {2**32 - 1}, not {self.seed}.")
        adds_noise = not (self.has_noisy or self.has_result)
        if adds_noise and not self.sigmas:
            raise ValueError("Give --sigma to add noise, --noisy for real noise, or --result.")
        if self.has_noisy and len(self.sigmas) > 1:
            raise ValueError("With --noisy, --sigma states those images' noise, so give it once.")
        if self.sigmas and self.has_result and not self.has_noisy:
            raise ValueError("--result has no use for --sigma, unless --noisy gives its input.")
        if self.clip and not adds_noise:
            raise ValueError(
                "--clip acts on added noise, so it cannot go with --noisy or --result."
            )

    def check_models(self, any_given: bool) -> None:
        if any_given and self.has_result and not self.has_noisy:
            raise ValueError("--result only scores. To run --model beside it, give --noisy too.")

    def denoisers(self, methods: Methods | None) -> dict[str, Denoiser]:
        """The models to run."""
        self.check_models(methods is not None)
        default = [] if self.has_result else [DEFAULT_MODEL]
        return named_denoisers(default if methods is None else methods)

    def run(self, cases: Iterable[Case], denoisers: Mapping[str, Denoiser]) -> Report:
        """Score the cases, holding one at a time."""
        scores: list[Score] = []
        for case in cases:
            try:
                for sigma in dict.fromkeys(map(float, self.sigmas)) or [None]:
                    scores += list(self._scores(case, sigma, denoisers, first=not scores))
            except ValueError as error:
                raise ValueError(f"{case.name}: {error}") from error
        return Report({"seed": int(self.seed), "blind": self.blind, "clip": self.clip}, scores)

    def _scores(
        self, case: Case, sigma: float | None, denoisers: Mapping[str, Denoiser], first: bool
    ) -> Iterator[Score]:
        clean, noisy, peak = case.clean, case.noisy, metrics.peak_of(case.clean, self.peak)

        def score(method: str, image: Array, *details: Any) -> Score:
            psnr, ssim = metrics.psnr(clean, image, peak), metrics.ssim(clean, image, peak)
            return Score(case.name, sigma, method, psnr, ssim, *details)

        def stored(image: Array) -> Array:
            return as_stored(checked_image(image, "result"), clean.dtype)

        if noisy is None and sigma is not None:
            noisy = add_noise(clean, sigma, self.seed)
            noisy = stored(noisy) if self.clip else noisy
        if noisy is not None:
            yield score(NOISY, noisy)
            yield score(BASELINE, *_best_wiener2(clean, noisy, sigma))
            told = None if self.blind else sigma
            for name, denoiser in denoisers.items():
                if first:
                    warm_up(denoiser, noisy, told)
                # A caller's function might work in place, and the next needs the same noise.
                denoised, seconds = timed(denoiser, noisy.copy(), told)
                yield score(name, stored(denoised), seconds)
        if case.result is not None:
            yield score(RESULT, stored(case.result))


def add_noise(clean: Array, sigma: float, seed: int = 0) -> Array:
    """Float64, neither rounded nor clipped, from a generator that starts anew for each image."""
    return clean + np.random.RandomState(seed).normal(0, sigma, clean.shape)


def _best_wiener2(clean: Array, noisy: Array, sigma: float | None) -> tuple[Array, float, int]:
    """The best window's result, its seconds and its side."""
    variance = None if sigma is None else sigma**2

    def attempt(window: int) -> tuple[Array, float, int]:
        result, seconds = timed(wiener2, noisy, window, variance)
        return as_stored(result, clean.dtype), seconds, window

    return max(map(attempt, BASELINE_WINDOWS), key=lambda tried: metrics.psnr(clean, tried[0], 1))


def _named(images: Images) -> Mapping[str, Array]:
    if isinstance(images, Mapping):
        return images
    listed = [images] if hasattr(images, "shape") else images
    return {f"image {number}": np.asarray(image) for number, image in enumerate(listed, 1)}
