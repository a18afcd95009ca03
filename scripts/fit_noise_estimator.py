"""Fit the noise estimator's network on simulated noise. The defaults made models/noise.npz."""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import track

from potdenoise.archive import Archive
from potdenoise.files.finding import find_images
from potdenoise.files.reading import read_pictures
from potdenoise.noise.curriculum import adaptive_lesson, edited_lesson
from potdenoise.noise.fitting import fit, initial_weights, make_exercises, with_cameras
from potdenoise.noise.network import ARCHIVE_KIND

# Going the whole way of the second round makes more of clean texture pass for noise.
SECOND_ROUND_SHARE = 0.75


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of clean 8-bit photos")
    parser.add_argument("output", type=Path)
    parser.add_argument("--lessons", type=int, default=42000, help="of the first round")
    parser.add_argument("--steps", type=int, default=10000, help="of the first round")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lessons, steps, seed = options.lessons, options.steps, options.seed

    pages = (read_pictures(path)[0] for path in find_images([options.photos], recursive=True))
    photos = [page if page.ndim == 3 else np.dstack([page] * 3) for page in pages]
    groups = make_exercises(photos, lessons, seed)
    weights = initial_weights(groups[0], seed)
    list(track(fit(weights, groups, steps, 3e-3, seed), "All kinds of noise", steps))

    cameras = make_exercises(photos, lessons // 7, seed + 1, adaptive_lesson)
    cameras += make_exercises(photos, lessons // 21, seed + 2, edited_lesson)
    refined = {name: array.copy() for name, array in weights.items()}
    second_round = fit(refined, with_cameras(groups, cameras), steps // 5, 1e-3, seed + 1)
    list(track(second_round, "Harder cameras", steps // 5))
    for name, array in weights.items():
        array += SECOND_ROUND_SHARE * (refined[name] - array)
    settings = {"photos": len(photos), "lessons": lessons, "steps": steps, "seed": seed}
    Archive(ARCHIVE_KIND, weights, settings).save(options.output)


if __name__ == "__main__":
    main()
