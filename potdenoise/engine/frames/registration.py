"""Laying one shot of a burst on another, to a fraction of a pixel."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.frames.motion import SMALLEST_SIDE, dense_flow, smooth_flow, telling_places

FIRST_PIXELS, MOST_PIXELS = 2**17, 2**20  # in the copies in which motion is sought
# A part follows its own motion where that leaves this share of the mismatch, or less.
LOCAL_SHARE, WINDOW = 0.5, 15
SITE_BLUR = 0.8


class Registration:
    def __init__(self, brightness: Array) -> None:
        self.shape = brightness.shape
        coarse = max(2.0, math.sqrt(brightness.size / FIRST_PIXELS))
        fine = max(2.0, math.sqrt(brightness.size / MOST_PIXELS))
        self.scales = [s for s in (coarse, fine, fine) if min(self.shape) >= s * SMALLEST_SIDE]
        self.copies = {scale: _reduced(brightness, scale) for scale in self.scales}
        self.telling = {scale: telling_places(copy) for scale, copy in self.copies.items()}

    def places(self, brightness: Array) -> Array:
        """(height, width, 2) the column and row in another shot of each pixel of this one."""
        (height, width), camera = self.shape, np.eye(3)
        local: Array = np.zeros((1, 1, 2), np.float32)
        for scale in self.scales:
            own, other = self.copies[scale], _reduced(_turned(brightness, camera), scale)
            flow, (rows, columns) = dense_flow(own, other), self.telling[scale]
            zoom = np.divide(self.shape[::-1], own.shape[::-1])
            starts = (np.c_[columns, rows] + 0.5) * zoom - 0.5
            step = _camera_motion(starts, starts + flow[rows, columns] * zoom, scale / 2)
            camera = camera @ step
        if self.scales:
            local = _own_motion(own, _reduced(_turned(brightness, camera), scale)) * scale
        places = cv2.resize(local, (width, height))
        places[..., 0] += np.arange(width, dtype=np.float32)
        places[..., 1] += np.arange(height, dtype=np.float32)[:, None]
        return cv2.perspectiveTransform(places, camera)


def resampled(plane: Array, places: Array) -> Array:
    """Lanczos's kernel leaves noise nearly white. NaN where a place is outside."""
    moved = cv2.remap(plane, places, None, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT)
    height, width = plane.shape
    moved[cv2.inRange(places, (-0.5, -0.5), (width - 0.5, height - 0.5)) == 0] = np.nan
    return moved


def resampled_sites(planes: Array, places: Array) -> Iterator[Array]:
    """A mosaic's four planes. Each is aliased, so its detail comes from all the sites."""
    smooth = [cv2.GaussianBlur(plane, (0, 0), SITE_BLUR) for plane in planes]
    gains = [np.nanstd(each[::8, ::8]) + np.float32(1e-20) for each in smooth]
    detail = np.empty([2 * side for side in planes.shape[1:]], np.float32)
    for (y, x), plane, base, gain in zip(np.ndindex(2, 2), planes, smooth, gains, strict=True):
        detail[y::2, x::2] = (plane - base) / gain
    for (y, x), base, gain in zip(np.ndindex(2, 2), smooth, gains, strict=True):
        yield resampled(base, places) + gain * resampled(
            detail, 2 * places + np.array([x, y], np.float32)
        )


def _reduced(plane: Array, scale: float) -> Array:
    size = [round(side / scale) for side in plane.shape[::-1]]
    return cv2.GaussianBlur(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), (0, 0), 0.7)


def _turned(plane: Array, camera: Array) -> Array:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(plane, camera, plane.shape[::-1], None, flags, cv2.BORDER_REFLECT)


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
