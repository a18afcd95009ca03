"""A cascade on tiles, through the differentiable form on a PyTorch device."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from potdenoise.arrays import Array, Region
from potdenoise.filters.cascade.conditioning import Conditions, conditions
from potdenoise.filters.cascade.differentiable import run_cascade
from potdenoise.filters.cascade.stage import Cascade


@dataclass(eq=False)
class _Tile:
    kind: object  # equal for tiles that can share a batch
    noisy: Array
    level: Array
    given: Conditions
    estimate: Array | None = None


_TURN = threading.Lock()
_WAITING: list[_Tile] = []


def checked_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise ValueError(f"The device {name} is not available ({reason}). Use cpu.") from error


def stacked_conditions(given: Sequence[Conditions], device: torch.device) -> Conditions:
    def stacked(arrays: list[Array]) -> torch.Tensor:
        return torch.from_numpy(np.stack(arrays)).to(device)

    grids = given[0].covariance
    return Conditions(
        stacked([each.traits for each in given]),
        stacked([each.bound for each in given]),
        {grid: stacked([each.covariance[grid] for each in given]) for grid in grids},
    )


class DeviceRunner:
    """Threads' tiles of one shape that are waiting for the device run as one batch."""

    def __init__(self, cascade: Cascade, spectrum: Array, device: str) -> None:
        self.device, self.kind = torch.device(device), (id(cascade), device)
        self.cascade = tuple(stage.with_weights(self._tensor) for stage in cascade)
        self.given = conditions(spectrum, cascade)

    def __call__(self, noisy: Array, level: Array, wanted: Region) -> Array:
        mine = _Tile((self.kind, noisy.shape), noisy, level, self.given)
        _WAITING.append(mine)
        with _TURN, torch.inference_mode():
            try:
                if mine.estimate is None:
                    self._run(
                        [t for t in _WAITING[:] if t.kind == mine.kind and t.estimate is None]
                    )
            finally:
                _WAITING.remove(mine)
        assert mine.estimate is not None
        return mine.estimate[:, *wanted].copy()

    def _run(self, tiles: list[_Tile]) -> None:
        planes = self._tensor(np.array([tile.noisy for tile in tiles]))
        levels = self._tensor(np.array([tile.level[None] for tile in tiles]))
        given = stacked_conditions([tile.given for tile in tiles], self.device)
        estimates = run_cascade(self.cascade, planes, levels, given).cpu().numpy()
        for tile, estimate in zip(tiles, estimates, strict=True):
            tile.estimate = estimate

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)
