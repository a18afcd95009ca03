"""The Python API for denoising a cube."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.arrays import denoise_array, estimate_noise
from potdenoise.engine.bands.band_set import BandSet, usable_bands, varies
from potdenoise.engine.bands.components import project
from potdenoise.engine.bands.rebuilding import rebuild
from potdenoise.engine.bands.sharing import shares_detail
from potdenoise.engine.bands.shot_noise import shot_noise, stabilised
from potdenoise.engine.bands.subspace import Subspace, find_subspace
from potdenoise.engine.settings import Findings, Run, Settings
from potdenoise.filters.registry import DEFAULT_MODEL, ModelChoice
from potdenoise.image.axes import Axes
from potdenoise.image.pixels import masked_like, unmasked
from potdenoise.noise.stabilising import Stabiliser
from potdenoise.threads import for_each, one_blas_thread, side_by_side, threaded_map

BANDS_TO_A_COMPONENT = 6  # with so many, the bands plainly have much in common


@dataclass(frozen=True)
class DenoisedCube:
    cube: Array
    n_components: int  # 0 if the bands share nothing
    noise: Array  # (bands,) standard deviations in the cube's units; 0 for a constant or dead band


def denoise_bands(cube: Any, band_axis: int = 0, **options: Any) -> Array:
    """A denoised copy of `cube`, with its shape, dtype and units. See `denoise_cube`."""
    return denoise_cube(cube, band_axis, **options).cube


def denoise_cube(
    cube: Any,
    band_axis: int = 0,
    *,
    sigma: float | None = None,
    model: ModelChoice = DEFAULT_MODEL,
    strength: float = 1.0,
    threads: int | None = None,
    device: str = "cpu",
    progress: Callable[[float], object] = lambda share: None,
) -> DenoisedCube:
    """Denoise aligned bands together, and report the components kept and each band's noise.

    Args:
        cube: Bands of (height, width), or frames of (height, width, 3), each of which is three
            bands. Constant bands, and values that are NaN or infinite, come back as they are.
        band_axis: The axis that counts the bands or frames.
        sigma: White noise's standard deviation in every band. Without it, each band's is fitted.
        model, strength, threads, device: As for `denoise`.
        progress: Called with the share of the work that is done, from 0 to 1.
    """
    run = Run.begin(Settings(model, device, sigma, strength=strength, bands=False), threads)
    plain = unmasked(cube)
    sources = _bands(plain, band_axis)
    result = plain.copy("K")
    targets, noise, count = _bands(result, band_axis), np.zeros(len(sources)), 0
    alone = set(range(len(sources)))
    if sigma != 0 and (band_set := usable_bands(sources)):
        with one_blas_thread():
            shot = shot_noise(band_set) if sigma is None else None
            stabiliser = Stabiliser(shot, shot.darkest) if shot else None
            band_set = stabilised(band_set, stabiliser) if stabiliser else band_set
            band_set, subspace = _related(band_set, sigma, run.threads)
            if band_set and strength:
                related = [targets[number] for number in band_set.numbers]
                rebuild(project(band_set, subspace), related, stabiliser, run, progress)
        if band_set:
            noise[band_set.numbers] = subspace.noise * (shot.sigma if shot else 1)
            count, alone = subspace.basis.shape[1], alone - set(band_set.numbers)
    workers, share = side_by_side(sources[0].size, max(1, len(alone)), run.threads)

    def denoise_alone(band: int) -> None:
        own = replace(run, threads=share, findings=Findings())
        targets[band][:] = denoise_array(sources[band], None, None, own)
        noise[band] = own.findings.noise[0]

    for_each(denoise_alone, [band for band in alone if varies(sources[band])], workers)
    progress(1.0)
    return DenoisedCube(masked_like(cube, result), count, noise)


def _related(
    band_set: BandSet, sigma: float | None, threads: int
) -> tuple[BandSet | None, Subspace]:
    """The bands that gain from each other, if any do, and their fit."""
    images = dict(zip(band_set.numbers, band_set.bands, strict=True))
    own_sigma = cache(lambda number: estimate_noise(images[number]).sigma)

    def fitted(members: BandSet) -> Subspace:
        return find_subspace(members, sigma, lambda some: [*threaded_map(own_sigma, some, threads)])

    subspace = fitted(band_set)
    bands, count = subspace.basis.shape
    if count * BANDS_TO_A_COMPONENT <= bands:
        return band_set, subspace
    kept = np.flatnonzero(shares_detail(band_set, subspace.unit))
    if len(kept) == bands:
        return band_set, subspace
    if len(kept) < 2:
        return None, subspace
    numbers = [band_set.numbers[at] for at in kept]
    band_set = replace(band_set, numbers=numbers, bands=[images[number] for number in numbers])
    return band_set, fitted(band_set)


def _bands(cube: Array, band_axis: int) -> list[Array]:
    if cube.ndim in (3, 4) and -cube.ndim <= band_axis < cube.ndim:
        Axes.of_array(cube, band_axis)
        frames = np.moveaxis(cube, band_axis, 0)
        if cube.ndim == 3:
            return list(frames)
        if frames.shape[-1] == 3:
            return [frame[..., channel] for frame in frames for channel in range(3)]
    raise ValueError(
        f"Shape {cube.shape} with band_axis {band_axis} is not a cube. "
        "The other axes must be (height, width), or (height, width, 3) for colour frames."
    )
