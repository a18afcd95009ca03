"""The time and peak memory of `potdenoise train` for the paper's recipes, reading included."""

import argparse
import tempfile
from pathlib import Path

from commands import command_cost

RUNS = {
    "paper": "",
    "overcomplete": "--recipe overcomplete",
    "topographic": "--recipe topographic",
    "complex-cells": "--recipe complex-cells",
    "50176": "--recipe overcomplete --experts 50176 --steps 500 --batch 100 --learning-rate 0.15",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds photos/")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        train = ["train", options.data / "photos", "-q", "-o", Path(folder, "model.npz")]
        command_cost(*train, "--steps", 1)  # it may compile
        for name in options.runs:
            cost = command_cost(*train, *RUNS[name].split())
            print(f"{name}: {cost.seconds:.0f} s, {cost.peak_bytes / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
