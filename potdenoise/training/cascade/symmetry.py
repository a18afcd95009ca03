"""Stages that treat a window alike in all eight of its turns and mirror images.

Such a stage follows from an eighth of its filters and experts. So each crop teaches it as much as
the crop's eight orientations would, at the cost of one.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.cascade.stage import WEIGHTS, Stage

_QUARTER_TURN, _MIRROR = np.array([[0, -1], [1, 0]]), np.array([[0, 1], [1, 0]])
# (orientations, 2, 2), acting on the row and column from a window's centre
ORIENTATIONS = np.array(
    [
        np.linalg.matrix_power(_QUARTER_TURN, turns) @ np.linalg.matrix_power(_MIRROR, mirrored)
        for mirrored in range(2)
        for turns in range(4)
    ]
)
COPIES = len(ORIENTATIONS)


def first_eighth(stage: Stage) -> Stage:
    """The weights of the filters and experts in the first orientation."""
    experts, filters = (count // COPIES for count in stage.pooling.shape)
    return replace(
        stage,
        analysis=stage.analysis[:filters],
        synthesis=stage.synthesis[:filters],
        pooling=stage.pooling[:experts],
        spread=stage.spread[:filters],
        bias=stage.bias[:filters],
        log_gain=stage.log_gain[:, :experts],
        floor=stage.floor[:, :filters],
    )


def completed(eighth: Stage) -> Stage:
    """The whole stage. It only copies weights, so it can complete their indices too."""
    return replace(
        eighth,
        analysis=in_each_orientation(eighth.analysis),
        synthesis=in_each_orientation(eighth.synthesis),
        pooling=_between_orientations(eighth.pooling),
        spread=_between_orientations(eighth.spread),
        bias=np.tile(eighth.bias, COPIES),
        log_gain=np.tile(eighth.log_gain, COPIES),
        floor=np.tile(eighth.floor, COPIES),
    )


def is_symmetric(stage: Stage) -> bool:
    if any(count % COPIES for count in stage.pooling.shape):
        return False
    whole = completed(first_eighth(stage))
    return all(np.array_equal(getattr(stage, name), getattr(whole, name)) for name in WEIGHTS)


def in_each_orientation(filters: Array) -> Array:
    """(filters, planes, window²) to eight times as many."""
    window = round(filters.shape[2] ** 0.5)
    places = np.indices((window, window)).reshape(2, -1) * 2 - (window - 1)
    rows, columns = ((ORIENTATIONS.mT @ places + window - 1) // 2).swapaxes(0, 1)
    return np.concatenate([filters[..., order] for order in rows * window + columns])


def _between_orientations(weights: Array) -> Array:
    """A weight between two orientations depends only on the turn from one to the other."""
    blocks = weights.reshape(len(weights), COPIES, -1)
    return np.concatenate([blocks[:, order].reshape(weights.shape) for order in _differences()])


@cache
def _differences() -> Array:
    """(from, to): the orientation that leads from one to the other."""
    between = ORIENTATIONS.mT[:, None] @ ORIENTATIONS
    return np.asarray((between[:, :, None] == ORIENTATIONS).all(axis=(3, 4)).argmax(axis=2))
