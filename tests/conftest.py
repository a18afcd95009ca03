from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from imageio.v3 import imread
from PIL import Image
from typer.testing import CliRunner

from potdenoise.cli import app

ROOT = Path(__file__).parent.parent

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
        call = ["denoise", "--model", "wiener2", *map(str, arguments)]
        result = CliRunner().invoke(app, call, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run
