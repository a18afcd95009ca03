import numpy as np
import pytest
from scipy import stats

from potdenoise.bayesian import Priors, Summary
from potdenoise.bayesian.posterior import start, sweep


def test_the_lower_bound_is_the_mean_of_log_p_over_q_under_samples_of_q():
    rng, (rows, columns, draws) = np.random.default_rng(0), (12, 4, 20000)
    data = stats.zscore(rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns)))
    data = stats.zscore(data + rng.normal(0, 0.3, data.shape))
    summary = Summary.of_rows(data)
    priors = Priors(2, 1, 3, 0.5, bias_mean=0.4, bias_precision=5).standardised(summary)
    q = start(summary, priors, 2, rng)
    for _ in range(300):
        q = sweep(q, summary, priors)

    log_ratio = np.zeros(draws)

    def sample(factor, shape):
        values = factor.rvs((draws, *shape), random_state=rng)
        log_ratio[:] -= factor.logpdf(values).reshape(draws, -1).sum(axis=1)
        return values

    covariance = q.latent_covariance()
    latents = (data - q.bias) * q.noise_precision @ q.mixing.T @ covariance
    latents = latents + sample(stats.multivariate_normal(cov=covariance), (rows,))
    mixing = np.dstack(
        [
            sample(stats.multivariate_normal(mean, q.axes * spreads @ q.axes.T), ())
            for mean, spreads in zip(q.mixing.T, q.spreads.T, strict=True)
        ]
    )
    bias = sample(stats.norm(q.bias, q.bias_variance**0.5), (1, columns))
    relevance = sample(stats.gamma(4, scale=q.relevance[:, None] / 4), (2, 1))
    precision = sample(stats.gamma(9, scale=q.noise_precision / 9), (1, columns))
    for log_density in (
        stats.norm.logpdf(data, latents @ mixing + bias, precision**-0.5),
        stats.norm.logpdf(latents),
        stats.norm.logpdf(mixing, 0, relevance**-0.5),
        stats.norm.logpdf(bias, 0.4, 5**-0.5),
        stats.gamma.logpdf(relevance, 2),
        stats.gamma.logpdf(precision, 3, scale=2),
    ):
        log_ratio += log_density.sum(axis=(1, 2))
    assert q.lower_bound == pytest.approx(log_ratio.mean(), abs=4 * stats.sem(log_ratio))
