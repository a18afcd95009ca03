import numpy as np
import pytest

from potdenoise import bayesian_pca
from potdenoise.bayesian import Priors, Summary

BIAS = np.array([-0.95, 0.75, -0.2, 0.2, 0.3, -0.35, 0.65, 0.2, 0.25, 0.4])
PRECISION = np.array([8, 9, 10, 11, 10, 9, 9, 9, 10, 11])
SHARP = Priors(2, 0.5, 30, 2.0, bias_mean=1.0, bias_precision=400)


def example(seed, rows=1000):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(rows, 3)) @ rng.normal(0, 0.3, (3, 10)) + BIAS
    return signal + rng.normal(size=(rows, 10)) / np.sqrt(PRECISION), signal


def test_the_example_gives_three_components_and_its_bias_and_precisions():
    fits = [bayesian_pca(example(seed)[0], 6, seed=seed) for seed in range(100)]
    right = sum(fit.n_components == 3 for fit in fits)
    bias = max(np.abs(fit.bias - BIAS).max() for fit in fits)
    precisions = np.mean([np.abs(fit.noise_precision / PRECISION - 1) for fit in fits])
    print(f"3 components in {right}, bias within {bias:.3f}, precisions within {precisions:.1%}")
    assert right >= 98
    assert bias < 0.1
    assert precisions < 0.1
    assert all(fit.converged for fit in fits)


def test_components_that_are_not_needed_come_last_with_no_weights_and_a_high_precision():
    fit = bayesian_pca(example(0)[0])
    assert fit.mixing.shape == (6, 10)
    assert fit.mixing[:3].all()
    assert not fit.mixing[3:].any()
    assert (np.diff(fit.relevance) >= 0).all()
    assert fit.relevance[3] > 100 * fit.relevance[2]


@pytest.mark.parametrize("priors", [None, SHARP])
@pytest.mark.parametrize("rows", [3, 8, 1000])
def test_the_lower_bound_never_falls(rows, priors):
    bound = bayesian_pca(example(1, rows)[0], 8, priors, tolerance=0, max_sweeps=120).lower_bound
    assert bound[-1] > bound[0]
    assert np.diff(bound).min() > -1e-9


@pytest.mark.parametrize("shape", [(1000, 10), (30, 10), (20, 200), (500, 1), (500, 2)])
def test_pure_noise_gives_no_components(shape):
    for seed in range(5):
        data = np.random.default_rng(seed).normal(size=shape) * np.arange(1, shape[1] + 1)
        fit = bayesian_pca(data)
        assert fit.n_components == 0
        np.testing.assert_allclose(fit.noise_precision, 1 / data.var(axis=0, ddof=1), rtol=1e-3)
        np.testing.assert_allclose(fit.reconstruct(fit.project(data))[0], data.mean(axis=0))


def test_rescaling_and_shifting_a_column_changes_nothing_else():
    data, scale, shift = example(2)[0], np.ones(10), np.zeros(10)
    scale[[3, 4]], shift[5] = (1e9, 1e-9), 1e6
    before, after = bayesian_pca(data), bayesian_pca(data * scale + shift)
    np.testing.assert_allclose(after.mixing / scale, before.mixing, atol=1e-7)
    np.testing.assert_allclose((after.bias - shift) / scale, before.bias, atol=1e-7)
    np.testing.assert_allclose(after.noise_precision * scale**2, before.noise_precision, rtol=1e-6)
    np.testing.assert_allclose(after.relevance, before.relevance, rtol=1e-6)


def test_the_seed_fixes_the_start_and_hardly_moves_the_end():
    first, again, other = (bayesian_pca(example(3)[0], seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.lower_bound, again.lower_bound)
    assert first.lower_bound[0] != other.lower_bound[0]
    np.testing.assert_allclose(first.mixing, other.mixing, atol=0.01)


def test_reconstruction_removes_noise_and_leaves_the_error_that_the_posterior_expects():
    data, signal = example(4)
    fit = bayesian_pca(data)
    error = np.mean((fit.reconstruct(fit.project(data)) - signal) ** 2)
    expected = np.trace(fit.mixing[:3].T @ fit.latent_covariance @ fit.mixing[:3]) / 10
    assert error < 0.35 * np.mean((data - signal) ** 2)
    assert error == pytest.approx(expected, rel=0.15)


def test_sharp_priors_hold_in_the_datas_units():
    sharp = {"noise_shape": 1e9, "noise_rate": 1e9 / PRECISION * 1e4}
    fit = bayesian_pca(100 * example(5)[0], priors=sharp | {"bias_mean": 7, "bias_precision": 1e9})
    np.testing.assert_allclose(fit.noise_precision, PRECISION / 1e4, rtol=1e-4)
    np.testing.assert_allclose(fit.bias, 7, rtol=1e-4)


def test_fewer_rows_than_columns_still_find_the_components():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 5000)) + rng.normal(0, 0.5, (30, 5000))
    fit = bayesian_pca(data)
    assert fit.n_components == 2
    assert np.mean(1 / fit.noise_precision) == pytest.approx(0.25, rel=0.1)


def test_constant_and_repeated_columns_are_reconstructed_exactly():
    data = example(6)[0]
    data = np.column_stack([data, np.full(1000, 0.1), data[:, 0]])
    fit = bayesian_pca(data)
    restored = fit.reconstruct(fit.project(data))
    np.testing.assert_allclose(restored[:, 10:], data[:, 10:], atol=1e-6)
    assert bayesian_pca(np.ones((5, 3))).n_components == 0


def test_blocks_give_the_mean_and_covariance_of_the_whole():
    data = example(7)[0] + 1e8
    summary = Summary.of_blocks(np.split(data, [1, 1, 400]))
    np.testing.assert_allclose(summary.mean, data.mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(summary.covariance(), np.cov(data.T, bias=True), atol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, np.nan], [2, 3]],), "Column 1 has NaN"),
        (([[np.inf, 1, 2], [2, 3, 4]],), "Column 0 has NaN, infinite"),
        (([[1, 2]],), "two rows"),
        (([1, 2, 3],), "rows, columns"),
        ((np.eye(3), -1), "max_components"),
        ((np.eye(3), 2, {"noise_rate": 0}), "noise_rate"),
        ((np.eye(3), 2, {"bias_mean": [1, 2]}), "bias_mean"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        bayesian_pca(*arguments)
