"""The factorised posterior q(Z) q(W) q(μ) q(α) q(τ) of standardised data, and one sweep over it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from potdenoise.arrays import Array
from potdenoise.bayesian.priors import StandardPriors
from potdenoise.bayesian.summary import Summary

POWER_ITERATIONS = 6


@dataclass(frozen=True)
class Posterior:
    mixing: Array  # (components, columns) E[W], the most relevant component first
    # Column d of W has the covariance axes diag(spreads[:, d]) axesᵀ.
    axes: Array  # (components, rank)
    spreads: Array  # (rank, columns)
    relevance: Array  # (components,) E[α]
    noise_precision: Array  # (columns,) E[τ]
    bias: Array  # (columns,) E[μ]
    bias_variance: Array  # (columns,)
    lower_bound: float = -math.inf

    @property
    def mixing_variance(self) -> Array:
        return self.axes**2 @ self.spreads

    def first(self, count: int) -> "Posterior":
        """With the other components switched off. A sweep gives it a bound again."""
        return replace(
            self,
            mixing=self.mixing[:count],
            axes=self.axes[:count],
            relevance=self.relevance[:count],
            lower_bound=-math.inf,
        )

    def latent_covariance(self, precision: Array | None = None) -> Array:
        """(I + E[W diag(τ) Wᵀ])⁻¹, with `precision` for the τ that weights W's mean."""
        precision = self.noise_precision if precision is None else precision
        doubt = (self.axes * (self.spreads @ self.noise_precision)) @ self.axes.T
        return np.linalg.inv(np.eye(len(doubt)) + doubt + (self.mixing * precision) @ self.mixing.T)


def start(
    summary: Summary, priors: StandardPriors, components: int, rng: np.random.Generator
) -> Posterior:
    """Random directions, turned towards the principal axes of the data over a guess at its noise.

    Components that began on the noisiest columns would take thousands of sweeps to leave them.
    """
    count, root = summary.count, summary.root
    columns = root.shape[1]
    unexplained = np.full(columns, 0.5)
    if count > 2 * columns:  # enough rows to regress each column on the others
        unexplained = 1 / np.diag(np.linalg.inv(root.T @ root + 1e-10 * np.eye(columns)))
    precision = (priors.noise_shape + count / 2) / (priors.noise_rate + count * unexplained / 2)
    whitened = root * np.sqrt(precision)
    directions = rng.standard_normal((columns, components))
    for _ in range(POWER_ITERATIONS):
        directions = np.linalg.qr(whitened.T @ (whitened @ directions)).Q
    strengths = np.sqrt(np.maximum(np.sum((whitened @ directions) ** 2, axis=0) - 1, 0.01))
    mixing = (directions * strengths).T / np.sqrt(precision)
    certain, zeros = np.zeros((components, columns)), np.zeros(columns)
    relevance = columns / np.sum(mixing**2, axis=1)
    return Posterior(mixing, np.eye(components), certain, relevance, precision, zeros, zeros)


