"""Where each pixel of one frame lies in another, by OpenCV's dense inverse search.

Frames are moved by whole pixels, which leaves their noise as it was.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import cv2
import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

SMALLEST_SIDE = 16  # of a picture in which motion is sought
BLUR = 1.0
WINDOW, VOTING_WINDOW = 9, 31  # at half the size
# By how much a move must lower the log of the mismatch. Moving a part of a frame cuts it from its
# surroundings, which costs more than a small gain is worth.
SHIFT_GAIN, TURN_GAIN, LOCAL_GAIN = 0.02, 0.15, 1.2
# Stretching repeats pixels, whose noise then passes for detail. No move may do more than this.
STRAIN = 0.15
MATCHED = 3  # times the mismatch that noise leaves


@contextmanager
def opencv_threads(count: int) -> Iterator[None]:
    """By default it takes all the cores, whatever our own threads are doing."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(count)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


class Guide:
    """A frame's brightness, with little noise left. Motion is sought at every other pixel."""

    def __init__(self, plane: Array) -> None:
        self.smooth = cv2.GaussianBlur(plane, (0, 0), BLUR)
        self.small = np.ascontiguousarray(self.smooth[::2, ::2])

    def origins(self, other: "Guide") -> Array:
        """For each pixel, the flat index of the one in the `other` frame that shows the same.

        Outside the frame, it is the index of the mirror image, with its bits inverted.
        """
        shape = self.smooth.shape
        if other is self or not (flow := self._flow(other)).any():
            return np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        return _origins(cv2.resize(flow, shape[::-1]))

    def _flow(self, other: "Guide") -> Array:
        """(height, width, 2) of `small`: how far right and down each lies in the `other` frame."""
        flow = 2 * smooth_flow(self.small, other.small)
        chosen, flowed = np.zeros_like(flow), self._mismatch(other, flow)
        least = self._mismatch(other, chosen)
        floor = np.quantile(np.minimum(least[::4, ::4], flowed[::4, ::4]), 0.3) + np.float32(1e-12)
        # Drift, shake and turning move the flat parts too, where nothing shows it.
        shift = np.c_[np.zeros((2, 2)), np.rint(np.median(flow[self.telling], axis=0))]
        for move, needed in (shift, SHIFT_GAIN), (self._affine(flow), TURN_GAIN):
            if move.any():
                mismatch = self._mismatch(other, whole := _affine_flow(move, *self.small.shape))
                if np.log((least[::2, ::2] + floor) / (mismatch[::2, ::2] + floor)).mean() > needed:
                    chosen, least = whole, mismatch
        gains = np.log((least + floor) / (flowed + floor))
        _limit_gains(gains, flow, flowed, MATCHED * floor)
        believed = cv2.blur(gains, (VOTING_WINDOW, VOTING_WINDOW)) > LOCAL_GAIN
        return cv2.copyTo(flow, believed.view(np.uint8), chosen)

    @cached_property
    def telling(self) -> tuple[Array, Array]:
        return telling_places(self.small)

    def _affine(self, flow: Array) -> Array:
        """(2, 3) the turn, zoom or shear that most of the telling places follow."""
        starts = np.stack(self.telling[::-1], axis=1).astype(np.float32)
        if len(starts) > 9:
            ends = starts + flow[self.telling] / 2
            fitted = cv2.estimateAffine2D(starts, ends, None, cv2.RANSAC, 0.5, 60)[0]
            if fitted is not None and np.abs(fitted[:, :2] - np.eye(2)).max() <= STRAIN:
                return 2 * (fitted - np.eye(2, 3))
        return np.zeros((2, 3))

    def _mismatch(self, other: "Guide", flow: Array) -> Array:
        return cv2.blur(_squared_differences(self.small, other.smooth, flow), (WINDOW, WINDOW))


