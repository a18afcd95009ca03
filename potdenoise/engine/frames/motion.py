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

    def flow(self, other: "Guide") -> Array:
        """(height, width, 2) of `small`: how far right and down each lies in the `other` frame."""
        still = np.zeros((*self.small.shape, 2), np.float32)
        flow = 2 * smooth_flow(self.small, other.small)
        flowed, chosen, least = self._mismatch(other, flow), still, self._mismatch(other, still)
        floor = np.quantile(np.minimum(least, flowed)[::4, ::4], 0.3) + np.float32(1e-12)
        # Drift, shake and turning move the flat parts too, where nothing shows it.
        shift = still + np.rint(np.median(flow[self.telling], axis=0))
        for whole, needed in (shift, SHIFT_GAIN), (self._affine(flow), TURN_GAIN):
            mismatch = self._mismatch(other, whole) if whole.any() else least
            if np.log((least[::2, ::2] + floor) / (mismatch[::2, ::2] + floor)).mean() > needed:
                chosen, least = whole, mismatch
        gains = np.log((least + floor) / (flowed + floor))
        strain = np.abs(cv2.Sobel(flow, -1, 1, 0, None, 1)) + np.abs(
            cv2.Sobel(flow, -1, 0, 1, None, 1)
        )
        sound = (flowed < MATCHED * floor) & (strain[..., 0] + strain[..., 1] < 8 * STRAIN)
        gains = gains.clip(-2, np.where(sound, np.float32(2), np.float32(0)))
        believed = cv2.blur(gains, (VOTING_WINDOW, VOTING_WINDOW)) > LOCAL_GAIN
        return cv2.copyTo(flow, believed.view(np.uint8), chosen)

    @cached_property
    def telling(self) -> tuple[Array, Array]:
        return telling_places(self.small)

    def _affine(self, flow: Array) -> Array:
        """The turn, zoom or shear that most of the telling places follow."""
        starts = np.stack(self.telling[::-1], axis=1).astype(np.float32)
        ends = starts + flow[self.telling] / 2
        fitted = (
            cv2.estimateAffine2D(starts, ends, None, cv2.RANSAC, 0.5, 60)[0]
            if len(ends) > 9
            else None
        )
        if fitted is None or np.abs(fitted[:, :2] - np.eye(2)).max() > STRAIN:
            return np.zeros_like(flow)
        across, down, offset = (2 * (fitted - np.eye(2, 3))).astype(np.float32).T
        rows, columns = (np.arange(side, dtype=np.float32)[:, None] for side in self.small.shape)
        return (rows * down + offset)[:, None] + columns * across

    def _mismatch(self, other: "Guide", flow: Array) -> Array:
        return cv2.blur(_squared_differences(self.small, other.smooth, flow), (WINDOW, WINDOW))


def dense_flow(picture: Array, other: Array) -> Array:
    """(height, width, 2) how far right and down each pixel of `picture` lies in `other`."""
    height, width = picture.shape
    if min(height, width) < SMALLEST_SIDE:
        return np.zeros((height, width, 2), np.float32)
    low, high = np.quantile(picture[::3, ::3], [0.002, 0.998])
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


def origins(flow: Array, shape: tuple[int, ...]) -> Array:
    """For a frame of `shape`, the flat index of the pixel at the end of `flow`.

    Where that is outside the frame, it is the index of its mirror image, with its bits inverted.
    """
    return _origins(cv2.resize(flow, shape[::-1]))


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
def gather(plane: Array, places: Array, aligned: Array) -> None:
    values, targets = plane.reshape(-1), aligned.reshape(-1)
    for at, place in enumerate(places.reshape(-1)):
        targets[at] = values[np.uint32(max(place, ~place))]


@kernel
def scatter(aligned: Array, places: Array, weight: np.float32, total: Array) -> None:
    """Add to `total`, back where each pixel came from."""
    values, targets = aligned.reshape(-1), total.reshape(-1)
    for at, place in enumerate(places.reshape(-1)):
        if place >= 0:
            targets[np.uint32(place)] += weight * values[at]
