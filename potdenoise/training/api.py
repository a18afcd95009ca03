"""The Python API for training, and what every recipe's trainer has in common."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from potdenoise.archive import Archive
from potdenoise.arrays import Array
from potdenoise.engine.settings import check_settings
from potdenoise.extras import needs_extra
from potdenoise.filters.model import TrainedModel
from potdenoise.filters.registry import ModelChoice, load_trained
from potdenoise.training.choices import Recipe, choose_recipe
from potdenoise.training.pictures import training_pictures, unflattened
from potdenoise.training.pot.recipes import PotRecipe
from potdenoise.training.pot.trainer import PotTraining


class Training(Protocol):
    steps: int
    step: int  # how many are done
    held_out_name: str

    def run(self) -> Iterator[float | None]:
        """Take the remaining steps. Yields after each the held-out figure, if it was measured."""
        ...

    def checkpoint(self) -> Archive: ...

    def model(self) -> TrainedModel: ...


def train(
    images: Any,
    recipe: str | None = None,
    seed: int = 0,
    *,
    start: ModelChoice | None = None,
    device: str = "cpu",
    threads: int | None = None,
    **settings: Any,
) -> TrainedModel:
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
        images = [unflattened(images)]
    arrays = ((f"Image {index}", np.asarray(image)) for index, image in enumerate(images))
    training = begin_training(
        training_pictures(arrays, chosen), chosen, seed, start, device, threads
    )
    for _ in training.run():
        pass
    return training.model()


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
