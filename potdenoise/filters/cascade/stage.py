"""The weights of one stage: one reweighting (equation 11) and one Wiener step (equation 12)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

CHANNELS = {"grey": 1, "colour": 3, "bayer": 4, "frames": 8}
STRIDES = (2, 4)
SCALES = (1, 2, 4, 8)
WEIGHTS = ("analysis", "synthesis", "pooling", "spread", "bias", "log_gain", "floor", "fidelity")


@dataclass(frozen=True)
class Stage:
    """For each window x, two strides wide, of the estimate reduced `scale` times:

        z = Jᵀx + b √(n level),  γ = 1 / (1 + W (z² / n) / level),  d = V γ

    and the estimate becomes x - Σ S (d z) + λ (y - x), summed over the windows. n is each filter's
    noise variance, and y the estimate as it was on entering this scale.

    Only models from files of format 1 have a floor d₀, which is added to d. It passes a share of
    any response, however large, and so rings beside whatever is very bright.

    The estimate's planes are the image's channels and then any hidden ones, which start at zero
    and carry whatever the stages learn to tell each other.

    The weights are NumPy arrays, or tensors in the differentiable form. The last three are linear
    in the traits of the noise's spectrum, of which the first is always 1.
    """

    scale: int
    stride: int
    offset: tuple[int, int]  # how far up and left the grid of windows is shifted
    analysis: Any  # J (filters, planes read, window²), of zero mean in each image channel
    synthesis: Any  # S (filters, planes written, window²), likewise
    pooling: Any  # W (experts, filters), not negative
    spread: Any  # V (filters, experts)
    bias: Any  # b (filters,), in deviations of the filter's noise
    log_gain: Any  # (traits, experts), on the rows of W
    floor: Any  # d₀ (traits, filters)
    fidelity: Any  # λ (traits, 1)

    @property
    def window(self) -> int:
        return 2 * self.stride

    @property
    def flops_per_pixel(self) -> float:
        products = sum(
            part.size for part in (self.analysis, self.synthesis, self.pooling, self.spread)
        )
        return float(2 * products / (self.scale * self.stride) ** 2)

    def with_weights(self, convert: Callable[[Any], Any]) -> "Stage":
        return replace(self, **{name: convert(getattr(self, name)) for name in WEIGHTS})


Cascade = tuple[Stage, ...]


def channel_count(cascade: Cascade) -> int:
    """The first stage has no hidden planes to read yet."""
    return int(cascade[0].analysis.shape[1])


def plane_count(cascade: Cascade) -> int:
    return max(part.shape[1] for stage in cascade for part in (stage.analysis, stage.synthesis))


def period(cascade: Cascade) -> int:
    """The shift, in pixels, that maps every stage's grid of windows onto itself."""
    return max(stage.scale * stage.stride for stage in cascade)


class Move(Enum):
    DOWN = "to the next coarser scale"
    UP = "back to the finer one, with what the coarse stages changed"


def walk(cascade: Cascade) -> list[Stage | Move]:
    """The stages, with the moves through the pyramid that lead to each and home again."""
    steps: list[Stage | Move] = []
    depth = 0
    for stage in cascade:
        wanted = SCALES.index(stage.scale)
        steps += [*[Move.DOWN] * (wanted - depth), *[Move.UP] * (depth - wanted), stage]
        depth = wanted
    return steps + [Move.UP] * depth
