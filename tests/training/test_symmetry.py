from dataclasses import replace

import numpy as np
import pytest

from potdenoise.filters.cascade.runner import Runner
from potdenoise.image.tiles import whole
from potdenoise.noise.model import NoiseModel
from potdenoise.training.cascade.start import untrained
from potdenoise.training.cascade.symmetry import completed, first_eighth, is_symmetric


def random_stage(stride, rng):
    (stage,) = untrained([(1, stride, 24, 16)], 3, 0, rng)
    eighth = first_eighth(stage).with_weights(lambda each: each * rng.uniform(0.5, 2, each.shape))
    return completed(replace(eighth, analysis=eighth.analysis - eighth.analysis.mean(2)[..., None]))


@pytest.mark.parametrize("stride", [2, 4])
@pytest.mark.parametrize("turn", [lambda a: np.rot90(a, axes=(1, 2)), lambda a: a[:, ::-1]])
def test_turning_the_image_turns_the_result(stride, turn, in_float32):
    rng = np.random.default_rng(0)
    run = Runner((random_stage(stride, rng),), NoiseModel.white(1, 3).spectrum)
    noisy, level = rng.standard_normal((3, 32, 32), np.float32), np.ones((32, 32), np.float32)
    result, turned = (run(image, level, whole(level.shape)) for image in (noisy, turn(noisy)))
    assert np.abs(result - noisy).mean() > 0.1
    np.testing.assert_allclose(turned, turn(result), atol=1e-4)


def test_one_changed_weight_breaks_the_symmetry():
    stage = random_stage(2, np.random.default_rng(0))
    assert is_symmetric(stage)
    assert not is_symmetric(replace(stage, bias=stage.bias + (np.arange(24) == 20)))
