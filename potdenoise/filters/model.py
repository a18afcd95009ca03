"""What the engine asks of a model, so that tiling, threads and colour exist once."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from potdenoise.archive import Archive
from potdenoise.arrays import Array, Region


@dataclass(frozen=True)
class TileFilter:
    """A model made ready for one image's noise.

    `run(planes, level, wanted)` takes float32 opponent `planes` (channels, height, width), centred
    and divided by the noise's deviation, and the float32 factor on the noise's variance at each
    pixel, `level` (height, width), which is positive. It returns, as a new array, the float32
    estimate of `planes[:, *wanted]`. It leaves its arguments alone, and is called from several
    threads at once.
    """

    run: Callable[[Array, Array, Region], Array]
    reach: int  # no pixel further away than this changes the result
    period: int = 1  # tiles start at multiples of this, and their sides are at least two of it
    grain: int = 2**21  # pixels in a tile that takes a fraction of a second


class Model(ABC):
    @abstractmethod
    def prepare(self, spectrum: Array, contrast: float) -> TileFilter:
        """Fit the filter to an image of any number of planes.

        `spectrum` is `NoiseModel.spectrum` and `contrast` the image's robust range of brightness
        (the mean of its colour channels), both in the units of the planes.
        """

    def joins(self, planes: int) -> bool:
        """Whether it has learned from that many planes together, and does not take them apart."""
        return False

    def on_device(self, device: str) -> "Model":
        raise ValueError(f"Only cascades, such as standard, run on the device {device}.")


class TrainedModel(Model):
    settings: dict[str, Any]  # how it was made

    @classmethod
    @abstractmethod
    def from_archive(cls, archive: Archive) -> Self: ...

    @abstractmethod
    def to_archive(self) -> Archive: ...

    def save(self, path: str | os.PathLike[str]) -> None:
        self.to_archive().save(path)
