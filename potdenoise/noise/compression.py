"""What JPEG leaves in an image's blocks. It hides noise, by rounding weak detail to nothing."""

from functools import cache

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.blocks import BLOCK_SIDE
from potdenoise.noise.colour import cosine_transform

JPEG_SIDE = 8
# In grey levels: what rounding the decoded pixels leaves of a coefficient that was nothing.
NOTHING = 0.7


def quantised_shares(plane: Array, step: float) -> Array:
    """(blocks, 3): the share of JPEG's low, middle and high frequencies that hold nothing."""
    cosines, groups = _tables()
    coefficients = cosines @ (plane.reshape(-1, BLOCK_SIDE) @ cosines.T).reshape(plane.shape)
    empty = np.abs(coefficients.reshape(len(plane), -1)) < NOTHING * step
    return np.asarray(2 * empty.astype(np.float32) @ groups)


@cache
def _tables() -> tuple[Array, Array]:
    """The DCT of each of JPEG's squares in a block, and means over groups of its coefficients."""
    cosines = np.kron(np.eye(BLOCK_SIDE // JPEG_SIDE), cosine_transform(JPEG_SIDE))
    order = (np.indices((BLOCK_SIDE, BLOCK_SIDE)) % JPEG_SIDE).sum(axis=0).reshape(-1, 1)
    members = np.digitize(order, (1, 3, 6)) == np.arange(1, 4)
    return cosines.astype(np.float32), (members / members.sum(axis=0)).astype(np.float32)


def blockiness(plane: Array, floor: np.float32) -> float:
    """How far one of every eight rows and columns stands out, wherever JPEG's grid starts."""
    excess = 0.0
    for oriented in (plane, plane.swapaxes(1, 2)):
        jumps = np.abs(oriented[:, 1:] - oriented[:, :-1]) @ np.ones(BLOCK_SIDE, np.float32)
        jumps += np.sqrt(floor)
        profile = (jumps / jumps.mean(axis=1, keepdims=True)).mean(axis=0)
        phase = np.arange(BLOCK_SIDE - 1) % 8
        excess += (np.bincount(phase, profile) / np.bincount(phase)).max() - 1
    return float(np.arcsinh(5 * excess))
