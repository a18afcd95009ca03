import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from imageio.v3 import imread
from PIL import Image
from scipy import ndimage
from typer.testing import CliRunner

from potdenoise.cli import app
from potdenoise.noise.network import polar_frequencies

ROOT = Path(__file__).parent.parent

# PyTorch's threads would spin for each other, which on a busy machine takes fifty times as long.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def samples():
    return ROOT / "sample_images"


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def sample_pair(samples):
    """The clean and the noisy sample of a kind, "grey" or "colour". Sigma is 20."""
    return lambda kind: [imread(samples / f"{kind}_{state}.png") for state in ("clean", "noisy")]


@pytest.fixture(scope="session")
def photo(samples):
    """A small noisy uint8 RGB picture, which tests must not change."""
    pixels = np.asarray(Image.open(samples / "colour_noisy.png"))[100:148, 100:164].copy()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture
def denoise_files(tmp_path, monkeypatch):
    """Runs `denoise` with the quickest model in an empty folder, and checks its status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, stdin=None):
        call = ["denoise", "--model", "fast", *map(str, arguments)]
        result = CliRunner().invoke(app, call, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def colour_photos(sample_pair):
    return [sample_pair("colour")[0]]


@pytest.fixture(scope="session")
def ring_deviations():
    """(channels, 3): a noise model's deviation at low, middle and high frequencies."""
    ring = np.digitize(polar_frequencies()[0], (0.05, 0.15, 0.3))

    def measure(noise):
        power = noise.spectrum.reshape(len(noise.spectrum), -1)
        return np.sqrt([power[:, ring == each].mean(axis=1) for each in (1, 2, 3)]).T

    return measure


@pytest.fixture
def in_float32(monkeypatch):
    """For tests of arithmetic, whose tolerance is finer than 16-bit products round."""
    monkeypatch.setenv("POTDENOISE_PRECISION", "float32")


@pytest.fixture(scope="session")
def gain():
    """The fall in error, in decibels, within `where`."""

    def measure(clean, noisy, result, where=...):
        errors = (np.mean((x[where].astype(float) - clean[where]) ** 2) for x in (noisy, result))
        return 10 * np.log10(np.divide(*errors))

    return measure


@pytest.fixture(scope="session")
def scene(sample_pair):
    """A clean colour picture of 256 x 256 floats."""
    return sample_pair("colour")[0][:256, :256].astype(float)


@pytest.fixture(scope="session")
def light(scene):
    """Soft and mostly dark, as through a microscope, with a mean of 1."""
    soft = ndimage.gaussian_filter(scene.mean(2), 2) ** 2
    return soft / soft.mean()
