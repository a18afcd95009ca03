"""Denoising a Dask array lazily, with the result that the whole array would give."""

from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.constant import Constancy
from potdenoise.engine.loop import denoise_region
from potdenoise.engine.settings import Run
from potdenoise.engine.stripes import destriped
from potdenoise.engine.survey import Survey, survey
from potdenoise.engine.units import make_unit
from potdenoise.image.axes import Axes
from potdenoise.image.image import Page
from potdenoise.image.lazy import placed
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import sample_spans

# Smaller chunks are joined for the work, or it would be mostly margins.
SMALLEST_SIDE = 1024
LONGEST_PERIOD = 64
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
    joined = {axis: _joined(source.chunks[axis], margin) for axis in (rows, columns)}
    work = source.rechunk(layout | joined)
    depth = {axis: margin * (len(joined[axis]) > 1) for axis in joined}

    result = da.map_blocks(
        partial(_denoise_chunk, page, run, margin),
        da.overlap.overlap(work, depth, "none"),
        _surveys(source, layout | {rows: -1, columns: -1}, page, run),
        chunks=work.chunks,
        meta=np.empty((0,) * work.ndim, work.dtype),
    )
    result = result[..., 0] if axes.samples is None else result
    return result.transpose(np.argsort(axes.order).tolist()).rechunk(image.chunks)


def _margin(run: Run) -> int:
    """The furthest that a tile's source lies from it, wherever it falls on the filter's grid."""
    widest = {"constancy": Constancy(hide=True), "keep_flux": True}
    surveys = (
        Survey(slice(0, count), NoiseModel.white(1.0, count), mosaic=mosaic, **widest)  # type: ignore[arg-type]
        for count, mosaic in ((1, ""), (3, ""), (1, "RGGB"))
    )
    corner, endless = (slice(0, 0), slice(0, 0)), (2**62, 2**62)
    return LONGEST_PERIOD + max(
        make_unit(found, run).source_region(corner, endless)[0].stop for found in surveys
    )


def _joined(chunks: tuple[int, ...], margin: int) -> tuple[int, ...]:
    joined = [0]
    for size in chunks:
        if joined[-1] >= max(SMALLEST_SIDE, margin):
            joined.append(0)
        joined[-1] += size
    if len(joined) > 1 and joined[-1] < margin:
        joined[-2:] = [sum(joined[-2:])]
    return tuple(joined)


def _surveys(source: Any, layout: dict[int, int], page: Page, run: Run) -> Any:
    """A lazy array with the surveys of each page, from the patches that `read_sample` takes."""
    rows, columns = sample_spans(*page.shape[:2])
    strip = da.concatenate([source[..., span, :, :] for span in rows], ROWS)
    strip = da.concatenate([strip[..., span, :] for span in columns], COLUMNS).rechunk(layout)

    def surveyed(patches: Array) -> Array:
        sample = patches.reshape(-1, *patches.shape[ROWS:])
        found = np.empty((1,) * patches.ndim, object)
        found.flat[0] = survey(page, sample, run.settings)
        return found

    empty = np.empty((0,) * strip.ndim, object)
    return strip.map_blocks(surveyed, chunks=(1,) * strip.ndim, meta=empty)


def _destripe(page: Page, chunk: Array) -> Array:
    pixels = destriped(replace(page, open=lambda: chunk.reshape(page.shape))).load()
    return pixels.reshape(chunk.shape).astype(chunk.dtype, copy=False)


def _denoise_chunk(
    page: Page, run: Run, margin: int, chunk: Array, surveys: Array, block_info: Any = None
) -> Array:
    rows, columns = (slice(*ends) for ends in block_info[None]["array-location"][ROWS:-1])
    top, left = max(0, rows.start - margin), max(0, columns.start - margin)
    outer = slice(top, top + chunk.shape[ROWS]), slice(left, left + chunk.shape[COLUMNS])
    sources = {0: placed(chunk.reshape(chunk.shape[ROWS:]), outer, page.shape)}
    units = [make_unit(found, run) for found in surveys.item()]
    (result,) = denoise_region(page, sources, units, range(1), (rows, columns), run)
    return result.astype(chunk.dtype, copy=False).reshape(*chunk.shape[:ROWS], *result.shape)
