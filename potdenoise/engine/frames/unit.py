"""The unit of a stack's frames: each is denoised alone, and in the groups that it belongs to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.engine.frames import motion
from potdenoise.engine.frames.fusion import fused, unlikeness
from potdenoise.engine.frames.groups import groups_over
from potdenoise.engine.picture import Part, PictureUnit
from potdenoise.engine.planes import mixed
from potdenoise.engine.settings import Run
from potdenoise.engine.survey import Survey
from potdenoise.engine.unit import Block, Unit
from potdenoise.image.tiles import relative, sides, split, whole, with_margin
from potdenoise.noise.colour import GROUP, frame_matrix, frame_variances
from potdenoise.noise.model import LEVEL_WINDOW
from potdenoise.threads import for_each, one_blas_thread, threaded_map

GROUP_PIXELS = 2**20  # in all the groups that are under way, which bounds the memory


@dataclass(frozen=True)
class _Frame:
    part: Part
    guide: motion.Guide
    # Weighted sums over its groups: each plane's estimate, two unlikenesses, and the weight.
    totals: Array


@dataclass(frozen=True)
class _Gain:
    """What one group has for one of its frames."""

    frame: _Frame
    places: Array  # where its aligned pixels came from
    weight: np.float32
    layers: list[Array]  # aligned, and in the order of the frame's totals

    def add(self) -> None:
        for layer, total in zip(self.layers, self.frame.totals, strict=True):
            motion.scatter(layer, self.places, self.weight, total)


class FramesUnit(Unit):
    grain = 2**62  # a cell is one tile, and the threads share its frames and groups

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
        at_once = min(threads, max(1, GROUP_PIXELS // math.prod(sides(outer))))
        held: dict[int, _Frame] = {}
        results: list[Array] = []
        for first in range(0, len(groups), at_once):
            batch, later = groups[first : first + at_once], groups[first + at_once :]
            new = [at for at in range(batch[0].start, batch[-1].stop) if at not in held]
            read = threaded_map(partial(self._read, block, outer), new, threads)
            held.update(zip(new, read, strict=True))
            self._add_groups([[held[at] for at in group] for group in batch])
            done = range(batch[0].start, later[0].start if later else batch[-1].stop)
            results += self._finish_all({at: held.pop(at) for at in done}, frames, tile)
            self.run.advance(0)  # which is the caller's chance to stop the work
        return results

    def _read(self, block: Block, outer: Region, number: int) -> _Frame:
        part = self.alone.read(block, number, outer)
        totals = np.zeros((len(part.planes) + 3, *part.planes.shape[1:]), np.float32)
        return _Frame(part, motion.Guide(part.planes[0]), totals)

    def _add_groups(self, groups: list[list[_Frame]]) -> None:
        """They are denoised side by side, but added in order, so that no sum depends on threads."""
        share = self.run.threads // len(groups)
        for gains in threaded_map(partial(self._together, share), groups, len(groups)):
            for_each(_Gain.add, gains, share)

    def _together(self, threads: int, group: list[_Frame]) -> list[_Gain]:
        middle, shape = group[len(group) // 2], group[0].part.planes.shape[1:]
        guides = [frame.guide for frame in group]
        places = list(threaded_map(middle.guide.origins, guides, threads))
        estimates = np.empty((len(self.filters), len(group), *shape), np.float32)
        level, reach = np.empty(shape, np.float32), self.filters[0].reach + LEVEL_WINDOW

        def fill(tile: Region) -> None:
            outer = with_margin(tile, shape, reach, self.alone.period)
            inner, corner = relative(tile, outer), (outer[0].start, outer[1].start)
            aligned = np.empty((len(group), *sides(outer)), np.float32)
            for plane, deviation in enumerate(self.deviations):
                for frame, origins, target in zip(group, places, aligned, strict=True):
                    motion.gather(frame.part.planes[plane], origins, corner, target)
                if plane == 0:
                    own = self.alone.level(middle.part, aligned.mean(axis=0), start=corner)
                    level[tile] = own[inner]
                cosines = mixed(self.matrix / deviation, aligned)
                cosines = self.filters[plane].run(cosines, own, inner)
                estimates[plane, :, *tile] = mixed(self.matrix.T * deviation, cosines)

        for_each(fill, split(whole(shape), self.filters[0].grain, threads), threads)
        nearest, mean = unlikeness(estimates[0], level * np.float32(self.deviations[0] ** 2))
        # A frame at a group's end has neighbours on one side only.
        weights = np.sin(np.pi * np.arange(1, len(group) + 1) / (len(group) + 1)).astype("f4")
        ones = np.ones(shape, np.float32)
        return [
            _Gain(frame, places[at], weights[at], [*estimates[:, at], nearest[at], mean, ones])
            for at, frame in enumerate(group)
        ]

    def _finish_all(self, done: dict[int, _Frame], frames: range, tile: Region) -> list[Array]:
        wanted = [frame for at, frame in done.items() if at in frames]
        return list(threaded_map(partial(self._finished, tile), wanted, self.run.threads))

    def _finished(self, tile: Region, frame: _Frame) -> Array:
        part, needed = frame.part, self.alone.needed(frame.part, tile)
        level = self.alone.level(part, part.planes[0])
        noisy, alone = part.planes[:, *needed], self.alone.estimate(part, level, needed)
        estimate = fused(noisy, alone, frame.totals[:, *needed], level[needed], self.deviations)
        return self.alone.stored(part, estimate, tile)
