"""The literature's benchmark protocol, so that scores compare with published tables."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.settings import check_settings
from potdenoise.evaluation.added_noise import noisy_image
from potdenoise.evaluation.case import Case
from potdenoise.evaluation.methods import Denoiser, Methods, named_denoisers
from potdenoise.evaluation.metrics import check_peak
from potdenoise.evaluation.report import RESULT, Report, Score
from potdenoise.evaluation.score_sheet import ScoreSheet
from potdenoise.filters.registry import DEFAULT_MODEL
from potdenoise.image.image import naming
from potdenoise.image.samples import pictures_of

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
    references = _by_name(clean)
    given = {"noisy": noisy, "result": result}
    partners = {role: _by_name(images) for role, images in given.items() if images is not None}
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
            check_peak(self.peak)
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
        dtypes: dict[np.dtype, str] = {}  # and the first image of each
        for case in cases:
            dtypes.setdefault(case.references[0].pixels.dtype, case.name)
            with naming(case.name, ValueError):
                for sigma in dict.fromkeys(map(float, self.sigmas)) or [None]:
                    scores += self._scores(case, sigma, denoisers, first=not scores)
        self._warn_of_mixed_units(dtypes)
        return Report({"seed": int(self.seed), "blind": self.blind, "clip": self.clip}, scores)

    def _warn_of_mixed_units(self, dtypes: Mapping[np.dtype, str]) -> None:
        units = {"floats" if dtype.kind == "f" else dtype.name: at for dtype, at in dtypes.items()}
        if self.sigmas and self.peak is None and len(units) > 1:
            logging.getLogger("potdenoise").warning(
                "Sigma is in each image's own units, and these differ: %s. "
                "Score each type apart, or the means will mislead.",
                ", ".join(f"{name} has {unit}" for unit, name in units.items()),
            )

    def _scores(
        self, case: Case, sigma: float | None, denoisers: Mapping[str, Denoiser], first: bool
    ) -> list[Score]:
        """Picture by picture, though each method goes through all of the case's at once."""
        sheets = [ScoreSheet(each, sigma, self.peak, self.threads) for each in case.references]
        noisy, told = case.noisy, None if self.blind else sigma
        if noisy is None and sigma is not None:
            noisy = noisy_image(case.clean, sigma, self.seed, self.clip, self.threads)
        if noisy is not None:
            for sheet, picture in zip(sheets, pictures_of(noisy), strict=True):
                sheet.add_baselines(picture)
            dtype = np.result_type(*{each.pixels.dtype for each in case.references})
            for name, denoiser in denoisers.items():
                if first:
                    denoiser.warm_up(noisy, told)
                start = time.perf_counter()
                pictures = list(denoiser.pictures(noisy, told, dtype))
                # Frames are denoised in groups, so no picture has a time of its own.
                seconds = (time.perf_counter() - start) / len(sheets)
                for sheet, picture in zip(sheets, pictures, strict=True):
                    sheet.add_result(name, picture, seconds)
        if case.result is not None:
            for sheet, picture in zip(sheets, pictures_of(case.result), strict=True):
                sheet.add_result(RESULT, picture)
        return [score for sheet in sheets for score in sheet.scores]


def _by_name(images: Images) -> Mapping[str, Array]:
    if isinstance(images, Mapping):
        return images
    listed = [images] if hasattr(images, "shape") else images
    return {f"image {number}": np.asarray(image) for number, image in enumerate(listed, 1)}
