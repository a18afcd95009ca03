"""How samples are mixed into the planes that filters see: their mean, then their differences."""

import numpy as np

from potdenoise.arrays import Array

BAYER_SITES = 4  # red, green beside it, green beside blue, and blue
GROUP = 8  # neighbouring frames that are denoised together
_BAYER = np.array([[1, 1, 1, 1], [1, 0, 0, -1], [1, -1, -1, 1], [0, 1, -1, 0]])


def opponent_matrix(samples: int) -> Array:
    """(planes, samples). It is orthonormal, so white noise keeps its deviation.

    Of three colours it makes brightness, red against blue, and green against magenta.
    """
    if samples == BAYER_SITES:
        return _BAYER / np.linalg.norm(_BAYER, axis=1, keepdims=True)
    return cosine_transform(samples)


def frame_matrix(frames: int) -> Array:
    """(8, frames) cosines along them. Of fewer than eight, each takes its nearest frequency."""
    matrix = np.zeros((GROUP, frames))
    matrix[np.rint(np.arange(frames) * GROUP / frames).astype(int)] = cosine_transform(frames)
    return matrix


def frame_variances(frames: int, fixed: float) -> Array:
    """(8,) of unit noise in those planes, if a share `fixed` of its variance is in every frame."""
    matrix = frame_matrix(frames)
    return (1 - fixed) * np.square(matrix).sum(axis=1) + fixed * matrix.sum(axis=1) ** 2


def cosine_transform(length: int) -> Array:
    """(frequency, place) the orthonormal DCT."""
    index = np.arange(length)
    cosines = np.cos(np.pi * index[:, None] * (index + 0.5) / length).round(15)
    return cosines / np.linalg.norm(cosines, axis=1, keepdims=True)
