"""The Numba kernel and its adjoint as one PyTorch operation, for training on processors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from potdenoise.arrays import Array
from potdenoise.filters.cascade.borders import bordered_shape, inside
from potdenoise.filters.cascade.conditioning import channels_of
from potdenoise.filters.cascade.kernel import run_stage
from potdenoise.filters.cascade.panels import panel_count
from potdenoise.filters.cascade.stage import Stage
from potdenoise.kernels.precision import Precision, fastest, laid_out
from potdenoise.kernels.simd import PANEL
from potdenoise.threads import threaded_map
from potdenoise.training.cascade.adjoint import run_adjoint

# The adjoint has no integer form.
PRECISION = Precision.BFLOAT16 if fastest() == Precision.BFLOAT16 else Precision.FLOAT32


def fused_change(
    stage: Stage,
    estimate: Tensor,
    level: Tensor,
    weights: list[Tensor],
    precision: Precision = PRECISION,
) -> Tensor:
    """What `stage_change` returns, in a fraction of the time."""
    analysis, synthesis = stage.analysis.flatten(1), stage.synthesis.flatten(1)
    change: Tensor = _Change.apply(  # type: ignore[no-untyped-call]
        stage, precision, level, estimate, analysis, stage.spread, synthesis, *weights
    )
    return change


class _Change(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, stage: Stage, precision: Precision, level: Tensor, *inputs: Tensor
    ) -> Tensor:
        estimate, analysis, spread, synthesis, pooling, bias, floor = inputs
        stride, (top, left) = stage.stride, stage.offset
        batch, _, height, width = estimate.shape
        channels = channels_of(stage)
        # One more window in each row, beyond the crop, writes the right half of the one before.
        covered = (
            *(-top - stride, height + -top % stride + stride),
            *(-left - stride, width + -left % stride + 2 * stride),
        )
        kept = _panels(batch, panel_count(covered, stride), sum(spread.shape))
        forward = [
            laid_out(_array(each), precision) for each in (analysis, pooling, spread, synthesis.T)
        ]
        images, levels, biases, floors = (_array(each) for each in (estimate, level, bias, floor))
        change = np.empty_like(images)

        def run(crops: range) -> None:
            source, zeros, result = _bordered_like(images, 3)
            for crop in crops:
                inside(source)[...] = images[crop]
                # With λ = 1 and zeros to return to, only the windows' sum is left.
                weights = (forward[0], forward[1][crop], *forward[2:], biases[crop], floors[crop])
                planes_and_level = (source, zeros, levels[crop, 0], result)
                run_stage(
                    (*weights, np.float32(1)),
                    stride,
                    channels,
                    covered,
                    *planes_and_level,
                    kept[crop],
                )
                change[crop] = inside(result)

        _share_out(run, batch)
        context.save_for_backward(analysis, spread, synthesis, pooling)
        context.state = (precision, stride, covered, images, levels, floors, forward[2], kept)
        return torch.from_numpy(change)

    @staticmethod
    def backward(context: Any, pull: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        analysis, spread, synthesis, pooling = context.saved_tensors
        precision, stride, covered, images, levels, floors, forward_spread, kept = context.state
        del context.state
        back = [
            laid_out(_array(each), precision)
            for each in (analysis.T, pooling.mT, spread.T, synthesis)
        ]
        (batch, experts, filters), pulls = pooling.shape, _array(pull)
        blocks = -(-filters // PANEL)
        by_pooling = _zeros(batch, blocks, experts)
        by_bias, by_estimate = _zeros(batch, filters), np.empty_like(images)

        def run(crops: range) -> list[Array]:
            source, pulled, result = _bordered_like(images, 3)
            totals = [_zeros(blocks, each.shape[1]) for each in (analysis, spread, synthesis)]
            for crop in crops:
                inside(source)[...], inside(pulled)[...] = images[crop], pulls[crop]
                result.fill(0)
                weights = (back[0], back[1][crop], *back[2:], forward_spread)
                state = (source, levels[crop, 0], kept[crop], pulled)
                slopes = (totals[0], by_pooling[crop], *totals[1:])
                run_adjoint(
                    weights, floors[crop], stride, covered, *state, slopes, by_bias[crop], result
                )
                by_estimate[crop] = inside(result)
            return totals

        shared = [sum(parts[1:], parts[0]) for parts in zip(*_share_out(run, batch), strict=True)]
        by_weights = [
            torch.from_numpy(each).transpose(-1, -2).flatten(-3, -2)[..., :filters, :].neg()
            for each in (*shared, by_pooling)
        ]
        by_inputs = (torch.from_numpy(by_estimate), *by_weights[:3], by_weights[3].mT)
        return None, None, None, *by_inputs, torch.from_numpy(by_bias).sum(2).neg(), None


def _share_out(run: Callable[[range], Any], batch: int) -> list[Any]:
    """Each of PyTorch's threads takes a fixed share of the crops, so that runs repeat exactly."""
    threads = min(torch.get_num_threads(), batch)
    shares = [range(first, batch, threads) for first in range(threads)]
    return list(threaded_map(run, shares, threads))


def _bordered_like(images: Array, count: int) -> Array:
    return np.zeros((count, *bordered_shape(*images.shape[1:])), np.float32)


def _panels(*shape: int) -> Array:
    """Not cleared, and aligned as PyTorch's memory is."""
    return torch.empty(*shape, PANEL).numpy()


def _zeros(*shape: int) -> Array:
    return torch.zeros(*shape, PANEL).numpy()


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()
