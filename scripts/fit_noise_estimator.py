"""Fit the noise estimator's network on simulated noise."""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import track

from potdenoise.archive import Archive, read_archive
from potdenoise.files.finding import find_images
from potdenoise.files.reading import read_pictures
from potdenoise.noise.network import ARCHIVE_KIND
from potdenoise.training.estimator.fitting import fit, initial_weights
from potdenoise.training.estimator.labels import labelled_groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of clean 8-bit photos")
    parser.add_argument("output", type=Path)
    parser.add_argument("--examples", type=int, default=60000)
    parser.add_argument("--steps", type=int, default=24000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from", dest="start", type=Path, help="weights to fit further")
    parser.add_argument("--keep", type=float, default=0, help="their share in the result")
    options = parser.parse_args()
    examples, steps, seed = options.examples, options.steps, options.seed

    pages = (read_pictures(path)[0] for path in find_images([options.photos], recursive=True))
    photos = [page if page.ndim == 3 else np.dstack([page] * 3) for page in pages]
    groups = labelled_groups(photos, examples, seed)
    weights = (
        read_archive(options.start).arrays if options.start else initial_weights(groups[0], seed)
    )
    rate = 1e-3 if options.start else 3e-3
    start = {name: array.copy() for name, array in weights.items()}
    list(track(fit(weights, groups, steps, rate, seed), "Fitting", steps))
    # A mean of two fits errs less often than either.
    for name, array in weights.items():
        array += options.keep * (start[name] - array)
    settings = {"photos": len(photos), "examples": examples, "steps": steps, "seed": seed}
    Archive(ARCHIVE_KIND, weights, settings | {"keep": options.keep}).save(options.output)


if __name__ == "__main__":
    main()
