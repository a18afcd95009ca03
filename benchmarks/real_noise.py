"""Quality with no options: real noise, white noise left unstated, and images with no noise."""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from folders import read_folder
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from stars import report_stars

from potdenoise import denoise, psnr
from potdenoise.arrays import Array
from potdenoise.evaluation.added_noise import add_noise
from potdenoise.image.pixels import as_stored

SIGMAS = (15, 25, 50)
# An image that comes back unchanged has an infinite PSNR, and counts as this in the mean.
UNCHANGED = 60.0

Denoiser = Callable[..., Array]


def scores(run: Denoiser, clean: Iterable[Array], noisy: Iterable[Array]) -> Array:
    """(before and after, images) decibels."""
    pairs = zip(clean, noisy, strict=True)
    return np.transpose([(psnr(a, b), psnr(a, as_stored(run(b), a.dtype))) for a, b in pairs])


def show(name: str, decibels: Array, note: str = "") -> None:
    before, after = decibels
    print(
        f"{name}: {before.mean():.2f} to {after.mean():.2f} dB{note}; "
        f"the least gain is {(after - before).min():.2f}",
        flush=True,
    )


def real_pairs(run: Denoiser, folder: Path) -> None:
    for name in ("cc15", "polyu", "fmd"):
        clean, noisy = (read_folder(folder / name / state).values() for state in ("clean", "noisy"))
        show(name, scores(run, clean, noisy))


def white_noise(run: Denoiser, name: str, clean: list[Array]) -> None:
    for sigma, clip in [(sigma, False) for sigma in SIGMAS] + [(25, True)]:
        noisy = [add_noise(image, sigma) for image in clean]
        if clip:
            noisy = [as_stored(image, np.dtype(np.uint8)) for image in noisy]
        known = scores(partial(run, sigma=sigma), clean, noisy)[1].mean()
        label = f"{name}, blind, sigma {sigma}" + (", clipped" if clip else "")
        show(label, scores(run, clean, noisy), f", against {known:.2f} with sigma known")


def clean_photos(run: Denoiser, name: str, clean: list[Array]) -> None:
    after = scores(run, clean, clean)[1]
    print(
        f"{name}, clean: {after.clip(max=UNCHANGED).mean():.2f} dB, {after.min():.2f} at worst; "
        f"{np.isinf(after).sum()} of {len(after)} unchanged"
    )


def noise_free_pictures() -> dict[str, Array]:
    """Drawn by Matplotlib, which the estimator was not fitted on."""
    page, chart = Figure((6, 4)), Figure((6, 4))
    page.text(0.02, 0.02, "\n".join(Path(__file__).read_text().splitlines()[:30]), size=8)
    lines, bars = chart.subplots(2)
    lines.plot(np.sin(np.arange(200)[:, None] / [9, 14, 23]))
    lines.grid()
    bars.bar(range(12), np.arange(12) ** 2 % 11, hatch="//")
    text, plots = (
        np.frombuffer(FigureCanvasAgg(figure).print_to_buffer()[0], np.uint8).reshape(400, 600, 4)
        for figure in (page, chart)
    )
    down, across = np.indices((400, 600))
    ramps = np.dstack(
        [across / 2.4, (down + across) / 11, np.hypot(down - 200, across - 300) / 1.5]
    )
    return {"text": text, "chart": plots, "gradients": ramps.astype(np.uint8)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the public data folder")
    parser.add_argument("--model", default="standard")
    options = parser.parse_args()
    run = partial(denoise, model=options.model)
    real_pairs(run, options.data / "real-noise")
    for name in ("BSD68", "CBSD68"):
        clean = list(read_folder(options.data / "benchmarks" / name).values())
        white_noise(run, name, clean)
        clean_photos(run, name, clean)
    for name, image in noise_free_pictures().items():
        print(f"{name}: changed by {np.abs(run(image).astype(int) - image).max()} levels at most")
    report_stars(run, options.data / "science" / "M13_blue_0001.fits")


if __name__ == "__main__":
    main()
