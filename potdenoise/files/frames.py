"""An animation's frames, each a patch on the canvas, as PNG and WebP lay them out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.image.samples import by_rows

KEEP, CLEAR, RESTORE = 0, 1, 2  # what becomes of a frame's patch before the next frame


@dataclass(frozen=True)
class Frame:
    left: int
    top: int
    width: int
    height: int
    disposal: int = KEEP
    blends: bool = False

    @property
    def region(self) -> Region:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def covers(self, other: "Frame") -> bool:
        sides = zip(self.region, other.region, strict=True)
        return all(own.start <= side.start and side.stop <= own.stop for own, side in sides)


def shows_canvas(frames: Sequence[Frame], width: int, height: int) -> bool:
    """The canvas is transparent, even in a file without alpha."""
    bare: Frame | None = Frame(0, 0, width, height)
    for frame in frames:
        if bare and not frame.covers(bare):
            return True
        bare = {CLEAR: frame, RESTORE: bare}.get(frame.disposal)
    return False


def composed(frames: Sequence[Frame], patches: Iterable[Array], canvas: Array) -> Iterator[Array]:
    """What is on show at each frame. The patches have the canvas's samples."""
    for frame, patch in zip(frames, patches, strict=True):
        shown, has_alpha = canvas.copy(), canvas.shape[2] in (2, 4)
        below = shown[frame.region]
        below[...] = by_rows(_over, patch, below) if frame.blends and has_alpha else patch
        yield shown
        if frame.disposal != RESTORE:
            canvas[frame.region] = 0 if frame.disposal == CLEAR else below


def _over(above: Array, below: Array) -> Array:
    opaque = np.iinfo(above.dtype).max
    upper = above[..., -1:] / opaque
    alpha = upper + (1 - upper) * below[..., -1:] / opaque
    share = np.divide(upper, alpha, out=np.zeros_like(alpha), where=alpha > 0)
    colours = share * above[..., :-1] + (1 - share) * below[..., :-1]
    return np.concatenate([colours, alpha * opaque], axis=-1)
