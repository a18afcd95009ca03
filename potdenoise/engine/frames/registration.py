"""Where each part of one shot of a burst lies in another, to a fraction of a pixel."""

import math

import cv2
import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.frames.motion import SMALLEST_SIDE, dense_flow, smooth_flow, telling_places

FIRST_PIXELS, MOST_PIXELS = 2**17, 2**20  # in the copies in which motion is sought
# A part follows its own motion where that leaves this share of the mismatch, or less.
LOCAL_SHARE, WINDOW = 0.5, 15


class Registration:
    """Shots are given as their brightness at half the size. Motion counts whole-size pixels."""

    def __init__(self, brightness: Array, shape: tuple[int, ...]) -> None:
        self.shape, self.scales = shape, []
        for pixels in FIRST_PIXELS, MOST_PIXELS:
            scale = max(1.0, math.sqrt(brightness.size / pixels))
            self.scales += [scale] * (min(brightness.shape) >= scale * SMALLEST_SIDE)
        self.copies = self._reduced(brightness)
        self.telling = [telling_places(copy) for copy in self.copies]

    def shifts(self, brightness: Array) -> Array:
        """A small (height, width, 2): how far right and down each part lies in another shot."""
        camera = np.eye(3)
        if not self.scales:
            return np.zeros((1, 1, 2), np.float32)
        steps = list(zip(self.copies, self._reduced(brightness), self.telling, strict=True))
        for own, other, (rows, columns) in [*steps, steps[-1]]:
            flow = dense_flow(own, self._turned(other, camera))[rows, columns]
            enlarging = self._enlarging(own)
            zoom, corner = enlarging.diagonal()[:2], enlarging[:2, 2]
            starts = np.c_[columns, rows] * zoom + corner
            camera = camera @ _camera_motion(starts, starts + flow * zoom, zoom[0] / 2)
        grid = np.empty((*own.shape, 2), np.float32)
        grid[..., 1], grid[..., 0] = np.indices(own.shape, np.float32, sparse=True)
        ends = grid + _own_motion(own, self._turned(other, camera))
        ends = cv2.perspectiveTransform(ends, camera @ enlarging)
        return ends - cv2.transform(grid, enlarging[:2])

    def _reduced(self, brightness: Array) -> list[Array]:
        copies, shape = [], brightness.shape
        for scale in reversed(self.scales):
            size = [round(side / scale) for side in shape[::-1]]
            brightness = cv2.resize(brightness, size, interpolation=cv2.INTER_AREA)
            copies.append(cv2.GaussianBlur(brightness, (0, 0), 0.7))
        return copies[::-1]

    def _enlarging(self, copy: Array) -> Array:
        """From a copy's coordinates to the shot's."""
        down, across = np.divide(self.shape, copy.shape)
        return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])

    def _turned(self, copy: Array, camera: Array) -> Array:
        # OpenCV's cubic moves a slope by the wrong amount, which the next flow would inherit.
        enlarging, flags = self._enlarging(copy), cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
        own = np.linalg.solve(enlarging, camera @ enlarging)
        return cv2.warpPerspective(copy, own, copy.shape[::-1], None, flags, cv2.BORDER_REFLECT)


def _camera_motion(starts: Array, ends: Array, tolerance: float) -> Array:
    """A homography, as a turned camera gives, if enough of the places agree on one."""
    if len(starts) >= 16:
        fitted, agreeing = cv2.findHomography(starts, ends, cv2.RANSAC, tolerance)
        if fitted is not None and agreeing.mean() > 0.2:
            return fitted
    return np.eye(3)


def _own_motion(own: Array, other: Array) -> Array:
    """Of what is near the camera, or moves by itself."""
    flow = smooth_flow(own, other)
    method = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    moved = cv2.remap(other, flow, None, method, None, cv2.BORDER_REFLECT)
    before, after = (cv2.blur(np.square(each - own), (WINDOW, WINDOW)) for each in (other, moved))
    believed = after + 0.5 * np.median(after[::4, ::4]) < LOCAL_SHARE * before
    return flow * cv2.blur(believed.astype(np.float32), (5, 5))[..., None]
