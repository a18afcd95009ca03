"""The cascade in PyTorch, for training and for GPUs. A test holds it equal to the Numba kernel."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from potdenoise.filters.cascade.conditioning import Conditions, conditioned
from potdenoise.filters.cascade.stage import Cascade, Move, Stage, plane_count, walk


def run_cascade(
    cascade: Cascade,
    noisy: Tensor,
    level: Tensor,
    given: Conditions,
    change: Callable[..., Tensor] | None = None,
) -> Tensor:
    """Denoise (batch, channels, height, width), whose `level` is (batch, 1, height, width).

    `change` may stand in for `stage_change`.
    """
    bound = given.bound[..., None, None] * level.sqrt()
    channels = noisy.shape[1]
    estimate = entry = functional.pad(noisy, (0, 0, 0, 0, 0, plane_count(cascade) - channels))
    finer: list[tuple[Tensor, Tensor, Tensor]] = []
    for step in walk(cascade):
        if step is Move.DOWN:
            finer.append((estimate, entry, level))
            estimate = entry = functional.avg_pool2d(estimate, 2)
            level = functional.avg_pool2d(level, 2)
        elif step is Move.UP:
            coarse = _enlarged(estimate - entry)
            estimate, entry, level = finer.pop()
            estimate = estimate + coarse
        else:
            *weights, fidelity = conditioned(step, given, torch)
            removal = (change or stage_change)(step, estimate, level, weights)
            estimate = torch.lerp(estimate, entry, fidelity[..., None, None]) + removal
    return noisy + (estimate[:, :channels] - noisy).clamp(-bound, bound)


def _enlarged(planes: Tensor) -> Tensor:
    """Bilinear doubling, as two products, which differentiate faster than `interpolate` does."""
    rows, columns = (
        functional.interpolate(torch.eye(side)[None], scale_factor=2, mode="linear")[0].to(planes)
        for side in planes.shape[2:]
    )
    return rows.T @ (planes @ columns)


def stage_change(stage: Stage, estimate: Tensor, level: Tensor, weights: list[Tensor]) -> Tensor:
    """-Σ S (d z), for each image's own W, b and d₀."""
    stride, (top, left) = stage.stride, stage.offset
    pooling, bias, floor = weights
    overhang = (left, -left % stride, top, -top % stride)
    read = estimate[:, : stage.analysis.shape[1]]
    padded = functional.pad(read, [side + stride for side in overhang], "reflect")
    responses = functional.conv2d(_to_blocks(padded, stride), _as_kernel(stage.analysis, stride))
    batch, _, down, across = responses.shape
    responses = responses.permute(0, 2, 3, 1).flatten(1, 2)

    centres = functional.pad(level, (left, stride, top, stride), "replicate")
    centres = functional.pad(centres, (0, stride, 0, stride), "replicate")[..., ::stride, ::stride]
    centres = centres[..., :down, :across].reshape(batch, -1, 1)
    responses = responses + bias[:, None] * centres.sqrt()
    energy = torch.bmm(responses * responses, pooling.mT)
    gamma = centres * torch.reciprocal(centres + energy)
    spread = stage.spread.T.expand(batch, -1, -1)
    shrinkage = torch.baddbmm(floor[:, None], gamma, spread)

    removed = (shrinkage * responses).unflatten(1, (down, across)).permute(0, 3, 1, 2)
    synthesis = _as_kernel(stage.synthesis, stride)
    noise = _from_blocks(functional.conv_transpose2d(removed, synthesis, padding=1), stride)
    unwritten = estimate.shape[1] - noise.shape[1]
    return -functional.pad(noise, [-side for side in overhang] + [0, unwritten])


def _to_blocks(planes: Tensor, stride: int) -> Tensor:
    """Each stride x stride block as one pixel of many channels, so that a window is 2 x 2."""
    blocks = planes.unflatten(3, (-1, stride)).unflatten(2, (-1, stride)).permute(0, 2, 4, 1, 3, 5)
    return blocks.flatten(3).permute(0, 3, 1, 2)


def _from_blocks(blocks: Tensor, stride: int) -> Tensor:
    planes = blocks.unflatten(1, (-1, stride, stride)).permute(0, 1, 4, 2, 5, 3)
    return planes.flatten(4).flatten(2, 3)


def _as_kernel(filters: Tensor, stride: int) -> Tensor:
    return _to_blocks(filters.unflatten(2, (2 * stride, -1)), stride)
