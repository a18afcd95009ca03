from functools import partial

import numpy as np
import pytest

from potdenoise.kernels.precision import Precision, supported
from potdenoise.training.cascade.recipe import CascadeRecipe
from potdenoise.training.cascade.start import untrained

pytest.importorskip("torch")
import torch

from potdenoise.filters.cascade.differentiable import run_cascade
from potdenoise.training.cascade.fused import fused_change
from potdenoise.training.cascade.parameters import TrainableCascade
from potdenoise.training.cascade.planes import random_planes
from potdenoise.training.cascade.pool import Pool

needs_bfloat16 = pytest.mark.skipif(
    Precision.BFLOAT16 not in supported(), reason="the processor has no bfloat16"
)


@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [(Precision.FLOAT32, 1e-3), pytest.param(Precision.BFLOAT16, 0.05, marks=needs_bfloat16)],
)
@pytest.mark.parametrize(
    ("layout", "channels"), [("121:8:56:16,41:4:8:8+1", 1), ("12:4:48:16,11:8:24:8", 3)]
)
def test_the_adjoint_gives_autograds_gradient(sample_pair, layout, channels, precision, tolerance):
    rng = np.random.default_rng(0)
    shapes, hidden = CascadeRecipe(layout=layout).stage_shapes("grey")
    cascade = untrained(shapes, channels, hidden, rng)
    network = TrainableCascade(cascade)
    for weights in network.parameters():
        weights.data += torch.from_numpy(rng.normal(0, 0.03, weights.shape)).float()
    photos = [sample_pair("colour")[0]]
    scenes = [random_planes(photos, 96, channels, False, rng) for _ in range(3)]
    batch = Pool(scenes, cascade, torch.device("cpu"), 0).batch(3, 72)
    level = torch.from_numpy(rng.uniform(0.5, 2, batch.level.shape)).float()

    change = partial(fused_change, precision=precision)

    def result_and_slopes(*how):
        estimate = run_cascade(network(), batch.noisy, level, batch.given, *how)
        loss = (estimate - batch.clean).square().mean()
        return estimate - batch.noisy, *torch.autograd.grad(loss, list(network.parameters()))

    fused, plain = result_and_slopes(change), result_and_slopes()
    # A slope of one number may cancel to nearly nothing, while its terms' rounding does not.
    least = 0.03 * max(slope.norm() for slope in plain[1:])
    for result, expected in zip(fused, plain, strict=True):
        assert (result - expected).norm() < tolerance * max(expected.norm(), least)
