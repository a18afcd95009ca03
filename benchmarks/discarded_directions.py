"""PSNR for three things that a filter can do with the directions that sphering discarded."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import potdenoise
from potdenoise.files.reading import read_pictures
from potdenoise.filters.pot.model import PotModel
from potdenoise.filters.pot.windows import Solver

SIGMAS = (5, 20)
SIDE = 64


class Removing(PotModel):
    """Takes the spare directions out of each window, whatever they hold."""

    def solver(self, covariance: np.ndarray, contrast: float) -> Solver:
        keep = keeping(self).solver(covariance, contrast)
        directions = self.spare / np.linalg.norm(self.spare, axis=0)

        def solve(windows: np.ndarray, levels: np.ndarray) -> None:
            removed = directions @ (directions.T @ windows) * (levels > 0)[:, None]
            keep(windows, levels)
            windows -= removed

        return solve


def keeping(model: PotModel) -> PotModel:
    return replace(PotModel(**vars(model)), spare=model.spare[:, :0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds benchmarks/BSD68")
    parser.add_argument("model", help="one that keeps fewer dimensions than it has pixels")
    options = parser.parse_args()
    model = potdenoise.load_model(options.model)
    files = sorted((options.data / "benchmarks" / "BSD68").glob("*.png"))[::4]
    crops = [read_pictures(file)[0][128 : 128 + SIDE, 128 : 128 + SIDE] for file in files]
    choices = {"kept": keeping(model), "removed": Removing(**vars(model)), "an expert each": model}
    for name, choice in choices.items():
        for sigma in SIGMAS:
            noise = np.random.RandomState(0).normal(0, sigma, (SIDE, SIDE))
            results = (potdenoise.denoise(crop + noise, sigma, choice) for crop in crops)
            scores = map(potdenoise.psnr, crops, results)
            print(f"{name}, sigma {sigma}: {np.mean(list(scores)):.2f} dB", flush=True)


if __name__ == "__main__":
    main()
