"""The literature's benchmark protocol, so that scores compare with published tables."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from statistics import fmean

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.settings import check_settings
from potdenoise.evaluation import metrics
from potdenoise.evaluation.added_noise import noisy_image
from potdenoise.evaluation.case import ROLES, Case, Reference
from potdenoise.evaluation.methods import Denoiser, Methods, named_denoisers
from potdenoise.evaluation.report import BASELINE, NOISY, RESULT, Report, Score
from potdenoise.filters.registry import DEFAULT_MODEL
from potdenoise.filters.wiener import wiener2
from potdenoise.image.pixels import as_stored
from potdenoise.image.samples import pictures_of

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
    threads: int | None = None,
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
        threads: For the models and the scoring. All the available cores by default.
    """
    sigmas = () if sigma is None else tuple(sigma) if isinstance(sigma, Iterable) else (sigma,)
    brought = (noisy is not None, result is not None)
    protocol = Protocol(sigmas, *brought, seed, blind, clip, peak, threads)
    references = _named(clean)
    given = {"noisy": noisy, "result": result}
    partners = {role: _named(images) for role, images in given.items() if images is not None}
    if not references or any(images.keys() != references.keys() for images in partners.values()):
        raise ValueError("Give one or more clean images, and a noisy image or result for each.")
    cases = (
        Case.of_arrays(name, clean=image, **{role: each[name] for role, each in partners.items()})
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
    threads: int | None = None

    def __post_init__(self) -> None:
        check_settings(None, threads=self.threads)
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
        return named_denoisers(default if methods is None else methods, self.threads)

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
        """Picture by picture, though each method goes through all of the case's at once."""
        noisy, references, columns = case.noisy, case.references, []

        def column(method: str, pictures: Iterable[Array], role: str) -> list[Score]:
            pairs = zip(references, pictures, strict=True)
            return [self._score(each, sigma, method, each.matched(p, role)) for each, p in pairs]

        if noisy is None and sigma is not None:
            noisy = noisy_image(case.clean, sigma, self.seed, self.clip)
        if noisy is not None:
            columns.append(column(NOISY, pictures_of(noisy), ROLES["noisy"]))
            pairs = zip(references, pictures_of(noisy), strict=True)
            columns.append([self._baseline(each, picture, sigma) for each, picture in pairs])
            told = None if self.blind else sigma
            for name, denoiser in denoisers.items():
                if first:
                    denoiser.warm_up(noisy, told)
                seconds: list[float] = []
                denoised = _clocked(denoiser.pictures(noisy, told), seconds)
                scores = column(name, denoised, ROLES["result"])
                # Frames are denoised in groups, so no picture has a time of its own.
                columns.append([replace(each, seconds=fmean(seconds)) for each in scores])
        if case.result is not None:
            columns.append(column(RESULT, pictures_of(case.result), ROLES["result"]))
        for row in zip(*columns, strict=True):
            yield from row

    def _score(self, reference: Reference, sigma: float | None, method: str, image: Array) -> Score:
        clean = reference.pixels
        peak = metrics.peak_of(clean, self.peak)
        if method != NOISY:
            image = as_stored(image, clean.dtype)
        psnr, ssim = (
            metric(clean, image, peak, hidden=reference.hidden, threads=self.threads)
            for metric in (metrics.psnr, metrics.ssim)
        )
        return Score(reference.name, sigma, method, psnr, ssim)

    def _baseline(self, reference: Reference, noisy: Array, sigma: float | None) -> Score:
        """wiener2 with its best window."""
        clean, noisy = reference.pixels, reference.matched(noisy, ROLES["noisy"])
        variance, threads = None if sigma is None else sigma**2, self.threads

        def attempt(window: int) -> tuple[float, Array, float, int]:
            start = time.perf_counter()
            result = wiener2(noisy, window, variance, dtype=clean.dtype, threads=threads)
            seconds = time.perf_counter() - start
            psnr = metrics.psnr(clean, result, 1, hidden=reference.hidden, threads=threads)
            return psnr, result, seconds, window

        _, result, seconds, window = max(map(attempt, BASELINE_WINDOWS), key=lambda tried: tried[0])
        score = self._score(reference, sigma, BASELINE, result)
        return replace(score, seconds=seconds, window=window)


def _clocked(pictures: Iterator[Array], seconds: list[float]) -> Iterator[Array]:
    """Notes in `seconds` how long each took to come."""
    start = time.perf_counter()
    for picture in pictures:
        seconds.append(time.perf_counter() - start)
        yield picture
        start = time.perf_counter()


def _named(images: Images) -> Mapping[str, Array]:
    if isinstance(images, Mapping):
        return images
    listed = [images] if hasattr(images, "shape") else images
    return {f"image {number}": np.asarray(image) for number, image in enumerate(listed, 1)}
