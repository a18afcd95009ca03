from dataclasses import replace

import numpy as np
import pytest
from imageio.v3 import imread
from scipy import linalg

import potdenoise
from potdenoise.archive import read_archive
from potdenoise.filters.pot.shapes import shape_report
from potdenoise.filters.pot.shrinkage import decouples
from potdenoise.training.pot.recipes import RECIPES, PotRecipe
from potdenoise.training.pot.trainer import PotTraining

SMALL = {"window": 4, "patches": 2000, "steps": 12, "batch": 50}
SHAPES = {
    "paper": {},
    "overcomplete": {"experts": 30},
    "topographic": {"dimensions": 12, "experts": 16},
    "complex-cells": {"dimensions": 12},
}


@pytest.fixture(scope="module")
def photo(samples):
    return imread(samples / "grey_clean.png")


def trained(images, recipe="paper", **settings):
    return potdenoise.train(images, recipe, **SMALL | SHAPES[recipe] | settings)


def test_training_recovers_the_filters_and_exponents_of_a_student_t_mixture():
    rng = np.random.default_rng(0)
    mixing = (np.eye(8) + 0.3 * rng.normal(size=(8, 8))) @ linalg.helmert(9)
    patches = rng.standard_t(3, (20_000, 8)) @ mixing  # α = 2
    model = trained(patches, window=3, patches=20_000, steps=1500, batch=200)
    match = np.abs(mixing @ model.experts.filters)
    match /= np.linalg.norm(match, axis=0)
    assert sorted(match.argmax(axis=0)) == list(range(8))
    assert match.max(axis=0).min() > 0.99
    np.testing.assert_allclose(model.experts.alpha, 2, atol=0.3)


def test_a_seed_gives_one_model(photo):
    first, again, other = (trained(photo, seed=seed).experts.filters for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", SHAPES)
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(photo, name, tmp_path):
    recipe = replace(RECIPES[name], **SMALL | SHAPES[name])
    unbroken = PotTraining([photo], recipe)
    for _ in unbroken.run():
        if unbroken.step == 5:
            unbroken.checkpoint().save(tmp_path / "checkpoint")
    resumed = PotTraining([photo], recipe, checkpoint=read_archive(tmp_path / "checkpoint"))
    assert len(list(resumed.run())) == 7
    np.testing.assert_equal(vars(resumed.model().to_archive()), vars(unbroken.model().to_archive()))


@pytest.mark.parametrize("name", SHAPES)
def test_every_recipe_denoises_after_a_trip_through_its_file(photo, samples, name, tmp_path):
    model = trained(photo, name, steps=100)
    model.save(tmp_path / "model.npz")
    clean, noisy = photo[:64, :64], imread(samples / "grey_noisy.png")[:64, :64]
    result = potdenoise.denoise(noisy, 20, tmp_path / "model.npz")
    np.testing.assert_array_equal(result, potdenoise.denoise(noisy, 20, model))
    assert potdenoise.psnr(clean, result) > potdenoise.psnr(clean, noisy) + 3
    # The discarded directions come back too.
    np.testing.assert_array_equal(potdenoise.denoise(noisy, 0.05, model), noisy)


@pytest.mark.parametrize("recipe", ["overcomplete", "paper"])
def test_the_pseudo_inverse_keeps_an_overcomplete_model_at_unit_norms(photo, recipe):
    training = PotTraining([photo], replace(RECIPES[recipe], **SMALL, experts=30))
    list(training.run())
    filters = training.checkpoint().arrays["filters"]
    np.testing.assert_allclose(np.linalg.norm(filters, axis=0), np.ones(30), rtol=1e-5)
    assert (training.model().experts.alpha == 1).all()


def test_the_exact_sampler_lets_an_overcomplete_model_learn_its_exponents(photo):
    model = trained(photo, experts=45, sampler="exact", gibbs_steps=2, steps=40, batch=20)
    assert not model.settings["unit_norm"]
    assert np.ptp(model.experts.alpha) > 0.05


def test_a_crowd_of_experts_is_tempered_to_a_usable_prior(photo):
    model = trained(photo, "overcomplete", experts=1000, steps=2)
    noisy = photo[:32, :32] + np.random.default_rng(0).normal(0, 5, (32, 32))
    tempered, raw = (
        np.mean((potdenoise.denoise(noisy, 5, prior) - photo[:32, :32]) ** 2)
        for prior in (model, replace(model, tempering=1.0))
    )
    assert tempered < min(25, raw)


def test_neighbours_on_the_torus_learn_like_orientations():
    rng = np.random.default_rng(0)
    angle, offset = rng.uniform(0, np.pi, (2, 4000, 1))
    down, across = np.indices((6, 6)).reshape(2, -1) - 2.5
    edges = np.tanh(2 * (across * np.cos(angle) + down * np.sin(angle) + 2 * offset - np.pi))
    patches = edges + 0.02 * rng.normal(size=edges.shape)
    model = trained(patches, "topographic", window=6, dimensions=25, experts=100, steps=500)
    report = shape_report(model)
    near, any_two = (
        report[f"between_{x}"]["orientation_degrees"] for x in ("neighbours", "any_two")
    )
    assert near < 0.75 * any_two


@pytest.mark.parametrize("beta", [1.0, 1.5, 3.0])
def test_learned_weights_stay_positive_with_rows_that_sum_to_one(photo, beta):
    first, later = (trained(photo, "complex-cells", beta=beta, steps=n).experts for n in (1, 30))
    assert later.pooling.min() > 0
    np.testing.assert_allclose(later.pooling.sum(axis=1), 1, rtol=1e-5)
    assert not np.allclose(first.pooling, later.pooling, rtol=0.1)


def test_orthonormal_filters_stay_so_in_pixel_space_and_get_the_closed_form(photo):
    model = trained(photo, orthonormal=True, steps=40, dimensions=12)
    directions = model.experts.filters / np.linalg.norm(model.experts.filters, axis=0)
    np.testing.assert_allclose(directions.T @ directions, np.eye(12), atol=1e-5)
    assert decouples(model.prior(10.0), np.eye(16))


def test_bayesian_pca_chooses_the_dimensions_that_the_patches_have():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(4, 24)) @ linalg.helmert(25)
    patches = rng.laplace(size=(3000, 4)) @ mixing + 0.1 * rng.normal(size=(3000, 25))
    settings = trained(patches, window=5, sphering="bpca").settings
    assert settings["dimensions"] == settings["experts"] == 4


def test_training_further_starts_from_the_model_and_keeps_its_form(photo):
    first = trained(photo, "complex-cells", dimensions=15)
    further = potdenoise.train(photo.T, start=first, steps=1, learning_rate=1e-6)
    np.testing.assert_allclose(further.experts.filters, first.experts.filters, atol=0.01)
    np.testing.assert_allclose(further.experts.pooling, first.experts.pooling, atol=1e-5)
    assert further.settings["started_from"] == first.settings


@pytest.mark.parametrize(
    "settings",
    [
        {"window": 1},
        {"steps": 2.5},
        {"steps": None},
        {"beta": 0},
        {"learning_rate": float("nan")},
        {"momentum": 1},
        {"sampler": "quick"},
        {"pooling": "torus", "experts": 120},
        {"pooling": "learned", "experts": 50_000},
        {"sampler": "exact", "beta": 1},
        {"orthonormal": True, "experts": 200},
    ],
)
def test_impossible_settings_are_refused_by_name(settings):
    with pytest.raises(ValueError, match=list(settings)[-1]):
        PotRecipe(**settings)
