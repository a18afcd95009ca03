from pathlib import Path

import pytest
from hypothesis import settings
from imageio.v3 import imread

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
