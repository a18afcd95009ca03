"""The settings of contrastive divergence, and the paper's four experiments as choices of them."""

import math
from dataclasses import dataclass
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
    learn_alpha: bool = True
    beta: float = 2.0
    pooling: str = "none"
    unit_norm: bool = False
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
        if self.pooling != "none":
            most = MOST_POOLED_EXPERTS
            self._require("experts", experts <= most, f"at most {most:,} when they are pooled")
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


_FIXED_SCALE: dict[str, Any] = {"unit_norm": True, "learn_alpha": False, "weight_decay": 1e-4}
RECIPES = {
    recipe.name: recipe
    for recipe in (
        PotRecipe(),
        PotRecipe("overcomplete", experts=400, steps=4000, **_FIXED_SCALE),
        PotRecipe("topographic", 16, dimensions=169, experts=400, pooling="torus", **_FIXED_SCALE),
        PotRecipe("complex-cells", 16, dimensions=169, pooling="learned", beta=1.0),
    )
}
