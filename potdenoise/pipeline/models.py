"""Models by name or from a file."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from potdenoise.archive import SHIPPED, Archive, read_archive
from potdenoise.filtering import Model
from potdenoise.threads import no_fork

DEFAULT_MODEL = "standard"
SHIPPED_FILES = {
    "fast": ["fast-grey.npz", "fast-colour.npz"],
    "standard": ["standard-grey.npz", "standard-colour.npz"],
    "best": ["best-grey.npz", "best-colour.npz"],
    "paper": ["paper.npz"],
}
NAMES = [*SHIPPED_FILES, "wiener2"]
LARGEST_WEIGHT = 1e18  # its square still fits in float32

ModelChoice = str | os.PathLike[str] | Model


def load_model(model: ModelChoice = DEFAULT_MODEL, device: str = "cpu") -> Any:
    """A shipped model by its name, or the model in a file. A model itself passes through."""
    with no_fork:
        loaded = _choose(model)
    if device == "cpu":
        return loaded
    if not hasattr(loaded, "on_device"):
        raise ValueError(f"Only cascades, such as {DEFAULT_MODEL}, run on the device {device}.")
    return loaded.on_device(device)


def _choose(model: ModelChoice) -> Model:
    if isinstance(model, str) and model in NAMES:
        return _shipped(model)
    if isinstance(model, str | os.PathLike):
        if not Path(model).is_file():
            raise ValueError(f"{model}: no such model. Give a file or one of {', '.join(NAMES)}.")
        return _read(Path(model))
    if not hasattr(model, "prepare"):
        raise ValueError(f"A model is a name, a path or a loaded model, not {model!r}.")
    return model


@cache
def _shipped(name: str) -> Model:
    if name == "wiener2":
        from potdenoise.filters.wiener import Wiener2

        return Wiener2()
    first, *others = (_read(SHIPPED / file) for file in SHIPPED_FILES[name])
    return first.joined(*others) if others else first


def _read(path: Path) -> Any:
    archive = read_archive(path)
    try:
        if any(
            float(abs(array).max(initial=0)) > LARGEST_WEIGHT for array in archive.arrays.values()
        ):
            raise ValueError("weights near the limit of floats")
        return _from_archive(archive)
    except (KeyError, IndexError, TypeError, ValueError, ArithmeticError) as error:
        raise ValueError(f"{path}: a damaged model ({error}).") from error


def _from_archive(archive: Archive) -> Model:
    # Imported here so that a run pays only for the kind of model that it uses.
    if archive.kind == "cascade":
        from potdenoise.filters.cascade.model import CascadeModel

        return CascadeModel.from_archive(archive)
    if archive.kind == "pot":
        from potdenoise.filters.pot.model import PotModel

        return PotModel.from_archive(archive)
    raise ValueError(f"it holds {archive.kind!r}, which does not denoise")
