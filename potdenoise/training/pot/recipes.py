"""The settings of contrastive divergence, and the paper's four experiments as choices of them."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

CHOICES = {
    "sphering": ("pca", "bpca"),
    "sampler": ("pseudo-inverse", "exact"),
    "pooling": ("none", "torus", "learned"),
}
# Whole numbers, with their limits. The noise's spectrum describes windows of up to 32 pixels.
COUNTS = {
    "window": (2, 32),
    "patches": (100, 2_000_000),
    "dimensions": (1, 1023),
    "experts": (1, 200_000),
    "steps": (1, 10**9),
    "batch": (1, 10_000),
    "gibbs_steps": (1, 10_000),
}
MOST_POOLED_EXPERTS = 4096
# In one batch's responses, or in the filters. Training holds about ten arrays of that size.
MOST_NUMBERS = 10**8
# The settings that say what a model is, which it keeps when it is trained further.
STRUCTURE = ("window", "dimensions", "experts", "beta", "pooling", "unit_norm", "orthonormal")


@dataclass(frozen=True)
class PotRecipe:
    """The defaults are the `paper` recipe: the complete model of section 6.1."""

    name: str = "paper"
    window: int = 10
    patches: int = 50_000
    sphering: str = "pca"
    dimensions: int | None = None  # the most to keep; all but the DC by default
    experts: int | None = None  # one for each dimension by default
    alpha: float | None = None  # its starting value; 2 / beta by default
    learn_alpha: bool | None = None  # by default, unless the sampler is approximate
    beta: float = 2.0
    pooling: str = "none"
    unit_norm: bool | None = None  # by default, if the sampler is approximate
    orthonormal: bool = False
    sampler: str = "pseudo-inverse"
    gibbs_steps: int = 1
    steps: int = 12_000
    batch: int = 300
    learning_rate: float = 0.035
    momentum: float = 0.9
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        self._check_values()
        self._check_combinations()

    @property
    def learned(self) -> list[str]:
        """The fields of `Experts` that training changes."""
        free = {"filters": True, "alpha": self.learn_alpha, "pooling": self.pooling == "learned"}
        return [name for name in free if free[name]]

    @property
    def most_dimensions(self) -> int:
        """No more than the experts, since a direction without an expert has no density."""
        return min(limit for limit in (self.window**2 - 1, self.dimensions, self.experts) if limit)

    def completed(self, dimensions: int) -> "PotRecipe":
        """The recipe with nothing left to default, for patches sphered to `dimensions`."""
        experts = dimensions if self.orthonormal else self.experts or dimensions
        # The pseudo-inverse draws too narrowly, and a model free to rescale would chase it forever.
        approximate = experts > dimensions and self.sampler == "pseudo-inverse"
        return replace(
            self,
            dimensions=dimensions,
            experts=experts,
            alpha=self.alpha or 2 / self.beta,
            learn_alpha=not approximate if self.learn_alpha is None else self.learn_alpha,
            unit_norm=approximate if self.unit_norm is None else self.unit_norm,
        )

    def _check_values(self) -> None:
        for name, choices in CHOICES.items():
            self._require(name, getattr(self, name) in choices, f"one of {', '.join(choices)}")
        for name, (least, most) in COUNTS.items():
            value = getattr(self, name)
            if value is not None or getattr(PotRecipe, name) is not None:
                within = isinstance(value, Integral) and least <= int(value) <= most
                self._require(name, within, f"a whole number from {least} to {most:,}")
        for name in ("beta", "learning_rate", *(["alpha"] if self.alpha is not None else [])):
            value = getattr(self, name)
            self._require(name, isinstance(value, Real) and 0 < float(value) < math.inf, "above 0")
        for name in ("momentum", "weight_decay"):
            value = getattr(self, name)
            self._require(name, isinstance(value, Real) and 0 <= float(value) < 1, "in [0, 1)")

    def _check_combinations(self) -> None:
        experts = self.experts or self.most_dimensions
        if self.pooling == "torus":
            square = self.experts is not None and math.isqrt(experts) ** 2 == experts >= 9
            self._require("experts", square, "a square number, 9 or more, to fill a torus")
        most = MOST_NUMBERS // max(self.batch, self.window**2)
        most = most if self.pooling == "none" else min(most, MOST_POOLED_EXPERTS)
        self._require("experts", experts <= most, f"at most {most:,} with these settings")
        if self.sampler == "exact":
            self._require("beta", self.beta == 2, "2 for the exact sampler")
        if self.orthonormal and (
            self.unit_norm or self.experts not in (None, self.most_dimensions)
        ):
            raise ValueError(
                "Orthonormal filters are one to a dimension and learn their own scale. "
                "Use the recipe paper, without more experts or unit norms."
            )

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)}.")


_OVERCOMPLETE = PotRecipe(
    "overcomplete",
    experts=400,
    learn_alpha=False,
    unit_norm=True,
    steps=2000,
    batch=200,
    learning_rate=0.1,
    weight_decay=1e-4,
)
_REDUCED: dict[str, Any] = {"window": 16, "dimensions": 169, "steps": 4000, "batch": 200}
_TOPOGRAPHIC = replace(
    _OVERCOMPLETE, name="topographic", pooling="torus", learning_rate=0.15, **_REDUCED
)
_CELLS = PotRecipe("complex-cells", pooling="learned", beta=1.0, learning_rate=0.08, **_REDUCED)
RECIPES = {recipe.name: recipe for recipe in (PotRecipe(), _OVERCOMPLETE, _TOPOGRAPHIC, _CELLS)}
