"""What a microscope recorded, as scenes whose axes are time, depth and channel."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from potdenoise.arrays import Sliceable
from potdenoise.image.calibration import Calibration
from potdenoise.image.image import Image, Metadata, Page, check_count
from potdenoise.image.scenes import joined

Place = dict[str, int]  # along each axis, by its name


@dataclass(frozen=True)
class Recording:
    """Planes of one size and type. Each place on an axis other than T, Z and C is a scene."""

    sizes: dict[str, int]
    shape: tuple[int, int, int]  # of a plane
    dtype: Any
    open: Callable[[Place], Sliceable]
    calibration: Callable[[Place], Calibration]  # given a scene's first plane
    streamed: bool = False


def acquired(recordings: list[Recording], kind: str, lost: tuple[str, ...] = ()) -> Image:
    check_count(sum(math.prod(recording.sizes.values()) for recording in recordings))
    scenes, calibrations = [], []
    for each in recordings:
        inner = {name: each.sizes[name] for name in "TZC" if each.sizes.get(name, 1) > 1}
        outer = {name: size for name, size in each.sizes.items() if name not in inner}
        for scene in _places(outer):
            openers = (partial(each.open, scene | place) for place in _places(inner))
            pages = [
                Page.plain(each.shape, each.dtype, opener, streamed=each.streamed)
                for opener in openers
            ]
            scenes.append(Image(pages, stack=tuple(inner.values()), axes="".join(inner)))
            calibrations.append(partial(each.calibration, scene | dict.fromkeys(inner, 0)))

    def metadata() -> Metadata:
        others = (f"the {kind} file's instrument settings and annotations", *lost)
        return Metadata(calibrations=tuple(read() for read in calibrations), others=others)

    return joined(scenes, Image([], metadata=metadata))


def _places(sizes: dict[str, int]) -> Iterator[Place]:
    return (dict(zip(sizes, index, strict=True)) for index in np.ndindex(*sizes.values()))
