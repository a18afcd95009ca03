"""Training a Product of Student-t model, one step at a time."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from potdenoise.archive import Archive
from potdenoise.arrays import Array
from potdenoise.bayesian import bayesian_pca
from potdenoise.filters.pot.experts import Experts, torus_pooling
from potdenoise.filters.pot.model import PotModel
from potdenoise.filters.pot.windows import solve_patches
from potdenoise.threads import one_blas_thread
from potdenoise.training.pot.divergence import (
    constrained,
    descent_directions,
    divergence_gradients,
    moved,
)
from potdenoise.training.pot.patches import sample_patches
from potdenoise.training.pot.recipes import PotRecipe
from potdenoise.training.pot.sphering import fit_sphering

HELD_OUT = 4096
HELD_OUT_SIGMA = 20 / 255
MEASUREMENTS = 20
# A filter on sphered data, or an exponent, that is this large is on its way to infinity.
LARGEST_PARAMETER = 1e6
# In noise variances: a finished model that leaves more error than this has gone wrong.
WORST_ERROR = 1.6
# In units of contrast: the narrowest expert for a direction that the patches do not vary in.
SMALLEST_SPARE = 1e-4

# Each use of random numbers has its own stream, so that a resumed run draws what the first would.
PATCHES, NOISE, START, STEPS = range(4)


class PotTraining:
    """Contrastive divergence on patches of `images`, from `start` or from random filters."""

    held_out_name = "PSNR of held-out patches at sigma 20"

    def __init__(
        self,
        images: Iterable[Array],
        recipe: PotRecipe,
        seed: int = 0,
        start: PotModel | None = None,
        checkpoint: Archive | None = None,
    ) -> None:
        self.seed, self.steps, self.step = seed, recipe.steps, 0
        patches = sample_patches(
            images, recipe.window, recipe.patches + HELD_OUT, self._rng(PATCHES)
        )
        self._fingerprint = hashlib.sha256(patches.data).hexdigest()
        self._held_out, patches = _split(patches, recipe)
        with one_blas_thread():
            self._sphering = fit_sphering(patches, _dimensions(patches, recipe, seed))
            self.recipe = recipe.completed(len(self._sphering.deviations))
            self._points = (patches @ self._sphering.forward).astype(np.float32)
            self._spare = _spare_filters(patches, self._sphering.discarded, recipe.beta)
            self._experts = self._first_experts(start, recipe.alpha is None)
        self._velocity = {
            name: np.zeros_like(getattr(self._experts, name)) for name in self.recipe.learned
        }
        self._started_from = None if start is None else start.settings
        if checkpoint is not None:
            self._restore(checkpoint)

    def run(self) -> Iterator[float | None]:
        """Take the remaining steps. Yields after each the held-out figure, if it was measured."""
        interval = math.ceil(self.steps / MEASUREMENTS)
        with one_blas_thread():
            while self.step < self.steps:
                self._take_step()
                due = self.step % interval == 0 or self.step == self.steps
                yield self.held_out() if due else None

    def held_out(self) -> float:
        """The PSNR of patches kept out of training, each denoised alone, against the contrast."""
        model = self.model()
        clean = self._held_out[: max(model.grain // 8, 64)] / HELD_OUT_SIGMA
        noise = self._rng(NOISE).standard_normal(clean.shape)
        solve = model.solver(np.eye(clean.shape[1]), 1 / HELD_OUT_SIGMA)
        error = np.mean((solve_patches(solve, clean + noise) - clean) ** 2)
        if not error < (WORST_ERROR if self.step == self.steps else math.inf):
            raise self._diverged()
        return float(-10 * np.log10(error * HELD_OUT_SIGMA**2))

    def model(self) -> PotModel:
        with one_blas_thread():
            filters = (self._sphering.forward @ self._experts.filters).astype(np.float32)
        settings = self._choices() | {"patches": len(self._points), "steps": self.step}
        if self._started_from is not None:
            settings["started_from"] = self._started_from
        experts = replace(self._experts, filters=filters)
        return PotModel(experts, self._spare, self._tempering(), settings)

    def checkpoint(self) -> Archive:
        arrays = {name: getattr(self._experts, name) for name in self._velocity}
        arrays |= {f"velocity of {name}": array for name, array in self._velocity.items()}
        return Archive("pot checkpoint", arrays, {**self._identity(), "step": self.step})

    def _restore(self, checkpoint: Archive) -> None:
        for name, value in self._identity().items():
            if checkpoint.settings.get(name) != value:
                raise ValueError(
                    f"The checkpoint was made with a different choice of {name}. "
                    "Repeat the call that made it, or start anew."
                )
        learned = {name: checkpoint.arrays[name] for name in self._velocity}
        self._experts = replace(self._experts, **learned)  # type: ignore[arg-type]
        self._velocity = {name: checkpoint.arrays[f"velocity of {name}"] for name in learned}
        self.step = checkpoint.settings["step"]

    def _identity(self) -> dict[str, Any]:
        return self._choices() | {"images": self._fingerprint}

    def _choices(self) -> dict[str, Any]:
        settings = asdict(self.recipe)
        return {"recipe": settings.pop("name"), **settings, "seed": self.seed}

    def _take_step(self) -> None:
        recipe, rng = self.recipe, self._rng(STEPS, self.step)
        batch = self._points[rng.integers(len(self._points), size=recipe.batch)]
        rate = recipe.learning_rate * (1 + math.cos(math.pi * self.step / self.steps)) / 2
        try:
            with np.errstate(all="ignore"):
                gradients = divergence_gradients(self._experts, batch, recipe, rng)
                directions = descent_directions(self._experts, gradients, recipe, self._sphering)
                for name, direction in directions.items():
                    direction *= (1 - recipe.momentum) * rate
                    direction += recipe.momentum * self._velocity[name]
                experts = moved(self._experts, directions, recipe, self._sphering)
        except np.linalg.LinAlgError as error:
            raise self._diverged() from error
        if not all(np.abs(getattr(experts, name)).max() < LARGEST_PARAMETER for name in directions):
            raise self._diverged()
        self._experts, self._velocity, self.step = experts, directions, self.step + 1

    def _diverged(self) -> ValueError:
        return ValueError(
            f"Training diverged by step {min(self.step + 1, self.steps)}. "
            f"Use a learning rate below {self.recipe.learning_rate:g}, or the recipe's defaults."
        )

    def _first_experts(self, start: PotModel | None, inherit_alpha: bool) -> Experts:
        recipe, rng, dimensions = self.recipe, self._rng(START), self._points.shape[1]
        count = recipe.experts or dimensions
        alpha = np.full(count, recipe.alpha)
        pooling = None
        if recipe.pooling == "torus":
            pooling = torus_pooling(math.isqrt(count))
        elif recipe.pooling == "learned":
            # Pooling everything alike would make every rotation of the filters as good as another.
            pooling = (np.eye(count) + 1 / count) / 2
        if start is not None:
            if start.experts.filters.shape != (recipe.window**2, count):
                raise ValueError(
                    f"The model to start from has {len(start.experts.alpha)} filters with a window "
                    f"of {start.window}, but the recipe has {count} with one of {recipe.window}. "
                    "Leave out the options that change its shape."
                )
            filters = self._sphering.sphered_filters(start.experts.filters)
            alpha = start.experts.alpha if inherit_alpha else alpha
            if recipe.pooling == "learned" and start.experts.pooling is not None:
                pooling = start.experts.pooling
        elif recipe.orthonormal:
            filters = np.eye(count)  # the principal directions
        else:
            filters = np.linalg.qr(rng.standard_normal((count, dimensions)))[0].T
        return Experts(
            np.ascontiguousarray(constrained(filters, recipe, self._sphering), np.float32),
            alpha.astype(np.float32),
            None if pooling is None else pooling.astype(np.float32),
            float(recipe.beta),
        )

    def _tempering(self) -> float:
        """The factor on α at which xᵀ∇E, for sphered responses of ±1, is the number of dimensions.

        The two are equal, on average, for any density and its own samples. Experts of unit norm
        cannot widen to keep them so: each adds αβ/3, until the prior would wipe an image out.
        """
        pull = float(self._experts.alpha.sum()) * self.recipe.beta / 3
        return min(1.0, self._points.shape[1] / pull) if self.recipe.unit_norm else 1.0

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream))


def _split(patches: Array, recipe: PotRecipe) -> tuple[Array, Array]:
    """Patches to hold out, and patches to train on."""
    if len(patches) == 0:
        raise ValueError(
            "There is nothing to learn: no images, or only flat ones. Train on photos."
        )
    if len(patches) < recipe.window**2:
        raise ValueError(
            f"The images hold {len(patches)} patches that are not flat, and a window of "
            f"{recipe.window} needs {recipe.window**2} at the very least. Give more images."
        )
    held = max(len(patches) - recipe.patches, min(math.ceil(len(patches) / 10), HELD_OUT))
    return patches[:held], patches[held:]


def _dimensions(patches: Array, recipe: PotRecipe, seed: int) -> int:
    if recipe.sphering == "pca":
        return recipe.most_dimensions
    # Pixels that sum to 0 predict each other exactly, and would seem to have no noise. So the
    # patches get a random DC back, which takes up one component.
    brightness = np.random.default_rng(seed).normal(0, patches.std(), (len(patches), 1))
    fit = bayesian_pca(patches + brightness, recipe.most_dimensions + 1, seed=seed)
    return max(1, fit.n_components - 1)


def _spare_filters(patches: Array, directions: Array, beta: float) -> Array:
    """`directions`, scaled so that their median response is an expert's of α = 2/β: 2^(1/β)."""
    medians = np.maximum(np.median(np.abs(patches @ directions), axis=0), SMALLEST_SPARE)
    return (directions * 2 ** (1 / beta) / medians).astype(np.float32)
