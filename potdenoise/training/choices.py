"""From a call's recipe, settings and starting model to the recipe that is run."""

from dataclasses import fields, replace
from numbers import Integral
from typing import Any

import numpy as np

from potdenoise.filters.model import TrainedModel
from potdenoise.filters.pot.model import PotModel
from potdenoise.training.cascade.recipe import CascadeRecipe
from potdenoise.training.pot import recipes
from potdenoise.training.pot.recipes import PotRecipe

Recipe = PotRecipe | CascadeRecipe
RECIPES: dict[str, Recipe] = {**recipes.RECIPES, "cascade": CascadeRecipe()}


def choose_recipe(
    name: str | None, settings: dict[str, Any], seed: int, start: TrainedModel | None, device: str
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


def _continuing(
    start: TrainedModel, name: str | None, settings: dict[str, Any]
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
