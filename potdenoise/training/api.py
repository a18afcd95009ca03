"""The Python API for training, and what every recipe's trainer has in common."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from potdenoise.archive import Archive
from potdenoise.arrays import Array
from potdenoise.engine.settings import check_settings
from potdenoise.extras import needs_extra
from potdenoise.filters.pot.model import PotModel
from potdenoise.filters.registry import ModelChoice, load_trained
from potdenoise.training.cascade.recipe import SMALLEST_CROP, CascadeRecipe
from potdenoise.training.pot import recipes
from potdenoise.training.pot.recipes import PotRecipe
from potdenoise.training.pot.trainer import PotTraining

Recipe = PotRecipe | CascadeRecipe
RECIPES: dict[str, Recipe] = {**recipes.RECIPES, "cascade": CascadeRecipe()}


class Training(Protocol):
    steps: int
    step: int  # how many are done
    held_out_name: str

    def run(self) -> Iterator[float | None]:
        """Take the remaining steps. Yields after each the held-out figure, if it was measured."""
        ...

    def checkpoint(self) -> Archive: ...

    def model(self) -> Any: ...


def train(
    images: Any,
    recipe: str | None = None,
    seed: int = 0,
    *,
    start: ModelChoice | None = None,
    device: str = "cpu",
    threads: int | None = None,
    **settings: Any,
) -> Any:
    """A model trained on clean `images`, to pass to `denoise` or to `save`.

    Args:
        images: Grey or colour arrays of any sizes, one such array, or an array of patches:
            (count, height, width) or (count, side * side).
        recipe: "paper", "overcomplete", "topographic", "complex-cells" or "cascade". By default it
            is the one that made `start`, or else "paper".
        seed: The same images, settings and seed give the same model.
        start: A model to train further: a name, a file or a loaded model.
        device: "cpu" or, for the cascade, a PyTorch device such as "cuda".
        threads: All the available cores by default.
        settings: Changes to the recipe, named as the options of `potdenoise train` are.
    """
    check_settings(None, threads=threads)
    start = None if start is None else load_trained(start)
    chosen = choose_recipe(recipe, settings, seed, start, device)
    if isinstance(images, np.ndarray):
        images = [unflattened(images) if _holds_flat_patches(images) else images]
    pictures = (
        picture
        for index, image in enumerate(images)
        for picture in training_pictures(np.asarray(image), f"Image {index}", chosen)
    )
    training = begin_training(pictures, chosen, seed, start, device, threads)
    for _ in training.run():
        pass
    return training.model()


def choose_recipe(
    name: str | None, settings: dict[str, Any], seed: int, start: Any, device: str
) -> Recipe:
    """The named recipe with its `settings`, or a `ValueError` if the call cannot work."""
    if not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed}.")
    if start is not None:
        name, settings = _continuing(start, name, settings)
    name = name or "paper"
    if name not in RECIPES:
        raise ValueError(f"There is no recipe {name}. Choose one of {', '.join(RECIPES)}.")
    if name != "cascade" and device != "cpu":
        raise ValueError(f"Only the recipe cascade trains on the device {device}.")
    known = setting_names(RECIPES[name])
    if unknown := ", ".join(setting for setting in settings if setting not in known):
        raise ValueError(f"The recipe {name} has no setting {unknown}, only {', '.join(known)}.")
    # NumPy's scalars would not go into the model file's JSON.
    plain = {key: np.asarray(value).item() for key, value in settings.items()}
    return replace(RECIPES[name], **plain)


def setting_names(recipe: Recipe) -> list[str]:
    return [field.name for field in fields(recipe) if field.name != "name"]


def begin_training(
    pictures: Iterable[Array],
    recipe: Recipe,
    seed: int,
    start: Any,
    device: str,
    threads: int | None = None,
    checkpoint: Archive | None = None,
) -> Training:
    if isinstance(recipe, PotRecipe):
        return PotTraining(pictures, recipe, int(seed), start, checkpoint)
    with needs_extra("torch", "Training a cascade"):
        from potdenoise.training.cascade.trainer import CascadeTraining

    return CascadeTraining(list(pictures), recipe, int(seed), start, device, checkpoint, threads)


def training_pictures(array: Array, name: str, recipe: Recipe) -> Iterable[Array]:
    """The (height, width) or (height, width, 3) pictures in one picture or a stack of them."""
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name}: pixels must be integers or floats, not {array.dtype}.")
    square_patches = array.ndim == 3 and array.shape[1] == array.shape[2]
    colour = array.ndim > 2 and array.shape[-1] in (1, 3, 4) and not square_patches
    if array.size == 0 or array.ndim - colour not in (2, 3):
        raise ValueError(f"{name}: the shape {array.shape} is not a picture or a stack of them.")
    stack = array if array.ndim - colour == 3 else array[None]
    setting = "window" if isinstance(recipe, PotRecipe) else "crop"
    height, width = stack.shape[1:3]
    needed = getattr(recipe, setting) or SMALLEST_CROP
    if (side := min(height, width)) < needed:
        fits = side >= (2 if isinstance(recipe, PotRecipe) else SMALLEST_CROP)
        raise ValueError(
            f"{name}: {width} x {height} pixels are too few for a {setting} of {needed}. "
            f"Leave it out{f', or use --{setting} {side}' if fits else ''}."
        )
    if not colour:
        return stack
    return stack[..., 0] if stack.shape[-1] == 1 else stack[..., :3]


def unflattened(patches: Array) -> Array:
    """(count, side * side) as (count, side, side)."""
    side = math.isqrt(patches.shape[1])
    return patches.reshape(len(patches), side, side)


def _holds_flat_patches(array: Array) -> bool:
    """Whether the rows are square patches, and too many to be the rows of one picture."""
    return array.ndim == 2 and math.isqrt(array.shape[1]) ** 2 == array.shape[1] <= len(array) / 2


def _continuing(
    start: Any, name: str | None, settings: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The recipe and settings for training `start` further: its own, unless others are given."""
    is_pot = isinstance(start, PotModel)
    own = str(start.settings.get("recipe", "paper")) if is_pot else "cascade"
    if name is not None and is_pot == (name == "cascade"):
        raise ValueError(f"The recipe {name} cannot start from a model of the recipe {own}.")
    if is_pot and name in (None, own):
        kept = {key: start.settings[key] for key in recipes.STRUCTURE if key in start.settings}
        settings = kept | settings
    return name or own, settings
