"""Models by name or from a file."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path

from potdenoise.archive import SHIPPED, Archive, read_archive
from potdenoise.filters.model import Model, TrainedModel
from potdenoise.filters.wiener import Wiener2
from potdenoise.threads import no_fork

DEFAULT_MODEL = "standard"
SHIPPED_FILES = {
    name: [f"{name}-grey.npz", f"{name}-colour.npz", "bayer.npz", "frames.npz"]
    for name in ("fast", "standard", "best")
} | {
    "paper": ["paper.npz"],
}
NAMES = [*SHIPPED_FILES, "wiener2"]
# Each kind of model's module and class. A run imports only the one that it uses.
KINDS = {"cascade": ("cascade.model", "CascadeModel"), "pot": ("pot.model", "PotModel")}
LARGEST_WEIGHT = 1e18  # its square still fits in float32

ModelChoice = str | os.PathLike[str] | Model


def load_model(model: ModelChoice = DEFAULT_MODEL, device: str = "cpu") -> Model:
    """A shipped model by its name, or the model in a file. A model itself passes through."""
    with no_fork:
        loaded = _choose(model)
    return loaded if device == "cpu" else loaded.on_device(device)


def load_trained(model: ModelChoice) -> TrainedModel:
    if not isinstance(loaded := load_model(model), TrainedModel):
        raise ValueError("wiener2 is not trained, so it has no weights or settings.")
    return loaded


def _choose(model: ModelChoice) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise ValueError(f"A model is a name, a path or a loaded model, not {model!r}.")
    if isinstance(model, str) and model in NAMES:
        return _shipped(model)
    if not Path(model).is_file():
        raise ValueError(f"{model}: no such model. Give a file or one of {', '.join(NAMES)}.")
    return _built(read_archive(model), model)


@cache
def _shipped(name: str) -> Model:
    if name == "wiener2":
        return Wiener2()
    parts = [read_archive(SHIPPED / file) for file in SHIPPED_FILES[name]]
    arrays = {key: array for part in parts for key, array in part.arrays.items()}
    settings = {key: value for part in parts for key, value in part.settings.items()}
    return _built(Archive(parts[0].kind, arrays, settings), name)


def _built(archive: Archive, source: object) -> TrainedModel:
    try:
        if archive.kind not in KINDS:
            raise ValueError(f"it holds {archive.kind!r}, which does not denoise")
        if any(
            float(abs(each).max(initial=0)) > LARGEST_WEIGHT for each in archive.arrays.values()
        ):
            raise ValueError("weights near the limit of floats")
        module, name = KINDS[archive.kind]
        return getattr(import_module(f"potdenoise.filters.{module}"), name).from_archive(archive)
    except (KeyError, IndexError, TypeError, ValueError, ArithmeticError) as error:
        raise ValueError(f"{source}: a damaged model ({error}).") from error
