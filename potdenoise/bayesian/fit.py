"""Sweeping to convergence, and the result in the data's own units."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from potdenoise.arrays import Array
from potdenoise.bayesian.posterior import Posterior, start, sweep
from potdenoise.bayesian.priors import Priors, StandardPriors
from potdenoise.bayesian.summary import Summary

TOLERANCE = 1e-7
MAX_SWEEPS = 2000
SWEEPS_BETWEEN_TRIALS = 50
TRIAL_SWEEPS = 10


@dataclass(frozen=True)
class Fit:
    """Posterior means and variances. Components come in order of relevance.

    Those after the first `n_components` are switched off: their rows of `mixing` are zero. A
    constant column has no mixing weights and an infinite noise precision.
    """

    n_components: int
    mixing: Array  # (components, columns) W
    mixing_variance: Array
    bias: Array  # (columns,) μ
    bias_variance: Array
    noise_precision: Array  # (columns,) τ
    noise_precision_variance: Array
    relevance: Array  # (components,) α, for weights divided by their column's deviation
    relevance_variance: Array
    projection: Array  # (columns, n_components) from x - μ to E[z]
    latent_covariance: Array  # (n_components, n_components) of any row's z
    lower_bound: Array  # (sweeps,) on the log evidence of the standardised data
    converged: bool

    def project(self, data: ArrayLike) -> Array:
        """The posterior mean of z, (..., n_components), for rows (..., columns)."""
        return (_with_width(data, len(self.bias)) - self.bias) @ self.projection

    def reconstruct(self, latents: ArrayLike) -> Array:
        """The noise-free rows zW + μ, for latents (..., n_components)."""
        return (
            _with_width(latents, self.n_components) @ self.mixing[: self.n_components] + self.bias
        )


def bayesian_pca(
    data: ArrayLike,
    max_components: int = 6,
    priors: Priors | Mapping[str, Any] | None = None,
    seed: int = 0,
    *,
    tolerance: float = TOLERANCE,
    max_sweeps: int = MAX_SWEEPS,
) -> Fit:
    """Fit x = zW + μ + ε to the rows of `data`, and find how many components they need.

    Args:
        data: (rows, columns).
        max_components: How many to offer. No more are offered than there are rows or columns.
        priors: `Priors`, or a mapping of its fields. The defaults are broad.
        seed: Of the random start.
        tolerance: Converged once a sweep gains less than this many nats for each value in `data`.
        max_sweeps: Where to give up, with a warning and `converged` false.
    """
    data = np.asarray(data)
    if data.dtype.kind not in "buif" or data.ndim != 2 or len(data) < 2 or data.size == 0:
        raise ValueError(
            "Bayesian PCA needs real numbers as (rows, columns), with two rows or more, "
            f"not {data.dtype} of shape {data.shape}."
        )
    for name, value, least in (
        ("max_components", max_components, 0),
        ("max_sweeps", max_sweeps, 1),
    ):
        if not isinstance(value, Integral) or value < least:
            raise ValueError(f"{name} must be a whole number, {least} or more, not {value}.")
    if not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more, not {tolerance}.")
    priors = priors if isinstance(priors, Priors) else Priors(**(priors or {}))
    fit = fit_summary(Summary.of_rows(data), max_components, priors, seed, tolerance, max_sweeps)
    if not fit.converged:
        logging.getLogger("potdenoise").warning(
            "Bayesian PCA had not converged after %d sweeps.", max_sweeps
        )
    return fit


def fit_summary(
    summary: Summary,
    max_components: int,
    priors: Priors,
    seed: int = 0,
    tolerance: float = TOLERANCE,
    max_sweeps: int = MAX_SWEEPS,
) -> Fit:
    """`bayesian_pca` for data that has been summarised already."""
    standard, columns = priors.standardised(summary), summary.root.shape[1]
    offered = min(max_components, columns, summary.count - 1)
    step = partial(sweep, summary=summary, priors=standard)
    posterior = start(summary, standard, offered, np.random.default_rng(seed))
    bounds: list[float] = []
    converged = False
    while not converged and len(bounds) < max_sweeps:
        previous, posterior = posterior.lower_bound, step(posterior)
        converged = posterior.lower_bound - previous <= tolerance * summary.count * columns
        bounds.append(posterior.lower_bound)
        if converged or len(bounds) % SWEEPS_BETWEEN_TRIALS == 0:
            while smaller := _with_fewer_components(posterior, step):
                posterior, converged, bounds[-1] = smaller, False, smaller.lower_bound
    rows = min(max_components, len(summary.mean), summary.count)
    return _in_data_units(posterior, summary, standard, rows, np.array(bounds), converged)


def _with_fewer_components(
    posterior: Posterior, step: Callable[[Posterior], Posterior]
) -> Posterior | None:
    """The posterior with its least relevant components off, if that raises the bound.

    Sweeps alone take α to infinity only slowly, and leave a component that fits a chance
    correlation in a local optimum.
    """
    if len(posterior.mixing) == 0:
        return None
    lost_in_doubt = (posterior.mixing**2).sum(axis=1) < posterior.mixing_variance.sum(axis=1)
    trial = posterior.first(len(lost_in_doubt) - max(1, lost_in_doubt[::-1].cumprod().sum()))
    for _ in range(TRIAL_SWEEPS):
        trial = step(trial)
        if trial.lower_bound > posterior.lower_bound:
            return trial
    return None


def _in_data_units(
    posterior: Posterior,
    summary: Summary,
    priors: StandardPriors,
    rows: int,
    bounds: Array,
    converged: bool,
) -> Fit:
    kept, columns = posterior.mixing.shape
    scale = summary.scale[summary.varies]

    def widened(values: Array, constant: float = 0.0) -> Array:
        full = np.full((*values.shape[:-1], len(summary.mean)), constant)
        full[..., summary.varies] = values
        return full

    def all_rows(values: Array) -> Array:
        return np.pad(widened(values), [(0, rows - kept), (0, 0)])

    # The model cannot tell a component from its negative; its largest weight is made positive.
    signs = np.array([np.sign(max(row, key=abs)) for row in posterior.mixing]).reshape(kept, 1)
    mixing, covariance = signs * posterior.mixing, signs * posterior.latent_covariance() * signs.T
    precision = posterior.noise_precision / scale**2
    relevance_shape = priors.relevance_shape + columns / 2
    relevance_of_zeros = np.full(rows - kept, relevance_shape / priors.relevance_rate)
    relevance = np.concatenate([posterior.relevance, relevance_of_zeros])
    return Fit(
        n_components=kept,
        mixing=all_rows(mixing * scale),
        mixing_variance=all_rows(posterior.mixing_variance * scale**2),
        bias=summary.mean + widened(posterior.bias * scale),
        bias_variance=widened(posterior.bias_variance * scale**2),
        noise_precision=widened(precision, np.inf),
        noise_precision_variance=widened(precision**2 / (priors.noise_shape + summary.count / 2)),
        relevance=relevance,
        relevance_variance=relevance**2 / relevance_shape,
        projection=widened(covariance @ mixing * precision * scale).T,
        latent_covariance=covariance,
        lower_bound=bounds,
        converged=bool(converged),
    )


def _with_width(values: ArrayLike, width: int) -> Array:
    values = np.asarray(values)
    if values.shape[-1:] != (width,):
        raise ValueError(
            f"The last axis must have {width} values, but the shape is {values.shape}."
        )
    return values
