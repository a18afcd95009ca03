"""A model's filters: a mosaic, a topographic map, complex cells, or a cascade's stages."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from potdenoise.arrays import Array
from potdenoise.filters.pot.model import PotModel
from potdenoise.filters.pot.shapes import measure_shapes, strongest_filters
from potdenoise.noise.colour import opponent_matrix

MOST_IN_A_MOSAIC = 400
# Mosaics are enlarged by a whole factor, to about this many pixels a side.
SIDE = 1000
STAGES_ACROSS = 4


def filter_picture(model: Any) -> Array | Figure:
    """The picture that suits the kind of model."""
    if not isinstance(model, PotModel):
        return stages_figure(model.filter_pictures())
    filters = model.inverse_filters()
    if model.is_topographic:
        return topographic_figure(filters)
    if model.experts.pooling is not None:
        return _zoomed(cells_mosaic(filters, model.experts.pooling))
    return _zoomed(mosaic(filters[:MOST_IN_A_MOSAIC]))


def mosaic(filters: Array, across: int | None = None) -> Array:
    """Filters (count, side, side[, 3]) in rows, as uint8: each at full contrast, 0 mid-grey."""
    peaks = np.abs(filters).max(axis=tuple(range(1, filters.ndim)), keepdims=True)
    tiles = np.rint(127.5 + 127.5 * filters / np.where(peaks > 0, peaks, 1)).astype(np.uint8)
    return _tiled(tiles, across or math.ceil(math.sqrt(len(tiles))), 1)


def cells_mosaic(filters: Array, pooling: Array) -> Array:
    """A strip for each complex cell: its ten strongest filters, from the left."""
    strips = np.array([mosaic(filters[cell], len(cell)) for cell in strongest_filters(pooling)])
    count, height, width = strips.shape
    return _tiled(strips, round(math.sqrt(count * height / width)) or 1, (0, 4))


def topographic_figure(filters: Array) -> Figure:
    """The filters in their grid, beside maps of what each is tuned to."""
    grid, shapes = math.isqrt(len(filters)), measure_shapes(filters)
    maps: dict[str, tuple[Array, dict[str, Any]]] = {
        "Orientation, degrees": (shapes.orientation, {"cmap": "hsv", "vmin": 0, "vmax": 180}),
        "Frequency, cycles a pixel": (shapes.frequency, {}),
        "Position, pixels across": (shapes.position[:, 1], {"cmap": "cividis"}),
        "Position, pixels down": (shapes.position[:, 0], {"cmap": "cividis"}),
    }
    figure = Figure(figsize=(14, 7.2), dpi=100, layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    _show(left.subplots(), "Inverse filters", mosaic(filters), cmap="gray", vmin=0, vmax=255)
    for axes, (title, (values, style)) in zip(right.subplots(2, 2).flat, maps.items(), strict=True):
        right.colorbar(_show(axes, title, values.reshape(grid, grid), **style), shrink=0.8)
    return figure


def stages_figure(stages: list[tuple[str, Array]]) -> Figure:
    """A mosaic for each title and its filters (count, side, side, opponent channels)."""
    across = min(len(stages), STAGES_ACROSS)
    down = math.ceil(len(stages) / across)
    figure = Figure(figsize=(3.2 * across, 3.4 * down), dpi=100, layout="constrained")
    for number, (title, filters) in enumerate(stages, 1):
        colours = filters @ opponent_matrix(filters.shape[-1])
        picture = mosaic(np.broadcast_to(colours, (*filters.shape[:3], 3)))
        _show(figure.add_subplot(down, across, number), title, picture)
    return figure


def _tiled(tiles: Array, across: int, gap: int | tuple[int, int]) -> Array:
    """`tiles` in rows on white, with a `gap` (down, across) before each and after the last."""
    below, beside = np.broadcast_to(gap, 2)
    channels = [(0, 0)] * (tiles.ndim - 3)
    padding = [(0, -len(tiles) % across), (below, 0), (beside, 0), *channels]
    tiles = np.pad(tiles, padding, constant_values=255)
    rows = [np.hstack(row) for row in tiles.reshape(-1, across, *tiles.shape[1:])]
    return np.pad(np.vstack(rows), [(0, below), (0, beside), *channels], constant_values=255)


def _zoomed(picture: Array) -> Array:
    zoom = max(1, round(SIDE / max(picture.shape)))
    return picture.repeat(zoom, axis=0).repeat(zoom, axis=1)


def _show(axes: Any, title: str, picture: Array, **style: Any) -> Any:
    axes.set_title(title)
    axes.set_axis_off()
    return axes.imshow(picture, interpolation="nearest", **style)
