"""Denoising a Dask array lazily, with the result that the whole array would give."""

from typing import Any

import dask.array as da
import numpy as np

from potdenoise.arrays import Array
from potdenoise.filtering import Model
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import sample_regions
from potdenoise.pipeline.job import Job
from potdenoise.pipeline.picture import Picture, channels_last, pictures
from potdenoise.pipeline.survey import Survey, survey
from potdenoise.pipeline.windows import Window, placed
from potdenoise.tiles import corners, relative

# Smaller chunks are joined for the work, or it would be mostly margins.
SMALLEST_SIDE = 1024
ROWS, COLUMNS = -3, -2


def denoise_chunks(
    image: Any,
    sigma: float | None,
    model: Model,
    strength: float,
    threads: int | None,
    channel_axis: int | None,
) -> Any:
    """A lazy array with the chunks of `image`. Dask runs chunks side by side, a thread each."""
    if np.isnan(image.shape).any():
        raise ValueError("The array's chunk sizes are unknown. Call compute_chunk_sizes() first.")
    source = channels_last(image, channel_axis)
    colour = source.shape[-1] in (3, 4)
    margin = _margin(model, colour)
    # One picture to a chunk, along every axis but the height and width.
    layout = dict.fromkeys(range(source.ndim), 1) | {source.ndim - 1: -1 if colour else 1}
    rows, columns = source.ndim + ROWS, source.ndim + COLUMNS
    joined = {axis: _joined(source.chunks[axis], margin) for axis in (rows, columns)}
    work = source.rechunk(layout | joined)
    depth = {axis: margin * (len(joined[axis]) > 1) for axis in joined}

    result = da.map_blocks(
        _denoise_chunk,
        da.overlap.overlap(work, depth, "none"),
        _surveys(source, layout | {rows: -1, columns: -1}, sigma),
        model=model,
        strength=strength,
        threads=threads or 1,
        margin=margin,
        chunks=work.chunks,
        meta=np.empty((0,) * work.ndim, work.dtype),
    )
    if channel_axis is not None:
        result = da.moveaxis(result, -1, channel_axis)
    return (result if result.ndim == image.ndim else result[..., 0]).rechunk(image.chunks)


def _margin(model: Model, colour: bool) -> int:
    """The furthest that a tile's source lies from it, wherever it falls on the filter's grid."""
    jobs = [
        Job(model, Survey(NoiseModel.white(1.0, channels), 0.0, 1.0, sky=channels == 1))
        for channels in ((1, 3) if colour else (1,))
    ]
    corner, endless = (slice(0, 0), slice(0, 0)), (2**62, 2**62)
    return max(job.source_region(corner, endless)[0].stop + job.filter.period for job in jobs)


def _joined(chunks: tuple[int, ...], margin: int) -> tuple[int, ...]:
    joined = [0]
    for size in chunks:
        if joined[-1] >= max(SMALLEST_SIDE, margin):
            joined.append(0)
        joined[-1] += size
    if len(joined) > 1 and joined[-1] < margin:
        joined[-2:] = [sum(joined[-2:])]
    return tuple(joined)


def _surveys(source: Any, layout: dict[int, int], sigma: float | None) -> Any:
    """A lazy array with one `Survey` for each picture, from the patches that `survey` reads."""
    regions = sample_regions(source.shape[ROWS], source.shape[COLUMNS])
    patches = [source[(..., *region, slice(None))] for region in regions]
    strip = da.concatenate(patches, ROWS).rechunk(layout)
    return strip.map_blocks(
        _survey_strip,
        shape=source.shape[ROWS:-1],
        sigma=sigma,
        chunks=(1,) * strip.ndim,
        meta=np.empty((0,) * strip.ndim, object),
    )


def _survey_strip(strip: Array, shape: tuple[int, int], sigma: float | None) -> Array:
    regions = sample_regions(*shape)

    def spread(pixels: Any) -> Window:
        patches = dict(zip(map(corners, regions), np.split(pixels, len(regions)), strict=True))
        return Window((*shape, *pixels.shape[2:]), pixels.dtype, lambda at: patches[corners(at)])

    ((_, picture),) = pictures(strip)
    return np.full((1,) * strip.ndim, survey(_each_part(picture, spread), sigma), object)


def _denoise_chunk(
    chunk: Array,
    surveys: Array,
    model: Model,
    strength: float,
    threads: int,
    margin: int,
    block_info: Any = None,
) -> Array:
    shape = block_info[None]["shape"][ROWS:-1]
    rows, columns = (slice(*ends) for ends in block_info[None]["array-location"][ROWS:-1])
    top, left = max(0, rows.start - margin), max(0, columns.start - margin)
    outer = slice(top, top + chunk.shape[ROWS]), slice(left, left + chunk.shape[COLUMNS])
    result = chunk[(..., *relative((rows, columns), outer), slice(None))].copy()
    ((index, picture),) = pictures(chunk)
    picture = _each_part(picture, lambda pixels: placed(pixels, outer, shape))
    job = Job(model, surveys.item(), strength)
    for _ in job.run(picture, result[index], threads, (rows, columns)):
        pass
    return result


def _each_part(picture: Picture, change: Any) -> Picture:
    return Picture(change(picture.pixels), None if picture.alpha is None else change(picture.alpha))
