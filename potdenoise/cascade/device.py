"""A cascade on one tile, through the differentiable form on a PyTorch device."""

import threading

import torch

from potdenoise.arrays import Array, Region
from potdenoise.cascade.batches import stacked_conditions
from potdenoise.cascade.conditioning import conditions
from potdenoise.cascade.differentiable import run_cascade
from potdenoise.cascade.stage import Cascade

# One tile at a time, so that the device's memory does not grow with the number of threads.
_TURN = threading.Lock()


def checked_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise ValueError(f"The device {name} is not available ({reason}). Use cpu.") from error


class DeviceRunner:
    def __init__(self, cascade: Cascade, spectrum: Array, device: str) -> None:
        self.device = torch.device(device)
        self.cascade = tuple(stage.with_weights(self._tensor) for stage in cascade)
        self.given = stacked_conditions([conditions(spectrum, cascade)], self.device)

    def __call__(self, noisy: Array, level: Array, wanted: Region) -> Array:
        with _TURN, torch.inference_mode():
            planes, levels = self._tensor(noisy[None]), self._tensor(level[None, None])
            return (
                run_cascade(self.cascade, planes, levels, self.given)[0, :, *wanted].cpu().numpy()
            )

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)
