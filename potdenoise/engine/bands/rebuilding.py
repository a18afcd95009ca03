"""Denoising the component images, and building each band from them again."""

from collections.abc import Callable, Sequence

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.arrays import denoise
from potdenoise.engine.bands.components import Components
from potdenoise.engine.bands.detection import prominence, with_spots
from potdenoise.engine.bands.shot_noise import true_change
from potdenoise.engine.settings import Run
from potdenoise.filters.wiener import wiener2
from potdenoise.image.pixels import as_stored
from potdenoise.noise.stabilising import Stabiliser
from potdenoise.threads import side_by_side, threaded_map

STORED_ROWS = 128


def rebuild(
    parts: Components,
    targets: Sequence[Array],
    stabiliser: Stabiliser | None,
    run: Run,
    progress: Callable[[float], object],
) -> None:
    """Denoise `targets` in place: the bands behind `parts`, before any `stabiliser`."""
    subspace, strength = parts.subspace, run.settings.strength
    bands, count = subspace.basis.shape
    workers, share = side_by_side(parts.spread.size, bands, run.threads)

    def denoised(plane: Array) -> Array:
        return denoise(plane, subspace.sigma, run.model, max(strength, 1), share, keep_flux=False)

    def denoise_component(component: int) -> None:
        parts.planes[component] = denoised(parts.planes[component])

    def rebuild_band(band: int) -> None:
        estimate = parts.explained(band)
        leftover = parts.leftover(band, estimate)
        if prominence(leftover) > 1:
            # With as many components as bands, the model has already seen all of it.
            kept = denoised(leftover) if count < bands else np.zeros_like(leftover)
            estimate += with_spots(leftover, kept) * parts.spread
        known, target = ~np.isnan(leftover), targets[band]
        unit, mean = subspace.unit[band], subspace.mean[band]
        if stabiliser:
            stable = parts.band_set.bands[band][known]
            estimate[known] = true_change(stabiliser, stable, estimate[known] * unit + mean)
        for top in range(0, len(target), STORED_ROWS):  # a few at a time, since they are float64
            rows = slice(top, top + STORED_ROWS)
            before, values = target[rows][known[rows]], estimate[rows][known[rows]].astype(float)
            values = values + before if stabiliser else values * unit + mean
            if strength < 1:
                values = before + strength * (values - before)
            target[rows][known[rows]] = as_stored(values, target.dtype)

    def share_out(step: Callable[[int], None], items: Sequence[int], start: float) -> None:
        for done, _ in enumerate(threaded_map(step, items, workers), 1):
            progress(start + 0.4 * done / len(items))

    if count < bands:
        _keep_out_lone_objects(parts, workers)
    share_out(denoise_component, range(count), start=0.2)
    share_out(rebuild_band, np.flatnonzero(subspace.noise).tolist(), start=0.6)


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
