"""The noise file: a noise model's fields as versioned JSON."""

import json
import os
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from potdenoise.atomic import replacing
from potdenoise.noise.model import SPECTRUM_SIDE, NoiseModel

KIND, FORMAT_VERSION = "potdenoise noise", 1
LARGEST_BYTES = 2**24
LARGEST_NUMBER = 1e250


def save_noise(noise: NoiseModel, path: str | os.PathLike[str]) -> None:
    content = {name: np.asarray(value).tolist() for name, value in vars(noise).items()}
    with replacing(path) as temporary:
        temporary.write_text(json.dumps({"kind": KIND, "format": FORMAT_VERSION, **content}))


def load_noise(source: NoiseModel | str | os.PathLike[str] | None) -> NoiseModel | None:
    """The model in a file. A model itself, or None, passes through."""
    if source is None or isinstance(source, NoiseModel):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"noise is a NoiseModel or a file, not {source!r}. A number is a sigma.")
    if not Path(source).exists():
        raise ValueError(f"{source}: no such noise file. `potdenoise inspect --save` writes one.")
    with Path(source).open("rb") as file:
        text = file.read(LARGEST_BYTES)
    try:
        content = json.loads(text)
        if content["kind"] == KIND and content["format"] <= FORMAT_VERSION:
            return _checked(content)
        newer = content["kind"] == KIND
    except (ValueError, KeyError, TypeError, ArithmeticError, RecursionError):
        newer = False
    if newer:
        raise ValueError(f"{source}: noise format {content['format']} needs a newer potdenoise.")
    raise ValueError(
        f"{source}: not a noise file, or a damaged one. `potdenoise inspect --save` writes one."
    )


def _checked(content: dict[str, object]) -> NoiseModel:
    """The kernels trust these shapes and signs."""
    given = {field.name: content[field.name] for field in fields(NoiseModel)}
    arrays = {name: np.array(value, float) for name, value in given.items() if name != "knee"}
    noise = NoiseModel(**{name: a if a.ndim else float(a) for name, a in arrays.items()})  # type: ignore[arg-type]
    if (knee := given["knee"]) is not None:
        noise = replace(noise, knee=float(knee))  # type: ignore[arg-type]
    if not (
        all((np.abs(array) < LARGEST_NUMBER).all() for array in arrays.values())
        and np.shape(noise.spectrum) in [(n, SPECTRUM_SIDE, SPECTRUM_SIDE) for n in (1, 3)]
        and all(np.ndim(table) == 1 and len(table) > 1 for table in (noise.curve, noise.bias))
        and np.ndim(noise.place) == 2
        and noise.spectrum.min() >= 0
        and all(1e-15 < each.min() <= each.max() < 1e15 for each in (noise.curve, noise.place))
        and (noise.knee is None or 0 < noise.knee < LARGEST_NUMBER)
        and float(noise.darkest) < float(noise.brightest)
    ):
        raise ValueError("malformed")
    return noise
