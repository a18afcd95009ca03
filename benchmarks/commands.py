"""Running `potdenoise denoise` as a user would, on made-up noisy scenes."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np

SAMPLES = Path(__file__).parent.parent / "sample_images"

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024)]))
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def denoise_command(source: Path, output: Path, model: str) -> Cost:
    """The whole command, start-up included."""
    return command_cost("denoise", source, "-o", output, "--model", model, "--force", "-q")


def command_cost(*arguments: object) -> Cost:
    command = [sys.executable, "-m", "potdenoise", *map(str, arguments)]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], check=True, stdout=subprocess.PIPE
    )
    return Cost(*json.loads(done.stdout.splitlines()[-1]))


def noisy_scene(height: int, width: int, kind: str = "colour") -> np.ndarray:
    """The noisy uint8 sample of that kind, mirrored out to any size."""
    sample = imagecodecs.imread(SAMPLES / f"{kind}_noisy.png")[:height, :width]
    growth = [(0, height - sample.shape[0]), (0, width - sample.shape[1]), (0, 0)]
    return np.pad(sample, growth[: sample.ndim], "symmetric")


def photo_file(folder: Path, megapixels: float) -> Path:
    """A 3 : 2 JPEG of that size."""
    height = round((megapixels * 1e6 / 1.5) ** 0.5)
    path = folder / f"photo_{megapixels}.jpg"
    imagecodecs.imwrite(path, noisy_scene(height, round(1.5 * height)), level=92)
    return path
