"""The versioned model file: named arrays and JSON settings in a `.npz`, with no pickle."""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.atomic import replacing

FORMAT_VERSION = 2
LARGEST_BYTES = 2**32

_PACKAGE = Path(__file__).parent
# A wheel holds the weights inside the package; a checkout holds them beside it.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


@dataclass(frozen=True)
class Archive:
    kind: str  # which class reads it
    arrays: dict[str, Array]
    settings: dict[str, Any]  # anything that JSON holds, including how the model was made

    def save(self, path: str | os.PathLike[str]) -> None:
        header = {"format": FORMAT_VERSION, "kind": self.kind, "settings": self.settings}
        entries: dict[str, Any] = {"header": np.array(json.dumps(header)), **self.arrays}
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, **entries)


def read_archive(path: str | os.PathLike[str]) -> Archive:
    """Read a model file, or raise a `ValueError` that says what is wrong with it."""
    with Path(path).open("rb") as file:
        try:
            arrays = _read_arrays(file)
            header = json.loads(arrays.pop("header").item())
            version = int(header["format"])
            archive = Archive(str(header["kind"]), arrays, dict(header["settings"]))
        except _DAMAGE as error:
            raise ValueError(f"{path}: not a potdenoise model, or a damaged one.") from error
    if version > FORMAT_VERSION:
        raise ValueError(f"{path}: model format {version} needs a newer potdenoise.")
    return archive


_DAMAGE = (
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    OSError,
    MemoryError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def _read_arrays(file: Any) -> dict[str, Array]:
    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > LARGEST_BYTES:
        raise ValueError("larger than any model")
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as entries:
        arrays = {name: np.asarray(entries[name]) for name in entries.files}
    if not all(np.isfinite(array).all() for name, array in arrays.items() if name != "header"):
        raise ValueError("weights that are not finite")
    return arrays
