import numpy as np
import pytest
from scipy import stats

from potdenoise.filters.pot.experts import Experts
from potdenoise.training.pot.sampling import (
    draw_precisions,
    draw_responses,
    exact_sampler,
    pseudo_inverse_sampler,
)


def float32(values):
    return np.array(values, np.float32)


def repeated(row, count):
    return np.tile(float32(row), (count, 1))


def test_precisions_have_the_moments_of_equation_7():
    alpha, rates = float32([0.6, 1, 3]), float32([1, 4, 0.5])
    draws = draw_precisions(alpha, repeated(rates, 100_000), np.random.default_rng(0))
    np.testing.assert_allclose(draws.mean(axis=0, dtype=float), alpha / rates, rtol=0.02)
    np.testing.assert_allclose(draws.var(axis=0, dtype=float), alpha / rates**2, rtol=0.04)


def test_no_precision_rounds_to_zero():
    assert draw_precisions(float32([0.01]), repeated([1], 1000), np.random.default_rng(0)).min() > 0


@pytest.mark.parametrize("beta", [0.6, 1.0, 1.5, 2.0, 4.0])
def test_responses_follow_scipys_generalised_laplace(beta):
    draws = draw_responses(repeated([3], 20_000), beta, np.random.default_rng(0))
    assert (
        stats.kstest(draws[:, 0], stats.gennorm(beta, scale=1.5 ** (-1 / beta)).cdf).pvalue > 0.01
    )


def test_the_exact_sampler_has_the_covariance_of_equation_8():
    rng = np.random.default_rng(0)
    filters, precisions = float32(rng.normal(size=(2, 5))), float32([0.1, 1, 5, 0.5, 2])
    points = exact_sampler(Experts(filters, np.ones(5)))(repeated(precisions, 6000), rng)
    whitened = points @ np.linalg.cholesky(filters * precisions @ filters.T)
    np.testing.assert_allclose(whitened.mean(axis=0), 0, atol=0.05)
    np.testing.assert_allclose(np.cov(whitened.T), np.eye(2), atol=0.06)


def test_the_pseudo_inverse_sampler_is_the_exact_one_for_a_complete_model():
    rng = np.random.default_rng(0)
    experts = Experts(float32(rng.normal(size=(4, 4))), np.ones(4), float32(rng.random((4, 4))))
    precisions = float32(rng.gamma(1, size=(50, 4)))
    exact, quick = (
        sampler(experts)(precisions, np.random.default_rng(1))
        for sampler in (exact_sampler, pseudo_inverse_sampler)
    )
    np.testing.assert_allclose(quick, exact, rtol=1e-3, atol=1e-4)


def test_an_overcomplete_model_takes_the_pseudo_inverse_of_its_filters():
    filters = float32(np.random.default_rng(0).normal(size=(3, 7)))
    precisions = repeated(np.arange(1, 8), 5)
    points = pseudo_inverse_sampler(Experts(filters, np.ones(7)))(
        precisions, np.random.default_rng(1)
    )
    responses = draw_responses(precisions, 2.0, np.random.default_rng(1))
    np.testing.assert_allclose(points, responses @ np.linalg.pinv(filters), atol=1e-5)


def test_gibbs_sampling_settles_on_the_student_t():
    rng = np.random.default_rng(0)
    experts = Experts(float32([[2, 1], [0, 1]]), float32([2, 2]))
    points, sample = np.zeros((5000, 2), np.float32), pseudo_inverse_sampler(experts)
    for _ in range(20):
        rates = experts.rates(points @ experts.filters)
        points = sample(draw_precisions(experts.alpha, rates, rng), rng)
    student = stats.t(3, scale=np.sqrt(2 / 3))  # 2α - 1 degrees of freedom
    assert stats.kstest((points @ experts.filters).ravel(), student.cdf).pvalue > 0.01
