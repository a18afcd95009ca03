"""A trained Product of Student-t model: its file, and its filter for an image's noise."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from potdenoise.archive import Archive
from potdenoise.arrays import Array, Region
from potdenoise.filters.model import TileFilter, TrainedModel
from potdenoise.filters.pot.experts import Experts, torus_pooling
from potdenoise.filters.pot.iterated_wiener import iterated_wiener
from potdenoise.filters.pot.shrinkage import decouples, shrinkage
from potdenoise.filters.pot.windows import Solver, average_windows
from potdenoise.noise.model import SPECTRUM_SIDE, autocovariance

# The robust range of noise alone, in its deviations: the least that a flat image is taken to have.
LEAST_CONTRAST = 5.0
# White noise of this share of the variance keeps every spectrum's covariance invertible.
NOISE_FLOOR = 1e-4
# Pixels in a tile, times the weights in the model, that take a fraction of a second.
TILE_WORK = 2**30


@dataclass(frozen=True)
class PotModel(TrainedModel):
    experts: Experts  # with filters over a window's pixels, in units of the image's contrast
    # (pixels, count) fixed filters for the directions that sphering discarded, an expert to each
    spare: Array
    tempering: float  # the factor on α when the experts serve as a prior
    settings: dict[str, Any]  # how it was made

    @property
    def window(self) -> int:
        return math.isqrt(len(self.experts.filters))

    @property
    def dimensions(self) -> int:
        return self.window**2 - 1 - self.spare.shape[1]

    @property
    def is_topographic(self) -> bool:
        pooling = self.experts.pooling
        if pooling is None or (side := math.isqrt(len(pooling))) ** 2 != len(pooling):
            return False
        return np.allclose(pooling, torus_pooling(side))

    def inverse_filters(self) -> Array:
        """(experts, window, window): the pseudo-inverse of the filters, which the paper draws."""
        inverse = np.linalg.pinv(self.experts.filters.astype(np.float64), rtol=1e-6)
        return inverse.reshape(-1, self.window, self.window)

    def prior(self, contrast: float) -> Experts:
        """All that the filter uses, the spare experts too, for a plane of this contrast."""
        experts, count = self.experts, self.spare.shape[1]
        filters = np.hstack([experts.filters, self.spare], dtype=np.float64)
        alpha = np.append(experts.alpha * self.tempering, np.full(count, 2 / experts.beta))
        pooling = None
        if experts.pooling is not None:
            pooling = np.eye(len(alpha))
            pooling[: len(experts.alpha), : len(experts.alpha)] = experts.pooling
        return Experts((filters - filters.mean(axis=0)) / contrast, alpha, pooling, experts.beta)

    def solver(self, covariance: Array, contrast: float) -> Solver:
        """The minimiser of equation 10, for noise of this `covariance` (pixels, pixels)."""
        prior = self.prior(contrast)
        return (shrinkage if decouples(prior, covariance) else iterated_wiener)(prior, covariance)

    def prepare(self, spectrum: Array, contrast: float) -> TileFilter:
        if self.experts.beta > 2:
            raise ValueError(
                f"The iterated Wiener filter needs a beta of 2 at most, but this model has "
                f"{self.experts.beta:g}. Train it with a smaller one."
            )
        # The first opponent plane is the colours' mean times √3. The others share its prior.
        contrast = max(contrast * math.sqrt(len(spectrum)), LEAST_CONTRAST)
        solvers = [
            self.solver(noise_covariance(power, self.window), contrast) for power in spectrum
        ]

        def run(planes: Array, level: Array, wanted: Region) -> Array:
            pairs = zip(solvers, planes, strict=True)
            return np.stack(
                [
                    average_windows(solve, self.window, plane, level, wanted)
                    for solve, plane in pairs
                ]
            )

        return TileFilter(run, self.window - 1, grain=max(self.grain // len(spectrum), 256))

    @property
    def grain(self) -> int:
        """How many windows the filter takes a fraction of a second over."""
        pixels, count = self.experts.filters.shape
        products = 1 if count == self.dimensions else 2
        pooled = 0 if self.experts.pooling is None else count**2
        return TILE_WORK // max(products * pixels * (count + self.spare.shape[1]) + pooled, 4096)

    def to_archive(self) -> Archive:
        arrays = {
            **{name: array for name, array in vars(self.experts).items() if array is not None},
            "spare": self.spare,
            "tempering": self.tempering,
        }
        arrays = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
        return Archive("pot", arrays, self.settings)

    @classmethod
    def from_archive(cls, archive: Archive) -> "PotModel":
        arrays = {name: array.astype(np.float32) for name, array in archive.arrays.items()}
        _check(arrays)
        experts = Experts(
            arrays["filters"], arrays["alpha"], arrays.get("pooling"), float(arrays["beta"])
        )
        return cls(experts, arrays["spare"], float(arrays["tempering"]), archive.settings)


def noise_covariance(spectrum: Array, window: int) -> Array:
    """Σ (pixels, pixels) within a window, for one channel's power spectrum."""
    rows, columns = np.divmod(np.arange(window**2), window)
    lags = autocovariance(spectrum)[rows[:, None] - rows, columns[:, None] - columns]
    return lags + NOISE_FLOOR * np.eye(window**2)


def _check(arrays: dict[str, Array]) -> None:
    pixels, count = arrays["filters"].shape
    if math.isqrt(pixels) ** 2 != pixels or not 4 <= pixels <= SPECTRUM_SIDE**2 or count == 0:
        raise ValueError(f"{count} filters of {pixels} pixels do not make square windows")
    shapes = {
        "alpha": (count,),
        "pooling": (count, count),
        "spare": (pixels, min(arrays["spare"].shape[1], pixels - 2)),
        "beta": (),
        "tempering": (),
    }
    for name, shape in shapes.items():
        if name in arrays and arrays[name].shape != shape:
            raise ValueError(f"{name} has the shape {arrays[name].shape}, not {shape}")
    if not all((arrays[name] > 0).all() for name in ("alpha", "beta", "tempering")):
        raise ValueError("alpha, beta and tempering must be positive")
    if "pooling" in arrays and (arrays["pooling"] < 0).any():
        raise ValueError("pooling weights must not be negative")
    if not all(np.ptp(arrays[name], axis=0).all() for name in ("filters", "spare")):
        raise ValueError("a filter is flat")
