"""The priors, and their form for standardised columns."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from potdenoise.arrays import Array
from potdenoise.bayesian.summary import Summary

# Broad priors for a column of mean 0 and deviation 1.
BROAD_NOISE_RATE = 1e-6
BROAD_BIAS_PRECISION = 1e-3


@dataclass(frozen=True)
class Priors:
    """Gamma priors on α and τ, and a normal one on μ.

    Those of the noise and the bias are in the data's units, as one number or one for each column.
    Where they are None they are broad, and follow the column's own mean and scale. α is the
    precision of the mixing weights once each is divided by its column's standard deviation.
    """

    relevance_shape: float = 1e-3
    relevance_rate: float = 1e-3
    noise_shape: ArrayLike = 1e-3
    noise_rate: ArrayLike | None = None
    bias_mean: ArrayLike | None = None
    bias_precision: ArrayLike | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is None:
                continue
            signed, values = field.name == "bias_mean", np.asarray(value, np.float64)
            if not np.isfinite(values).all() or not (signed or (values > 0).all()):
                needed = "finite" if signed else "finite and above 0"
                raise ValueError(f"The prior's {field.name} must be {needed}.")

    def standardised(self, summary: Summary) -> "StandardPriors":
        """For the columns that vary."""
        varies, columns = summary.varies, len(summary.mean)
        mean, scale = summary.mean[varies], summary.scale[varies]

        def given(name: str, default: Array | float) -> Array:
            if (value := getattr(self, name)) is None:
                return np.asarray(default)
            if np.shape(value) not in ((), (columns,)):
                raise ValueError(f"The prior's {name} must be one number or {columns} of them.")
            return np.full(columns, value, np.float64)[varies]

        return StandardPriors(
            float(self.relevance_shape),
            float(self.relevance_rate),
            given("noise_shape", 0),
            given("noise_rate", BROAD_NOISE_RATE * scale**2) / scale**2,
            (given("bias_mean", mean) - mean) / scale,
            given("bias_precision", BROAD_BIAS_PRECISION / scale**2) * scale**2,
        )


@dataclass(frozen=True)
class StandardPriors:
    relevance_shape: float
    relevance_rate: float
    noise_shape: Array  # (columns,), as are the rest
    noise_rate: Array
    bias_mean: Array
    bias_precision: Array
