"""The Python API for denoising a cube."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.cores import available_cores
from potdenoise.engine.arrays import denoise, estimate_noise
from potdenoise.engine.bands.components import Components, project
from potdenoise.engine.bands.detection import prominence, with_spots
from potdenoise.engine.bands.sharing import shares_detail
from potdenoise.engine.bands.shot_noise import shot_noise, stabilised, true_change
from potdenoise.engine.bands.stack import Stack, stack_of, varies
from potdenoise.engine.bands.subspace import Subspace, find_subspace
from potdenoise.engine.settings import check_settings
from potdenoise.filters.model import Model
from potdenoise.filters.registry import DEFAULT_MODEL, ModelChoice, load_model
from potdenoise.filters.wiener import wiener2
from potdenoise.image.axes import Axes
from potdenoise.image.pixels import as_stored, masked_like, unmasked
from potdenoise.noise.stabilising import Stabiliser
from potdenoise.threads import one_blas_thread, side_by_side, threaded_map

STORED_ROWS = 128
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
    check_settings(sigma, strength, threads)
    work = _Work(load_model(model, device), strength, threads or available_cores(), progress)
    plain = unmasked(cube)
    sources = _bands(plain, band_axis)
    result = plain.copy("K")
    targets, noise, count = _bands(result, band_axis), np.zeros(len(sources)), 0
    alone = set(range(len(sources)))
    if sigma != 0 and (stack := stack_of(sources)):
        with one_blas_thread():
            shot = shot_noise(stack) if sigma is None else None
            if shot:
                work = replace(work, stabiliser=Stabiliser(shot, shot.darkest))
            stack, subspace = _related(work.evened(stack), sigma)
            if stack and strength:
                work.together(project(stack, subspace), [targets[each] for each in stack.numbers])
        if stack:
            noise[stack.numbers] = subspace.noise * (shot.sigma if shot else 1)
            count, alone = subspace.basis.shape[1], alone - set(stack.numbers)
    for band in alone:
        if varies(source := sources[band]):
            noise[band] = estimate_noise(source).sigma if sigma is None else sigma
            targets[band][:] = denoise(source, sigma, work.model, strength, threads)
    progress(1.0)
    return DenoisedCube(masked_like(cube, result), count, noise)


def _related(stack: Stack, sigma: float | None) -> tuple[Stack | None, Subspace]:
    """The bands that gain from each other, if any do, and their fit."""
    subspace = find_subspace(stack, sigma)
    bands, count = subspace.basis.shape
    if (
        count * BANDS_TO_A_COMPONENT <= bands
        or (shared := shares_detail(stack, subspace.unit)).all()
    ):
        return stack, subspace
    if len(kept := np.flatnonzero(shared)) < 2:
        return None, subspace
    stack = replace(
        stack, numbers=[stack.numbers[at] for at in kept], bands=[stack.bands[at] for at in kept]
    )
    return stack, find_subspace(stack, sigma)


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


@dataclass(frozen=True)
class _Work:
    model: Model
    strength: float
    threads: int
    progress: Callable[[float], object]
    stabiliser: Stabiliser | None = None

    def evened(self, stack: Stack) -> Stack:
        return stabilised(stack, self.stabiliser) if self.stabiliser else stack

    def together(self, parts: Components, targets: list[Array]) -> None:
        subspace, size = parts.subspace, parts.spread.size
        bands, count = subspace.basis.shape
        workers, share = side_by_side(size, bands, self.threads)

        def denoised(plane: Array) -> Array:
            return denoise(
                plane, subspace.sigma, self.model, max(self.strength, 1.0), share, keep_flux=False
            )

        def denoise_component(component: int) -> None:
            parts.planes[component] = denoised(parts.planes[component])

        def rebuild(band: int) -> None:
            estimate = parts.explained(band)
            leftover = parts.leftover(band, estimate)
            if prominence(leftover) > 1:
                # With as many components as bands, the model has already seen all of it.
                kept = denoised(leftover) if count < bands else np.zeros_like(leftover)
                estimate += with_spots(leftover, kept) * parts.spread
            self._store(estimate, ~np.isnan(leftover), band, parts, targets[band])

        def share_out(step: Callable[[int], None], items: Sequence[int], start: float) -> None:
            for done, _ in enumerate(threaded_map(step, items, workers), 1):
                self.progress(start + 0.4 * done / len(items))

        if count < bands:
            _keep_out_lone_objects(parts, workers)
        share_out(denoise_component, range(count), start=0.2)
        share_out(rebuild, np.flatnonzero(subspace.noise).tolist(), start=0.6)

    def _store(
        self, estimate: Array, known: Array, band: int, parts: Components, target: Array
    ) -> None:
        """Undo the whitening, a few rows at a time since it needs float64."""
        unit, mean = parts.subspace.unit[band], parts.subspace.mean[band]
        if self.stabiliser:
            stable, change = parts.stack.bands[band][known], np.zeros_like(estimate)
            change[known] = true_change(self.stabiliser, stable, estimate[known] * unit + mean)
        for top in range(0, len(target), STORED_ROWS):
            rows = slice(top, top + STORED_ROWS)
            before = target[rows][known[rows]]
            if self.stabiliser:
                values = before + change[rows][known[rows]].astype(np.float64)
            else:
                values = estimate[rows][known[rows]].astype(np.float64) * unit + mean
            if self.strength < 1:
                values = before + self.strength * (values - before)
            target[rows][known[rows]] = as_stored(values, target.dtype)


def _keep_out_lone_objects(parts: Components, threads: int) -> None:
    """Take from the planes what single bands put in, or all bands would get a ghost of it."""

    def leftover(band: int) -> Array:
        return parts.leftover(band, parts.explained(band))

    basis = parts.subspace.basis
    found = np.array(
        list(threaded_map(lambda b: prominence(leftover(b)), range(len(basis)), threads))
    )
    # The strongest first, since its ghost may be all that the others saw.
    for band in np.argsort(-found)[: np.count_nonzero(found > 1)]:
        seen = wiener2(np.nan_to_num(leftover(band)), noise=1)
        where = np.abs(seen) > 1
        # The planes had absorbed the leverage's share of the object.
        whole = (seen * parts.spread)[where] / max(1 - basis[band] @ basis[band], 0.5)
        parts.planes[:, where] -= np.outer(basis[band], whole)
