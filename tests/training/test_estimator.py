import numpy as np
import pytest
import torch

from potdenoise.archive import read_archive
from potdenoise.noise.estimation import WEIGHTS_FILE
from potdenoise.noise.network import Kind, judge
from potdenoise.training.estimator.fitting import (
    fit,
    initial_weights,
    losses,
    make_exercises,
)

INPUTS = ("blocks", "membership", "summary")


@pytest.fixture(scope="module")
def exercises(colour_photos):
    return max(make_exercises(colour_photos, 60, seed=1), key=lambda group: len(group["kind"]))


@pytest.fixture(scope="module")
def shipped():
    return read_archive(WEIGHTS_FILE).arrays


def tensors(arrays):
    return {name: torch.from_numpy(array).float() for name, array in arrays.items()}


def test_exercises_are_finite_and_hold_noise_just_where_they_say(exercises):
    assert all(np.isfinite(array).all() for array in exercises.values())
    noisy = exercises["kind"] != Kind.NONE
    assert 0 < noisy.sum() < len(noisy)
    assert np.array_equal(exercises["power"].any(axis=(1, 2)), noisy)


def test_numpy_and_pytorch_give_one_verdict(exercises, shipped):
    plain = judge(shipped, *(exercises[name].astype(np.float32) for name in INPUTS))
    other = judge(tensors(shipped), *(tensors(exercises)[name] for name in INPUTS), torch)
    for name, value in vars(plain).items():
        np.testing.assert_allclose(value, getattr(other, name), atol=1e-3)


def test_the_order_and_repetition_of_blocks_do_not_change_the_verdict(exercises, shipped, rng):
    blocks, membership, summary = (exercises[name].astype(np.float32) for name in INPUTS)
    order = rng.permutation(2 * blocks.shape[1]) // 2
    plain = judge(shipped, blocks, membership, summary)
    mixed = judge(shipped, blocks[:, order], membership[:, order], summary)
    np.testing.assert_allclose(mixed.spectrum, plain.spectrum, atol=1e-3)


def test_fitting_lowers_the_loss_and_the_shipped_weights_have_it_lower_still(exercises, shipped):
    def loss(weights):
        return float(sum(losses(tensors(weights), tensors(exercises)).values()))

    weights = initial_weights(exercises, seed=0)
    start = loss(weights)
    assert len(list(fit(weights, [exercises], steps=12, rate=1e-2, seed=0))) == 12
    assert loss(shipped) < loss(weights) < 0.95 * start
