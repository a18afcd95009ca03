import numpy as np
import pytest

from potdenoise.noise.network import polar_frequencies


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def photos(sample_pair):
    return [sample_pair("colour")[0]]


@pytest.fixture(scope="session")
def ring_deviations():
    """(channels, 3): a noise model's deviation at low, middle and high frequencies."""
    ring = np.digitize(polar_frequencies()[0], (0.05, 0.15, 0.3))

    def measure(noise):
        power = noise.spectrum.reshape(len(noise.spectrum), -1)
        return np.sqrt([power[:, ring == each].mean(axis=1) for each in (1, 2, 3)]).T

    return measure
