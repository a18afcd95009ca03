"""Simulated scenes that lie on the training device, where batches of crops are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from potdenoise.filters.cascade.conditioning import Conditions, conditions
from potdenoise.filters.cascade.device import stacked_conditions
from potdenoise.filters.cascade.stage import Cascade
from potdenoise.training.cascade.planes import Planes

# White noise's deviation, in a range of 255, at these quantiles. The weakest is a ten-thousandth of
# the contrast, where a cascade must learn to change nothing beside an edge.
SIGMAS = {0: 0.02, 0.03: 1, 0.055: 4, 0.16: 14, 0.96: 55, 1: 100}


@dataclass(frozen=True)
class Batch:
    clean: Tensor  # (batch, planes, side, side)
    noisy: Tensor
    level: Tensor  # (batch, 1, side, side)
    given: Conditions


class Pool:
    def __init__(
        self, scenes: Sequence[Planes], cascade: Cascade, device: torch.device, seed: int
    ) -> None:
        layers = [
            np.vstack([s.clean, 0 * s.clean if s.noise is None else s.noise, s.level[None]])
            for s in scenes
        ]
        self.layers = torch.from_numpy(np.array(layers, np.float32)).to(device)
        self.white = torch.tensor([scene.noise is None for scene in scenes], device=device)
        self.given = stacked_conditions([conditions(s.spectrum, cascade) for s in scenes], device)
        deviations = np.sqrt([scene.spectrum.mean((1, 2), keepdims=True) for scene in scenes])
        self.deviations = torch.from_numpy(deviations).to(self.layers)
        logs = np.interp(np.linspace(0, 1, 1000), list(SIGMAS), np.log(list(SIGMAS.values())))
        self.sigmas = torch.from_numpy(np.exp(logs)).to(self.layers)
        self.random = torch.Generator(device).manual_seed(seed)

    def batch(self, size: int, side: int) -> Batch:
        """Nothing here waits for the processor."""
        count, layers, extent, _ = self.layers.shape

        def below(limit: int) -> Tensor:
            return torch.randint(limit, (size,), generator=self.random, device=self.layers.device)

        # One from each stretch of the pool, so that a batch has about the pool's mix of noises.
        scene = (below(count) + count * torch.arange(size, device=self.layers.device)) // size
        top, left = below(extent - side + 1), below(extent - side + 1)
        crops = self.layers.unfold(2, side, 1).unfold(3, side, 1)[scene, :, top, left]
        clean, noise, level = crops.split([layers // 2, layers // 2, 1], 1)
        white = self.white[scene, None, None, None]
        clean = clean / torch.where(
            white, self.sigmas[below(len(self.sigmas)), None, None, None], 1
        )
        fresh = torch.randn(clean.shape, generator=self.random, device=clean.device)
        fresh *= self.deviations[scene]
        # Centred, the values lose less to bfloat16.
        clean = clean - clean[..., ::8, ::8].flatten(2).median(2).values[..., None, None]
        covariance = {grid: table[scene] for grid, table in self.given.covariance.items()}
        given = Conditions(self.given.traits[scene], self.given.bound[scene], covariance)
        return Batch(clean, clean + torch.where(white, fresh, noise), level.contiguous(), given)
