"""The scores of one clean picture at one sigma: the two baselines, and each result."""

import time
from collections.abc import Iterator
from functools import cache

from potdenoise.arrays import Array
from potdenoise.evaluation.case import ROLES, Reference
from potdenoise.evaluation.metrics import Scorer, peak_of
from potdenoise.evaluation.report import BASELINE, NOISY, Score
from potdenoise.evaluation.strips import saved
from potdenoise.filters.wiener import unchecked_wiener2, wiener2

BASELINE_WINDOWS = (3, 5, 7)


class ScoreSheet:
    def __init__(
        self, reference: Reference, sigma: float | None, peak: float | None, threads: int | None
    ) -> None:
        self.scores: list[Score] = []
        self._reference, self._sigma, self._threads = reference, sigma, threads
        clean, hidden = reference.pixels, reference.hidden
        self._scorer = Scorer(clean, peak_of(clean, peak, hidden), hidden, threads)

    def add_baselines(self, noisy: Array) -> None:
        """The noisy picture as it is, and wiener2 with its best window."""
        noisy = self._reference.matched(noisy, ROLES["noisy"])
        self._add(NOISY, noisy, self._scorer.psnr(noisy))
        self._add(BASELINE, *max(self._wiener2(noisy), key=lambda tried: tried[1]))

    def add_result(self, method: str, picture: Array, seconds: float | None = None) -> None:
        picture = self._reference.matched(picture, ROLES["result"])
        if picture.dtype != (dtype := self._reference.pixels.dtype):
            picture = saved(picture, dtype, self._threads)
        self._add(method, picture, self._scorer.psnr(picture), seconds)

    def _wiener2(self, noisy: Array) -> Iterator[tuple[Array, float, float, int]]:
        variance = None if self._sigma is None else self._sigma**2
        dtype = self._reference.pixels.dtype
        for side in BASELINE_WINDOWS:
            _load_kernel(side)
            start = time.perf_counter()
            picture = unchecked_wiener2(noisy, (side, side), variance, dtype, self._threads)
            seconds = time.perf_counter() - start
            yield picture, self._scorer.psnr(picture), seconds, side

    def _add(
        self,
        method: str,
        picture: Array,
        psnr: float,
        seconds: float | None = None,
        window: int | None = None,
    ) -> None:
        name, ssim = self._reference.name, self._scorer.ssim(picture)
        self.scores.append(Score(name, self._sigma, method, psnr, ssim, seconds, window))


@cache
def _load_kernel(side: int) -> None:
    """So that the first image's time is like the others'."""
    wiener2([[0.0]], side)
