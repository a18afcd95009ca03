import numpy as np
import pytest
import torch

from potdenoise.archive import read_archive
from potdenoise.noise.estimation import WEIGHTS_FILE
from potdenoise.noise.network import Kind, nearby_cells, run_network
from potdenoise.training.estimator.fitting import answer_batch, fit, initial_weights, losses
from potdenoise.training.estimator.labels import labelled_groups


@pytest.fixture(scope="module")
def group(colour_photos):
    return max(labelled_groups(colour_photos, 60, seed=1), key=lambda each: len(each["kind"]))


@pytest.fixture(scope="module")
def shipped():
    return read_archive(WEIGHTS_FILE).arrays


def tensors(arrays):
    return {name: torch.from_numpy(array).float() for name, array in arrays.items()}


def test_labels_are_finite_and_hold_noise_just_where_they_say(group):
    assert all(np.isfinite(array).all() for array in group.values())
    noisy = group["kind"] != Kind.NONE
    assert 0 < noisy.sum() < len(noisy)
    assert np.array_equal(group["power"].any(axis=(1, 2)), noisy)


def answer(weights, group, order=slice(None)):
    count = group["cell_power"].shape[1]
    blocks, membership = (group[name][:, order].astype("f4") for name in ("blocks", "membership"))
    cells, nearby = np.eye(count, dtype="f4"), nearby_cells(*[round(count**0.5)] * 2)
    places = cells[group["cells"][:, order]]
    return run_network(weights, blocks, membership, places, group["summary"], nearby)


def test_numpy_and_pytorch_give_one_answer(group, shipped):
    other = answer_batch(tensors(shipped), tensors(group))
    for name, value in vars(answer(shipped, group)).items():
        np.testing.assert_allclose(value, getattr(other, name), atol=1e-2)


def test_the_order_and_repetition_of_blocks_do_not_change_the_answer(group, shipped, rng):
    mixed = answer(shipped, group, rng.permutation(2 * group["blocks"].shape[1]) // 2)
    np.testing.assert_allclose(mixed.spectrum, answer(shipped, group).spectrum, atol=1e-2)


def test_fitting_lowers_the_loss_and_the_shipped_weights_have_it_lower_still(group, shipped):
    def loss(weights):
        return float(sum(losses(tensors(weights), tensors(group)).values()))

    weights = initial_weights(group, seed=0)
    start = loss(weights)
    assert len(list(fit(weights, [group], steps=12, rate=1e-2, seed=0))) == 12
    assert loss(shipped) < loss(weights) < 0.95 * start
