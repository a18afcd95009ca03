"""The whole command on a 512 x 512 PNG, against importing Numba and SciPy's linear algebra."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import imagecodecs
from commands import denoise_command, noisy_scene
from timing import best_seconds

REPEATS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="standard")
    model = parser.parse_args().model
    imports = [sys.executable, "-c", "import numba, scipy.linalg"]
    floor = best_seconds(lambda: subprocess.run(imports, check=True), REPEATS)
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "noisy.png"), Path(folder, "clean.png")
        for kind in ("grey", "colour"):
            imagecodecs.imwrite(source, noisy_scene(512, 512, kind))
            seconds = min(denoise_command(source, output, model).seconds for _ in range(REPEATS))
            print(
                f"{kind}: {seconds:.2f} s, {seconds / floor:.2f} times the imports' {floor:.2f} s"
            )
        os.environ["NUMBA_CACHE_DIR"] = folder
        print(f"With an empty cache: {denoise_command(source, output, model).seconds:.1f} s")


if __name__ == "__main__":
    main()
