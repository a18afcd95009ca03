"""Denoising a Dask array lazily, with the result that the whole array would give."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.constant import LARGEST, Constancy
from potdenoise.engine.frames.groups import cell_edges, cells_over
from potdenoise.engine.loop import denoise_region
from potdenoise.engine.plan import frames_at_once, neighbour_axis
from potdenoise.engine.settings import Run
from potdenoise.engine.sparse import Sparse
from potdenoise.engine.stripes import destriped
from potdenoise.engine.survey import Survey, survey_sample
from potdenoise.engine.units import make_unit
from potdenoise.image.axes import Axes
from potdenoise.image.image import Page
from potdenoise.image.lazy import placed
from potdenoise.image.tiles import relative, sides
from potdenoise.noise.along import sampled_frames
from potdenoise.noise.colour import GROUP
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import sample_spans

# Smaller chunks are joined for the work, or it would be mostly margins.
SMALLEST_SIDE = 1024
LONGEST_PERIOD = 128
ROWS, COLUMNS = -3, -2


def denoise_chunks(image: Any, channel_axis: int | None, names: str | None, run: Run) -> Any:
    """A lazy array with the chunks of `image`. Dask runs chunks side by side, a thread each."""
    if np.isnan(image.shape).any():
        raise ValueError("The array's chunk sizes are unknown. Call compute_chunk_sizes() first.")
    axes = Axes.of_array(image, channel_axis, names)
    source, page = axes.arranged(image), axes.page(image.dtype, streamed=True)
    margin = _margin(run)
    # One page to a chunk, along every axis but the height and width.
    layout = dict.fromkeys(range(source.ndim), 1) | {source.ndim - 1: -1}
    rows, columns = source.ndim + ROWS, source.ndim + COLUMNS
    if run.settings.stripes:  # a line's offset is read from all of it
        pages = source.rechunk(layout | {rows: -1, columns: -1})
        source = pages.map_blocks(partial(_destripe, page), dtype=source.dtype)
    along = neighbour_axis(axes.stack, axes.stack_names, run)
    if along is None:
        joined = {
            axis: _joined(source.chunks[axis], margin, SMALLEST_SIDE) for axis in (rows, columns)
        }
        margins = dict.fromkeys(joined, margin)
    else:
        joined = {
            axis: _joined(np.diff(cell_edges(source.shape[axis])).tolist(), margin, margin)
            for axis in (rows, columns)
        }
        margins = dict.fromkeys(joined, margin) | {along: GROUP}
        steps = da.core.normalize_chunks(frames_at_once(page), source.shape[along : along + 1])
        joined[along] = _joined(steps[0], GROUP, GROUP)
    work = source.rechunk(layout | joined)
    depth = {axis: margins[axis] * (len(joined[axis]) > 1) for axis in joined}

    result = da.map_blocks(
        partial(_denoise_chunk, page, run, margin, along),
        da.overlap.overlap(work, depth, "none"),
        _surveys(source, layout | {rows: -1, columns: -1}, page, run, along),
        chunks=work.chunks,
        meta=np.empty((0,) * work.ndim, work.dtype),
    )
    result = result[..., 0] if axes.samples is None else result
    return result.transpose(np.argsort(axes.order).tolist()).rechunk(image.chunks)


def _margin(run: Run) -> int:
    """The furthest that a tile's source lies from it, wherever it falls on the filter's grid."""
    grey = Survey(slice(0, 1), NoiseModel.white(1.0), keep_flux=True, hot_pixels=True)
    grey = replace(grey, constancy=Constancy(hide=True))
    colour = replace(grey, noise=NoiseModel.white(1.0, 3))
    sparse = (
        replace(each, constancy=Constancy(LARGEST), sparse=Sparse(0, 1, 1))
        for each in (grey, colour)
    )
    surveys = replace(grey, mosaic="RGGB"), *sparse
    corner, endless = (slice(0, 0), slice(0, 0)), (2**62, 2**62)
    return LONGEST_PERIOD + max(
        make_unit(found, run).source_region(corner, endless)[0].stop for found in surveys
    )


def _joined(chunks: Sequence[int], margin: int, least: int) -> tuple[int, ...]:
    joined = [0]
    for size in chunks:
        if joined[-1] >= max(least, margin):
            joined.append(0)
        joined[-1] += size
    if len(joined) > 1 and joined[-1] < margin:
        joined[-2:] = [sum(joined[-2:])]
    return tuple(joined)


def _surveys(source: Any, layout: dict[int, int], page: Page, run: Run, along: int | None) -> Any:
    """A lazy array with the surveys of each page, from the patches that `read_sample` takes."""
    rows, columns = sample_spans(*page.shape[:2])
    frames = [0] if along is None else sampled_frames(source.shape[along])
    if along is not None:
        source, layout = da.take(source, frames, along), layout | {along: -1}
    strip = da.concatenate([source[..., span, :, :] for span in rows], ROWS)
    strip = da.concatenate([strip[..., span, :] for span in columns], COLUMNS).rechunk(layout)

    def surveyed(patches: Array) -> Array:
        sample = patches.reshape(-1, *patches.shape[ROWS:])
        found = np.empty((1,) * patches.ndim, object)
        found.flat[0] = survey_sample(page, sample, run.settings, frames)
        return found

    empty = np.empty((0,) * strip.ndim, object)
    return strip.map_blocks(surveyed, chunks=(1,) * strip.ndim, meta=empty)


def _destripe(page: Page, chunk: Array) -> Array:
    pixels = destriped(replace(page, open=lambda: chunk.reshape(page.shape))).load()
    return pixels.reshape(chunk.shape).astype(chunk.dtype, copy=False)


def _denoise_chunk(
    page: Page,
    run: Run,
    margin: int,
    along: int | None,
    chunk: Array,
    surveys: Array,
    block_info: Any = None,
) -> Array:
    place, frames, count = block_info[None]["array-location"], range(1), 1
    if along is not None:
        frames, count = range(*place[along]), block_info[None]["shape"][along]
    rows, columns = (slice(*ends) for ends in place[ROWS:-1])
    top, left = max(0, rows.start - margin), max(0, columns.start - margin)
    outer = slice(top, top + chunk.shape[ROWS]), slice(left, left + chunk.shape[COLUMNS])
    held = enumerate(chunk.reshape(-1, *chunk.shape[ROWS:]), max(0, frames.start - GROUP))
    sources = {frame: placed(pixels, outer, page.shape) for frame, pixels in held}
    units = [make_unit(found, run, count) for found in surveys.item()]
    region = rows, columns
    result = np.empty((len(frames), *sides(region), page.shape[2]), chunk.dtype)
    for part in [region] if along is None else cells_over(region, page.shape):
        result[:, *relative(part, region)] = denoise_region(page, sources, units, frames, part, run)
    return result.reshape(block_info[None]["chunk-shape"])
