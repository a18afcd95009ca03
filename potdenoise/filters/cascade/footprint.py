"""Which windows each stage must run for a region of the result to be exact.

Late stages need little around the region and early ones more, so a tile's margin costs far less
than its area.
"""

from potdenoise.arrays import Region
from potdenoise.filters.cascade.stage import Cascade, Move, period, walk

Span = tuple[int, int]


def footprints(
    cascade: Cascade, wanted: Region, shape: tuple[int, ...]
) -> list[tuple[int, int, int, int]]:
    """For each stage the top, bottom, left and right of its windows, at its own scale."""
    rows, columns = (
        _trace(cascade, axis, (side.start, side.stop), shape[axis])[0]
        for axis, side in enumerate(wanted)
    )
    return [(*down, *across) for down, across in zip(rows, columns, strict=True)]


def reach(cascade: Cascade) -> int:
    """How far, beyond a region that is aligned to the period, the result looks."""
    middle = 2**20
    start, stop = middle, middle + period(cascade)
    needs = [_trace(cascade, axis, (start, stop), 2 * middle)[1] for axis in (0, 1)]
    return period(cascade) + max(max(start - low, high - stop) for low, high in needs)


def _trace(cascade: Cascade, axis: int, wanted: Span, extent: int) -> tuple[list[Span], Span]:
    """Backwards through the stages along one axis: their spans, and what the input must hold."""
    needs = [wanted]  # for each scale from the full one to the current one
    spans: list[Span] = []
    for step in reversed(walk(cascade)):
        if step is Move.UP:
            low, high = needs[-1]
            needs.append(((low - 1) // 2, high // 2 + 1))
        elif step is Move.DOWN:
            low, high = needs.pop()
            needs[-1] = (min(needs[-1][0], 2 * low), max(needs[-1][1], 2 * high))
        else:
            scale, stride, shift = step.scale, step.stride, step.offset[axis]
            low, high = max(needs[-1][0], 0), min(needs[-1][1], extent // scale)
            low, high = (
                low - (low + shift) % stride - stride,
                high + -(high + shift) % stride + stride,
            )
            spans.insert(0, (low, high))
            # Where windows overhang, they see the mirror image of what lies inside.
            needs[-1] = (min(low, 2 * (extent // scale - 1) - (high - 1)), max(high, 1 - low))
    return spans, needs[0]
