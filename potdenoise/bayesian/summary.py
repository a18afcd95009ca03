"""All that inference needs of the data, gathered in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array

BLOCK_VALUES = 2**17


@dataclass(frozen=True)
class Summary:
    count: int  # of rows
    mean: Array  # (columns,)
    scale: Array  # (columns,) standard deviations; exactly 0 for a constant column
    # (rank, columns that vary): rootᵀ root is their correlation matrix. Residuals are measured on
    # these stand-in rows, which keeps the digits that a difference of variances would cancel.
    root: Array

    @property
    def varies(self) -> Array:
        return self.scale > 0

    @classmethod
    def of_rows(cls, data: Array) -> "Summary":
        count, columns = data.shape
        if count >= columns:
            rows = max(BLOCK_VALUES // columns, columns)
            return cls.of_blocks(data[start : start + rows] for start in range(0, count, rows))
        # The rows themselves are smaller than their covariance.
        mean, centred = _centred(data)
        scale = _checked(np.sqrt(np.mean(centred**2, axis=0)))
        return cls(count, mean, scale, centred[:, scale > 0] / (scale[scale > 0] * np.sqrt(count)))

    @classmethod
    def of_blocks(cls, blocks: Iterable[Array]) -> "Summary":
        """From (rows, columns) blocks, merged by Chan's rule, with two rows or more in all."""
        count, mean, scatter = 0, np.zeros(()), np.zeros(())
        for block in filter(len, blocks):
            block_mean, centred = _centred(block)
            share, shift = len(block) / (count + len(block)), block_mean - mean
            scatter = scatter + centred.T @ centred + np.outer(count * share * shift, shift)
            count, mean = count + len(block), mean + share * shift
        scale = _checked(np.sqrt(np.diag(scatter) / count))
        kept = scale[scale > 0]
        correlation = scatter[np.ix_(scale > 0, scale > 0)] / kept / kept[:, None] / count
        variances, axes = np.linalg.eigh(correlation)
        return cls(count, mean, scale, (axes * np.sqrt(variances.clip(0))).T)

    def covariance(self) -> Array:
        root = np.zeros((len(self.root), len(self.scale)))
        root[:, self.varies] = self.root * self.scale[self.varies]
        return root.T @ root


def _centred(block: Array) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore"):
        # Taking off a row first leaves exact zeros in a constant column.
        centred = np.subtract(block, block[0], dtype=np.float64)
        offset = _checked(centred.mean(axis=0))
    centred -= offset
    return block[0] + offset, centred


def _checked(statistics: Array) -> Array:
    if not np.isfinite(statistics).all():
        raise ValueError(
            f"Column {np.isfinite(statistics).argmin()} has NaN, infinite or overflowing values. "
            "Drop or fill those rows."
        )
    return statistics
