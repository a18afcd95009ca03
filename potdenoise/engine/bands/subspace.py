"""Each band's noise, and the few spectra that the whitened bands share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array
from potdenoise.bayesian import Fit, Priors, Summary, fit_summary
from potdenoise.engine.bands.band_set import BandSet

FIRST_OFFER = 32  # components
# Fewer bands cannot tell noise from a signal that only one of them has.
FEWEST_TO_FIT_NOISE = 8
# Nor can any number, for a band that has more than this share of a component to itself.
LARGEST_LEVERAGE = 0.5
# Differences of neighbours hold all the variance of white noise, and less of a picture's.
WHITE_SHARE = 0.8
CHANCE_CORRELATION = 0.1
SMALLEST_NOISE = 1e-4  # of a band's deviation, so that a clean band can still be whitened


@dataclass(frozen=True)
class Subspace:
    noise: Array  # (bands,) standard deviations; 0 for a clean band
    mean: Array  # (bands,)
    unit: Array  # (bands,) what whitening divides by
    basis: Array  # (bands, components), orthonormal
    covariance: Array  # (bands, bands) of the whitened bands
    # The components' noise: 1, or None where it may be coloured and is better read from each.
    sigma: float | None


def find_subspace(
    band_set: BandSet, sigma: float | None, own_sigmas: Callable[[list[int]], list[float]]
) -> Subspace:
    """Where the fit cannot vouch for the noise, `own_sigmas` reads it from those bands' images."""
    summary = Summary.of_blocks(band_set.spectra())
    covariance, detail = summary.covariance(), Summary.of_blocks(band_set.details()).covariance()
    count = len(band_set.bands)
    fit, noise, doubted = None, np.full(count, sigma or np.inf), np.full(count, sigma is None)
    if sigma is None and count >= FEWEST_TO_FIT_NOISE:
        fit = _fit(summary, Priors(), most=count // 2)
        noise = fit.noise_precision**-0.5
        basis = _basis(fit, noise)
        leftover = (np.eye(count) - basis @ basis.T) / noise
        fine, whole = (np.sum(leftover @ each * leftover, axis=1) for each in (detail, covariance))
        noise[np.sum(basis**2, axis=1) > LARGEST_LEVERAGE] = np.inf
        doubted = np.isinf(noise) | (fine < WHITE_SHARE * whole)
    numbers = [band_set.numbers[at] for at in np.flatnonzero(doubted)]
    noise[doubted] = np.minimum(noise[doubted], own_sigmas(numbers))
    unit = np.maximum(noise, SMALLEST_NOISE * summary.scale)
    if fit is None or doubted.any():
        # With the noise held, what one band alone shows becomes a component too.
        weight = 1000 * summary.count
        fit = _fit(summary, Priors(noise_shape=weight, noise_rate=weight * unit**2), most=count)
    scales = np.outer(unit, unit)
    basis = _turned(_basis(fit, unit), detail / scales, summary.count)
    known = 1.0 if doubted.mean() < 0.5 else None
    return Subspace(noise, summary.mean, unit, basis, covariance / scales, known)


def _fit(summary: Summary, priors: Priors, most: int) -> Fit:
    offer = min(FIRST_OFFER, most)
    while (fit := fit_summary(summary, offer, priors)).n_components == offer < most:
        offer = min(2 * offer, most)
    return fit


def _basis(fit: Fit, unit: Array) -> Array:
    return np.linalg.qr((fit.mixing[: fit.n_components] / unit).T).Q


def _turned(basis: Array, detail: Array, pixels: int) -> Array:
    """The same subspace, on the principal axes of the detail.

    A mixture of unrelated images denoises worse than they do apart. They correlate by chance in
    their broad shapes, but hardly in their detail.
    """
    if basis.shape[1] == len(basis):
        signal = np.sqrt(np.maximum(np.diag(detail) - 1, 0))
        chance = CHANCE_CORRELATION * np.outer(signal, signal) + 4 / np.sqrt(pixels)
        detail = np.where(np.abs(detail) < chance, 0, detail)
    return basis @ np.linalg.eigh(basis.T @ detail @ basis).eigenvectors[:, ::-1]
