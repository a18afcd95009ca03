"""A cascade's weights as free parameters, scaled so that one learning rate suits them all."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from potdenoise.filters.cascade.stage import WEIGHTS, Cascade, Stage, channel_count
from potdenoise.training.cascade.symmetry import completed, first_eighth, is_symmetric

BIAS_RATE = 8
# With no weight of W below this, every γ, and so the whole change, vanishes as contrast grows.
LEAST_POOLING = 1e-5


class TrainableStage(nn.Module):
    def __init__(self, stage: Stage, channels: int, symmetric: bool) -> None:
        super().__init__()
        self.share = 0.4 * channels * stage.stride**2 / len(stage.analysis)
        self.copied_from = nn.Module()  # for each weight of a symmetric stage, which one it copies
        if symmetric and is_symmetric(stage):
            stage = first_eighth(stage)
            sources = completed(stage.with_weights(lambda a: np.arange(a.size).reshape(a.shape)))
            for name in WEIGHTS:
                source = torch.tensor(getattr(sources, name)).contiguous()
                self.copied_from.register_buffer(name, source, persistent=False)
        self.shape = stage
        weights = {name: torch.tensor(getattr(stage, name)).float() for name in WEIGHTS}
        self.channels = channels
        self.analysis = nn.Parameter(weights["analysis"].flatten(1))
        self.synthesis = nn.Parameter(weights["synthesis"].flatten(1) / self.share)
        self.root_pooling = nn.Parameter((weights["pooling"] - LEAST_POOLING).clip(1e-9).sqrt())
        self.spread = nn.Parameter(weights["spread"])
        self.bias = nn.Parameter(weights["bias"] / BIAS_RATE)
        linear = [weights[name] for name in ("log_gain", "fidelity")]
        self.widths = [part.shape[1] for part in linear]
        rates = torch.cat(
            [torch.full_like(part, rate) for part, rate in zip(linear, (4, 1), strict=True)], 1
        )
        rates[1:] *= 0.1
        self.rates: Tensor
        self.register_buffer("rates", rates, persistent=False)
        self.floor: Tensor
        self.register_buffer("floor", weights["floor"], persistent=False)
        self.by_trait = nn.Parameter((torch.cat(linear, 1) / rates).flatten())

    def forward(self, floor_share: float) -> Stage:
        linear = self.by_trait.view_as(self.rates) * self.rates
        log_gain, fidelity = linear.split(self.widths, 1)
        free = replace(
            self.shape,
            analysis=self._zero_mean(self.analysis),
            synthesis=self._zero_mean(self.synthesis) * self.share,
            pooling=self.root_pooling * self.root_pooling + LEAST_POOLING,
            spread=self.spread,
            bias=self.bias * BIAS_RATE,
            log_gain=log_gain,
            floor=self.floor * floor_share,
            fidelity=fidelity,
        )
        copies = {
            name: getattr(free, name).flatten().gather(0, source.flatten()).view(source.shape)
            for name, source in self.copied_from.named_buffers()
        }
        return replace(free, **copies)

    def _zero_mean(self, filters: Tensor) -> Tensor:
        filters = filters.unflatten(1, (-1, self.shape.window**2))
        visible = torch.arange(filters.shape[1], device=filters.device) < self.channels
        return filters - filters.mean(2, keepdim=True) * visible[:, None]


class TrainableCascade(nn.ModuleList):
    def __init__(self, cascade: Cascade, symmetric: bool = True) -> None:
        channels = channel_count(cascade)
        super().__init__(TrainableStage(stage, channels, symmetric) for stage in cascade)

    def forward(self, floor_share: float = 0.0) -> Cascade:
        """The floor d₀ is never learned. A share of the starting model's is kept while it fades."""
        return tuple(stage(floor_share) for stage in self)

    def frozen(self) -> Cascade:
        return tuple(
            stage.with_weights(lambda tensor: tensor.detach().cpu().numpy().copy())
            for stage in self()
        )
