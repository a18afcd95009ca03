"""Trained cascades, each for one kind of planes, as a model that the engine can run."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from potdenoise.archive import Archive
from potdenoise.arrays import Array, Region
from potdenoise.extras import needs_extra
from potdenoise.filters.cascade.conditioning import trait_count
from potdenoise.filters.cascade.footprint import reach
from potdenoise.filters.cascade.runner import Runner
from potdenoise.filters.cascade.stage import (
    CHANNELS,
    SCALES,
    STRIDES,
    WEIGHTS,
    Cascade,
    Stage,
    channel_count,
    period,
    plane_count,
)
from potdenoise.filters.model import TileFilter, TrainedModel

# Pixels times planes in a tile. More would spare margins, but each thread holds several copies.
TILE_VALUES = 2**22


@dataclass(frozen=True)
class CascadeModel(TrainedModel):
    cascades: dict[str, Cascade]  # under names in `CHANNELS`
    settings: dict[str, Any]  # how each was made, under the same names
    device: str = "cpu"

    def prepare(self, spectrum: Array, contrast: float) -> TileFilter:
        by_planes = {channel_count(cascade): cascade for cascade in self.cascades.values()}
        cascade = by_planes.get(len(spectrum)) or by_planes[min(by_planes)]
        fits = channel_count(cascade) == len(spectrum)
        run = (self._runner if fits else self._plane_by_plane)(cascade, spectrum)
        return TileFilter(run, reach(cascade), period(cascade), TILE_VALUES // plane_count(cascade))

    def joins(self, planes: int) -> bool:
        return planes in map(channel_count, self.cascades.values())

    def joined(self, other: "CascadeModel") -> "CascadeModel":
        """Both models' cascades, and the other's where both have one."""
        return CascadeModel(self.cascades | other.cascades, self.settings | other.settings)

    def on_device(self, device: str) -> "CascadeModel":
        with needs_extra("torch", f"The device {device}"):
            from potdenoise.filters.cascade.device import checked_device

        checked_device(device)
        return replace(self, device=device)

    def filter_pictures(self) -> list[tuple[str, Array]]:
        """Each stage's title and filters (filters, window, window, opponent channels).

        Of mosaics and frames, only the part for the first plane can be drawn.
        """
        shown = {name: 3 if name == "colour" else 1 for name in self.cascades}
        return [
            (
                f"{name} stage {number}, scale 1/{stage.scale}",
                np.moveaxis(stage.analysis[:, : shown[name]], 1, 2).reshape(
                    -1, stage.window, stage.window, shown[name]
                ),
            )
            for name, cascade in self.cascades.items()
            for number, stage in enumerate(cascade, 1)
        ]

    def to_archive(self) -> Archive:
        arrays = {}
        for name, cascade in self.cascades.items():
            arrays[f"{name}/grids"] = np.array([(s.scale, s.stride, *s.offset) for s in cascade])
            for index, stage in enumerate(cascade):
                arrays |= {f"{name}/{index}/{part}": getattr(stage, part) for part in WEIGHTS}
                if not stage.floor.any():
                    del arrays[f"{name}/{index}/floor"]
        return Archive("cascade", arrays, self.settings)

    @classmethod
    def from_archive(cls, archive: Archive) -> "CascadeModel":
        names = [name for name in CHANNELS if f"{name}/grids" in archive.arrays]
        if not names:
            raise ValueError("it holds no cascade")
        return cls({name: _read_cascade(archive, name) for name in names}, archive.settings)

    def _runner(self, cascade: Cascade, spectrum: Array) -> Any:
        if self.device == "cpu":
            return Runner(cascade, spectrum)
        from potdenoise.filters.cascade.device import DeviceRunner

        return DeviceRunner(cascade, spectrum, self.device)

    def _plane_by_plane(self, cascade: Cascade, spectrum: Array) -> Any:
        """A cascade of several planes sees each as its first, with nothing in the others."""
        count = channel_count(cascade)
        first = np.eye(count, 1, dtype=np.float32)[..., None] * np.float32(count**0.5)
        units = np.sqrt(spectrum.mean(axis=(1, 2))).clip(min=1e-3).astype(np.float32)
        gains = [first / unit for unit in units]
        # Training seldom shows a plane with no noise at all.
        spectra = (
            s * (g**2 + 0.02 * g.max() ** 2 * (g == 0))
            for s, g in zip(spectrum, gains, strict=True)
        )
        runners = [self._runner(cascade, each) for each in spectra]

        def run(planes: Array, level: Array, wanted: Region) -> Array:
            each = zip(runners, planes, gains, strict=True)
            return np.array(
                [r(plane * gain, level, wanted)[0] / gain[0] for r, plane, gain in each]
            )

        return run


def _read_cascade(archive: Archive, name: str) -> Cascade:
    """The kernels trust these shapes, so all of them are checked."""
    stages = []
    for index, (scale, stride, top, left) in enumerate(archive.arrays[f"{name}/grids"].tolist()):
        start, traits = f"{name}/{index}/", trait_count(CHANNELS[name])
        arrays = {f"{start}floor": np.zeros((traits, len(archive.arrays[f"{start}bias"])))}
        arrays |= archive.arrays
        weights = {part: arrays[start + part].astype(np.float32) for part in WEIGHTS}
        stage = Stage(int(scale), int(stride), (int(top), int(left)), **weights)
        experts, filters = stage.pooling.shape
        read, written = stage.analysis.shape[1], stage.synthesis.shape[1]
        shapes = [
            (filters, read if index else CHANNELS[name], stage.window**2),
            (filters, written, stage.window**2),
            (experts, filters),
            (filters, experts),
            (filters,),
            (traits, experts),
            (traits, filters),
            (traits, 1),
        ]
        if (
            scale not in SCALES
            or stride not in STRIDES
            or not 0 <= min(top, left) <= max(top, left) < stride
            or [weights[part].shape for part in WEIGHTS] != shapes
            or min(read, written) < CHANNELS[name]
            or min(experts, filters) < 1
            or (stage.pooling < 0).any()
        ):
            raise ValueError(f"stage {index + 1} of its {name} cascade is malformed")
        stages.append(stage)
    if not stages:
        raise ValueError(f"its {name} cascade has no stages")
    return tuple(stages)