def sweep(old: Posterior, summary: Summary, priors: StandardPriors) -> Posterior:
    """Maximise the lower bound over each factor in turn. No step visits the data's rows."""
    count, root, precision = summary.count, summary.root, old.noise_precision
    components, columns = old.mixing.shape

    # q(Z) and q(μ). Their means are solved together, since each can stand in for the other.
    bias_variance = 1 / (priors.bias_precision + count * precision)
    pull = priors.bias_precision * bias_variance
    latent_mean = old.latent_covariance(precision * pull) @ (
        old.mixing @ (precision * pull * -priors.bias_mean)
    )
    bias = pull * priors.bias_mean - (1 - pull) * (latent_mean @ old.mixing)
    latent_covariance = old.latent_covariance()
    latents = root @ (latent_covariance @ old.mixing * precision).T
    moment = latents.T @ latents + np.outer(latent_mean, latent_mean) + latent_covariance

    # q(W). One basis diagonalises every column's precision, diag(α) + τ_d Σ E[z zᵀ].
    widths = 1 / np.sqrt(old.relevance)
    evidence, turn = np.linalg.eigh(count * moment * np.outer(widths, widths))
    axes, spreads = widths[:, None] * turn, 1 / (1 + np.outer(evidence, precision))
    cross = count * (latents.T @ root - np.outer(latent_mean, bias))
    mixing = axes @ (spreads * (axes.T @ cross) * precision)

    # q(τ), from each column's expected squared error.
    error = evidence @ spreads + count * (
        np.sum((root - latents @ mixing) ** 2, axis=0)
        + (bias + latent_mean @ mixing) ** 2
        + np.sum(mixing * (latent_covariance @ mixing), axis=0)
        + bias_variance
    )
    precision, noise_bound = _precisions(priors.noise_shape, priors.noise_rate, count, error)

    # The latent basis, and q(α).
    energy = mixing @ mixing.T + (axes * spreads.sum(axis=1)) @ axes.T
    basis, stretch, energies = _best_basis(moment, energy, count, columns, priors)
    relevance, relevance_bound = _precisions(
        np.full(components, priors.relevance_shape), priors.relevance_rate, columns, energies
    )

    volume = np.linalg.slogdet(basis).logabsdet
    latent_volume = np.linalg.slogdet(latent_covariance).logabsdet - 2 * volume
    mixing_volume = np.log(spreads).sum() + 2 * columns * (np.log(widths).sum() + volume)
    bias_error = priors.bias_precision * (bias_variance + (bias - priors.bias_mean) ** 2)
    bound = (
        noise_bound
        - count * columns * math.log(2 * math.pi) / 2
        + relevance_bound
        + (mixing_volume + components * columns) / 2
        + count * (latent_volume + components - np.sum(1 / stretch)) / 2
        + np.sum(np.log(pull) + 1 - bias_error) / 2
    )
    mixing, axes = basis.T @ mixing, basis.T @ axes
    return Posterior(mixing, axes, spreads, relevance, precision, bias, bias_variance, float(bound))


def _precisions(
    prior_shape: Array, prior_rate: Array | float, count: int, squares: Array
) -> tuple[Array, float]:
    """Gamma posteriors' means, given `count` squares each, and all their terms of the bound."""
    shape, rate = prior_shape + count / 2, prior_rate + squares / 2
    # prior_shape log(prior_rate) - shape log(rate), in a form that a sharp prior does not swamp.
    rates = -prior_shape * np.log1p(squares / 2 / prior_rate) - count / 2 * np.log(rate)
    shapes = math.fsum(map(math.lgamma, shape)) - math.fsum(map(math.lgamma, prior_shape))
    return shape / rate, rates.sum() + shapes


def _best_basis(
    moment: Array, energy: Array, count: int, columns: int, priors: StandardPriors
) -> tuple[Array, Array, Array]:
    """The R for which z R⁻ᵀ and Rᵀ W give the highest bound, once q(α) has followed.

    The likelihood cannot see R, so the other updates only creep along it. The best R makes both
    `moment`, the mean of E[z zᵀ], and `energy`, E[W Wᵀ], diagonal; each component's stretch s is
    then the positive root of a quadratic. Returns R, s and the diagonal of the new energy.
    """
    whitening = np.linalg.cholesky(moment)
    energies, turn = np.linalg.eigh(whitening.T @ energy @ whitening)
    energies, turn = energies[::-1], turn[:, ::-1]
    square = energies * (count / 2 + priors.relevance_shape)
    linear = energies * count / 2 + (columns - count) * priors.relevance_rate
    constant = count * priors.relevance_rate
    larger = np.abs(linear) + np.sqrt(linear**2 + 4 * square * constant)
    stretch = np.where(linear > 0, larger / (2 * square), 2 * constant / larger)
    return whitening @ turn * np.sqrt(stretch), stretch, energies * stretch