def dense_flow(picture: Array, other: Array) -> Array:
    """(height, width, 2) how far right and down each pixel of `picture` lies in `other`."""
    height, width = picture.shape
    if min(height, width) < SMALLEST_SIDE:
        return np.zeros((height, width, 2), np.float32)
    step = max(3, math.isqrt(picture.size // 10**4))
    low, high = np.quantile(picture[::step, ::step], [0.002, 0.998])
    scale = 255 / max(high - low, 1e-6)
    pair = (((each - low) * scale).clip(0, 255).astype(np.uint8) for each in (picture, other))
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    search.setPatchStride(6)
    return search.calc(*pair, None)


def smooth_flow(picture: Array, other: Array) -> Array:
    """`dense_flow`, without its outliers and the edges of its patches."""
    return cv2.blur(cv2.medianBlur(dense_flow(picture, other), 5), (7, 7))


def telling_places(picture: Array) -> tuple[Array, Array]:
    """Rows and columns on a grid, where corners or texture show motion in both directions."""
    step = max(1, math.isqrt(picture.size // 1500))
    strength = cv2.cornerMinEigenVal(picture, 7)[::step, ::step]
    rows, columns = np.nonzero(~(strength < np.quantile(strength, 0.75)))
    return rows * step, columns * step


@kernel
def _affine_flow(move: Array, height: int, width: int) -> Array:
    flow = np.empty((height, width, 2), np.float32)
    for y in range(height):
        for x in range(width):
            for axis in range(2):
                flow[y, x, axis] = move[axis, 0] * x + move[axis, 1] * y + move[axis, 2]
    return flow


@kernel
def _limit_gains(gains: Array, flow: Array, mismatch: Array, matched: float) -> None:
    """No place counts for much, and none counts for a flow that strains it or fails to match it."""
    height, width = gains.shape
    for y in range(height):
        for x in range(width):
            most = 0
            if gains[y, x] > 0 and mismatch[y, x] < matched:
                left, right = max(x - 1, 0), min(x + 1, width - 1)
                above, below, strain = max(y - 1, 0), min(y + 1, height - 1), 0.0
                for axis in range(2):
                    strain += abs(flow[y, right, axis] - flow[y, left, axis])
                    strain += abs(flow[below, x, axis] - flow[above, x, axis])
                most = 2 * (strain < 8 * STRAIN)
            gains[y, x] = min(max(gains[y, x], -2), most)


@kernel
def _mirrored(place: int, offset: float, extent: int) -> int:
    moved = place + int(np.rint(offset))
    return max(0, min(abs(moved), 2 * extent - 1 - moved))


@kernel
def _squared_differences(small: Array, other: Array, flow: Array) -> Array:
    height, width = other.shape
    squares = np.empty_like(small)
    for y in range(len(small)):
        for x in range(small.shape[1]):
            row, column = (
                _mirrored(2 * y, flow[y, x, 1], height),
                _mirrored(2 * x, flow[y, x, 0], width),
            )
            squares[y, x] = (other[row, column] - small[y, x]) ** 2
    return squares


@kernel
def _origins(flow: Array) -> Array:
    height, width, _ = flow.shape
    found = np.empty((height, width), np.int32)
    for y in range(height):
        for x in range(width):
            right, down = flow[y, x, 0], flow[y, x, 1]
            index = _mirrored(y, down, height) * width + _mirrored(x, right, width)
            inside = -0.5 < y + down < height - 0.5 and -0.5 < x + right < width - 0.5
            found[y, x] = index if inside else ~index
    return found


@kernel
def gather(plane: Array, places: Array, corner: tuple[int, int], aligned: Array) -> None:
    """Fill `aligned` by the part of `places` that starts at `corner`."""
    values = plane.reshape(-1)
    for y in range(len(aligned)):
        row, targets = places[corner[0] + y, corner[1] :], aligned[y]
        for x in range(len(targets)):
            targets[x] = values[np.uint32(max(row[x], ~row[x]))]


@kernel
def scatter(aligned: Array, places: Array, weight: np.float32, total: Array) -> None:
    """Add to `total`, back where each pixel came from."""
    values, targets = aligned.reshape(-1), total.reshape(-1)
    for at, place in enumerate(places.reshape(-1)):
        if place >= 0:
            targets[np.uint32(place)] += weight * values[at]
