"""The unit of a stack's frames: each is denoised alone, and in the groups that it belongs to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.conversion import mixed
from potdenoise.engine.frames import motion
from potdenoise.engine.frames.fusion import fused, unlikeness
from potdenoise.engine.frames.groups import groups_over
from potdenoise.engine.picture import Part, PictureUnit
from potdenoise.engine.settings import Run
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.image.tiles import sides, whole
from potdenoise.noise.colour import GROUP, frame_matrix, frame_variances
from potdenoise.threads import one_blas_thread, threaded_map

GROUP_PIXELS = 2**22  # in all the groups that are under way, which bounds the memory


@dataclass(frozen=True)
class _Frame:
    part: Part
    guide: motion.Guide
    # Weighted sums over its groups: each plane's estimate, two unlikenesses, and the weight.
    totals: Array


class FramesUnit(Unit):
    grain = 2**62  # a cell is one tile, and the threads share its frames

    def __init__(self, found: Survey, run: Run, count: int) -> None:
        self.samples, self.count, self.run = found.samples, count, run
        self.alone = PictureUnit(found, run)
        self.matrix = frame_matrix(min(count, GROUP))
        variances = frame_variances(min(count, GROUP), found.along.fixed)[:, None, None]
        self.deviations = np.sqrt(self.alone.spectrum.mean(axis=(1, 2))).clip(min=1e-3)
        with one_blas_thread():
            self.filters = [
                run.model.prepare(variances * spectrum / deviation**2, 1.0)
                for spectrum, deviation in zip(self.alone.spectrum, self.deviations, strict=True)
            ]
        self.alone.period = math.lcm(self.alone.period, self.filters[0].period)

    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        return self.alone.source_region(region, shape)

    @motion.opencv_threads(1)
    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        outer, groups = self.source_region(tile, block.page.shape), groups_over(frames, self.count)
        threads = self.run.threads
        results: list[Array] = []
        area = math.prod(sides(outer))
        at_once = min(threads, max(1, GROUP_PIXELS // area))
        held: dict[int, _Frame] = {}
        for first in range(0, len(groups), at_once):
            batch, later = groups[first : first + at_once], groups[first + at_once :]
            new = [at for at in range(batch[0].start, batch[-1].stop) if at not in held]
            read = threaded_map(partial(self._read, block, outer), new, threads)
            held.update(zip(new, read, strict=True))
            members = [[held[at] for at in group] for group in batch]
            for sums in threaded_map(self._together, members, threads):
                for frame, places, weight, layers in sums:
                    for layer, total in zip(layers, frame.totals, strict=True):
                        motion.scatter(layer, places, weight, total)
            done = {at: held.pop(at) for at in sorted(held) if not later or at < later[0].start}
            wanted = [frame for at, frame in done.items() if at in frames]
            results += threaded_map(partial(self._finished, tile), wanted, threads)
            self.run.advance(0)  # which is the caller's chance to stop the work
        return results

    def _read(self, block: Block, outer: Region, number: int) -> _Frame:
        part = self.alone.read(block, number, outer)
        totals = np.zeros((len(part.planes) + 3, *part.planes.shape[1:]), np.float32)
        return _Frame(part, motion.Guide(part.planes[0]), totals)

    def _together(self, group: list[_Frame]) -> list[tuple[_Frame, Array, np.float32, list[Array]]]:
        """For each frame: where its aligned pixels came from, a weight, and what it gains."""
        middle, shape = group[len(group) // 2], group[0].part.planes.shape[1:]
        still = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        flows = (None if each is middle else middle.guide.flow(each.guide) for each in group)
        places = [
            still if flow is None or not flow.any() else motion.origins(flow, shape)
            for flow in flows
        ]
        aligned, estimates = np.empty((len(group), *shape), np.float32), []
        for plane, (run, deviation) in enumerate(zip(self.filters, self.deviations, strict=True)):
            for frame, origins, target in zip(group, places, aligned, strict=True):
                motion.gather(frame.part.planes[plane], origins, target)
            if plane == 0:
                level = self.alone.level(middle.part, aligned.mean(axis=0))
            estimate = run.run(mixed(self.matrix / deviation, aligned), level, whole(shape))
            estimates.append(mixed(self.matrix.T * deviation, estimate))
        nearest, mean = unlikeness(estimates[0], level * np.float32(self.deviations[0] ** 2))
        # A frame at a group's end has neighbours on one side only.
        weights = np.sin(np.pi * np.arange(1, len(group) + 1) / (len(group) + 1)).astype("f4")
        ones = np.ones(shape, np.float32)
        return [
            (
                frame,
                places[at],
                weights[at],
                [*(each[at] for each in estimates), nearest[at], mean, ones],
            )
            for at, frame in enumerate(group)
        ]

    def _finished(self, tile: Region, frame: _Frame) -> Array:
        part, needed = frame.part, self.alone.needed(frame.part, tile)
        level = self.alone.level(part, part.planes[0])[needed]
        noisy, alone = part.planes[:, *needed], self.alone.estimate(part, needed)
        estimate = fused(noisy, alone, frame.totals[:, *needed], level, self.deviations)
        return self.alone.stored(part, estimate, tile)
