"""The scores of an evaluation, and their means."""

import math
from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

NOISY, BASELINE, RESULT = "noisy", "wiener2", "result"


@dataclass(frozen=True)
class Score:
    image: str
    sigma: float | None  # None for noise that came with the image and is not known
    method: str
    psnr: float
    ssim: float  # NaN for an image smaller than SSIM's window
    seconds: float | None = None  # None where nothing was run
    window: int | None = None  # the baseline's best


@dataclass(frozen=True)
class Mean:
    sigma: float | None
    method: str
    psnr: float
    ssim: float
    gain_over_wiener2: float | None  # None without the noisy images


@dataclass(frozen=True)
class Report:
    protocol: dict[str, Any]  # seed, blind and clip
    images: list[Score]

    @cached_property
    def groups(self) -> dict[tuple[float | None, str], list[Score]]:
        """The scores by sigma and method."""
        groups = defaultdict(list)
        for score in self.images:
            groups[score.sigma, score.method].append(score)
        return dict(groups)

    @cached_property
    def mean(self) -> list[Mean]:
        """The mean of the images' decibels, not the decibels of their mean error."""
        psnr = {key: fmean(score.psnr for score in group) for key, group in self.groups.items()}
        means = []
        for (sigma, method), group in self.groups.items():
            similarities = [score.ssim for score in group if not math.isnan(score.ssim)]
            baseline = psnr.get((sigma, BASELINE))
            gain = None if baseline is None else psnr[sigma, method] - baseline
            ssim = fmean(similarities) if similarities else math.nan
            means.append(Mean(sigma, method, psnr[sigma, method], ssim, gain))
        return means

    def below(self, min_psnr: float) -> list[Mean]:
        """The means under `min_psnr`, leaving out the noisy image and the baseline."""
        judged = (mean for mean in self.mean if mean.method not in (NOISY, BASELINE))
        return [mean for mean in judged if mean.psnr < min_psnr]

    def as_json(self) -> dict[str, Any]:
        """Plain data, with None for the infinite and undefined values that JSON cannot hold."""
        return {
            "protocol": self.protocol,
            "images": [_finite(score) for score in self.images],
            "mean": [_finite(mean) for mean in self.mean],
        }


def _finite(row: Score | Mean) -> dict[str, Any]:
    return {
        field: None if isinstance(value, float) and not math.isfinite(value) else value
        for field, value in asdict(row).items()
    }
