"""A trained cascade made deeper, with little change to what it does."""

from dataclasses import replace
from itertools import groupby

from potdenoise.filters.cascade.stage import Cascade, Stage, channel_count, plane_count


def grown(cascade: Cascade, shapes: list[tuple[int, int, int, int]], hidden: int) -> Cascade:
    """`cascade` in a layout in which each run of like stages is as long as now, or doubled."""
    runs = [(shape, list(stages)) for shape, stages in groupby(cascade, _shape)]
    wanted = [(shape, len(list(alike))) for shape, alike in groupby(shapes)]
    result = tuple(
        part
        for (_, stages), (_, count) in zip(runs, wanted, strict=False)
        for stage in stages
        for part in (_halves(stage) if count > len(stages) else [stage])
    )
    same_planes = hidden == plane_count(cascade) - channel_count(cascade)
    if len(runs) != len(wanted) or list(map(_shape, result)) != shapes or not same_planes:
        raise ValueError("The layout must be the starting model's, or that with stages doubled.")
    return result


def _shape(stage: Stage) -> tuple[int, int, int, int]:
    return stage.scale, stage.stride, len(stage.analysis), len(stage.pooling)


def _halves(stage: Stage) -> list[Stage]:
    """Two half steps, the second with its windows between those of the first."""
    half = replace(stage, synthesis=stage.synthesis / 2, fidelity=stage.fidelity / 2)
    top, left = ((shift + stage.stride // 2) % stage.stride for shift in stage.offset)
    return [half, replace(half, offset=(top, left))]
