"""Bayesian PCA by variational inference.

A row of data is x = zW + μ + ε. The latent z is standard normal. Row m of the mixing matrix W has
the precision α_m, which is learned and grows without bound if the component is not needed. μ is
the bias, and the noise ε has its own precision τ_d in each column.
"""

from potdenoise.bayesian.fit import Fit, bayesian_pca, fit_summary
from potdenoise.bayesian.priors import Priors
from potdenoise.bayesian.summary import Summary

__all__ = ["Fit", "Priors", "Summary", "bayesian_pca", "fit_summary"]
