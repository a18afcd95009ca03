"""Where each filter lies and what it is tuned to, and how alike pooled filters are."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.filters.pot.model import PotModel

STRONGEST = 10
# Medians need no more filters than this, however many a model has.
MOST_MEASURED = 4096
TINY = 1e-300


@dataclass(frozen=True)
class Shapes:
    """All (filters,), but for `position`."""

    orientation: Array  # of its stripes, in degrees anticlockwise from the horizontal: 0 to 180
    coherence: Array  # 1 if all its gradients are parallel, 0 if they favour no direction
    frequency: Array  # the mean of its power spectrum, in cycles a pixel
    position: Array  # (filters, 2) the row and column at the centre of its gradients' energy
    area: Array  # the share of the window that holds 90% of that energy

    def differences(self, first: Array, second: Array) -> dict[str, float]:
        """The mean difference between the filters of each pair."""
        turn = np.abs(self.orientation[first] - self.orientation[second])
        return {
            "orientation_degrees": float(np.minimum(turn, 180 - turn).mean()),
            "frequency_octaves": float(
                np.abs(np.log2(self.frequency[first] / self.frequency[second])).mean()
            ),
            "position_pixels": float(
                np.linalg.norm(self.position[first] - self.position[second], axis=1).mean()
            ),
        }


def measure_shapes(filters: Array) -> Shapes:
    """The shapes of `filters` (count, side, side)."""
    side = filters.shape[1]
    # Differences within 2 x 2 cells: unlike a Fourier transform, they do not see the window's rim.
    rightward = np.diff(filters[:, 1:] + filters[:, :-1], axis=2)
    upward = -np.diff(filters[:, :, 1:] + filters[:, :, :-1], axis=1)
    doubled = (upward - 1j * rightward) ** 2
    mean_direction = doubled.sum(axis=(1, 2)) / np.abs(doubled).sum(axis=(1, 2)).clip(TINY)
    power = _shares(np.abs(np.fft.fft2(filters)) ** 2)
    frequencies = np.fft.fftfreq(side)
    energy = _shares(np.abs(doubled))
    covered = np.sort(energy, axis=1)[:, ::-1].cumsum(axis=1)
    return Shapes(
        orientation=np.degrees(np.angle(mean_direction)) / 2 % 180,
        coherence=np.abs(mean_direction),
        frequency=power @ np.hypot(frequencies[:, None], frequencies).ravel(),
        position=energy @ np.indices(doubled.shape[1:]).reshape(2, -1).T + 0.5,
        area=((covered < 0.9).sum(axis=1) + 1) / energy.shape[1],
    )


def strongest_filters(pooling: Array) -> Array:
    """(cells, 10) the filters that each complex cell weighs most, strongest first."""
    return np.argsort(-pooling, axis=1, kind="stable")[:, :STRONGEST]


def shape_report(model: PotModel) -> dict[str, Any]:
    """The inverse filters' shapes, each figure beside what chance would give."""
    filters = model.inverse_filters()[:MOST_MEASURED]
    shapes = measure_shapes(filters)
    # Random mixtures of the filters have their spectrum, but none of their structure.
    mixing = np.random.default_rng(0).standard_normal((256, len(filters)))
    report: dict[str, Any] = {
        name: {"area": float(np.median(of.area)), "coherence": float(np.median(of.coherence))}
        for name, of in (
            ("median_filter", shapes),
            ("median_random_mixture", measure_shapes(np.tensordot(mixing, filters, 1))),
        )
    }
    pooling = model.experts.pooling
    if pooling is None or not 1 < len(pooling) <= MOST_MEASURED:
        return report
    if model.is_topographic:
        report["between_neighbours"] = shapes.differences(*np.nonzero(np.triu(pooling, 1)))
    else:
        pairs = np.array(list(combinations(strongest_filters(pooling).T, 2)))
        report["within_a_cell"] = shapes.differences(pairs[:, 0].ravel(), pairs[:, 1].ravel())
    report["between_any_two"] = shapes.differences(*np.triu_indices(len(filters), 1))
    return report


def _shares(values: Array) -> Array:
    values = values.reshape(len(values), -1)
    return values / values.sum(axis=1, keepdims=True).clip(TINY)
