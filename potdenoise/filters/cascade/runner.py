"""A whole cascade on one tile, through the Numba kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.filters.cascade.borders import BORDER, inside
from potdenoise.filters.cascade.conditioning import Conditions, conditioned, conditions
from potdenoise.filters.cascade.footprint import footprints
from potdenoise.filters.cascade.kernel import run_stage
from potdenoise.filters.cascade.memory import Memory, borrowed_memory
from potdenoise.filters.cascade.pyramid import add_doubled, bounded, halve
from potdenoise.filters.cascade.stage import Cascade, Move, Stage, walk
from potdenoise.kernels.precision import Precision, chosen, laid_out, panel_type


class Runner:
    """A cascade with its weights laid out for the kernel, for one noise spectrum."""

    def __init__(self, cascade: Cascade, spectrum: Array) -> None:
        self.cascade = cascade
        given = conditions(spectrum, cascade)
        self.bound = given.bound
        # Rounding grows with a window's contrast. γ falls faster, but a floor lets it through.
        has_floor = any(stage.floor.any() for stage in cascade)
        precision = Precision.FLOAT32 if has_floor else chosen()
        self.weights = [_kernel_weights(stage, given, precision) for stage in cascade]
        self.kept = np.empty((0, 0, 0), panel_type(precision))
        # After each stage, only the planes that are still to be read are held.
        reads = [stage.analysis.shape[1] for stage in cascade[1:]] + [len(spectrum)]
        self.planes_left = [max(reads[index:]) for index in range(len(reads))]

    def __call__(self, noisy: Array, level: Array, wanted: Region) -> Array:
        with borrowed_memory() as memory:
            return self._run(noisy, level, wanted, memory)

    def _run(self, noisy: Array, level: Array, wanted: Region, memory: Memory) -> Array:
        entry = memory.bordered((1, "entry"), *noisy.shape)
        inside(entry)[...] = noisy
        # The kernels clamp their coordinates, so one pixel stands for a level that is constant.
        level = level[:1, :1].copy() if level.strides == (0, 0) else np.ascontiguousarray(level)
        scales = [_Scale(entry, entry, level, memory)]
        covers = footprints(self.cascade, wanted, noisy.shape[1:])
        stages = zip(self.weights, covers, self.planes_left, strict=True)
        for step in walk(self.cascade):
            if step is Move.DOWN:
                scales.append(scales[-1].halved())
            elif step is Move.UP:
                coarse, here = scales.pop(), scales[-1]
                result = here.spare(len(coarse.estimate))
                add_doubled(coarse.estimate, coarse.entry, here.estimate, result)
                here.estimate = result
            else:
                (weights, covered, count), here = next(stages), scales[-1]
                planes = (here.estimate, here.entry, here.level, result := here.spare(count))
                run_stage(weights, step.stride, len(noisy), covered, *planes, self.kept)
                here.estimate = result
        here, part = scales[0], noisy[:, *wanted]
        result = np.empty(part.shape, np.float32)
        corner = (wanted[0].start, wanted[1].start)
        bounded(here.estimate, entry, level, self.bound, corner, result)
        return result


def _kernel_weights(stage: Stage, given: Conditions, precision: Precision) -> tuple[Any, ...]:
    pooling, bias, floor, fidelity = conditioned(stage, given)
    # Squared responses span more than integers hold: beside an edge, the small ones would be lost.
    of_squares = Precision.FLOAT32 if precision == Precision.INT16 else precision
    return (
        laid_out(stage.analysis.reshape(len(bias), -1), precision),
        laid_out(pooling, of_squares),
        laid_out(stage.spread, precision),
        laid_out(stage.synthesis.reshape(len(bias), -1).T, precision),
        laid_out(bias, Precision.FLOAT32),
        laid_out(floor, Precision.FLOAT32),
        np.float32(fidelity[0]),
    )


@dataclass
class _Scale:
    entry: Array  # the estimate on arriving at this scale
    estimate: Array
    level: Array
    memory: Memory
    reduction: int = 1
    turn: bool = False

    def spare(self, planes: int) -> Array:
        """One of two buffers that take turns to hold the estimate."""
        self.turn = not self.turn
        name, shape = (self.reduction, self.turn), inside(self.entry).shape[1:]
        return self.memory.bordered(name, planes, *shape)

    def halved(self) -> "_Scale":
        planes, height, width = inside(self.estimate).shape
        height, width, reduction = height // 2, width // 2, 2 * self.reduction
        entry, level = self.memory.bordered((reduction, "entry"), planes, height, width), self.level
        halve(self.estimate, entry, BORDER, height, width)
        if level.size > 1:
            level = np.empty((height, width), np.float32)
            halve(self.level[None], level[None], 0, height, width)
        return _Scale(entry, entry, level, self.memory, reduction)
