"""Opponent channels: brightness and two colour differences."""

import numpy as np

from potdenoise.arrays import Array

_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


def opponent_matrix(channels: int) -> Array:
    """(opponent, stored) channels. It is orthonormal, so white noise keeps its deviation."""
    return _OPPONENT if channels == 3 else np.eye(1)
