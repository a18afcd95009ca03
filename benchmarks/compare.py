"""Quality and speed of the shipped models and the peers, in one run on the same cores.

Speed is in process, on a 2048 x 2048 8-bit image of known sigma 25. The slow methods get a crop of
it, which suits them: FFDNet's shape is faster for each pixel at 512 than at 2048.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
from folders import read_folder
from frontier import plot_frontier
from threadpoolctl import threadpool_limits

from potdenoise.arrays import Array
from potdenoise.cores import available_cores
from potdenoise.engine.arrays import denoise
from potdenoise.evaluation.added_noise import add_noise
from potdenoise.evaluation.protocol import evaluate
from potdenoise.files.figures import check_picture_path, save_picture
from potdenoise.files.reading import read_pictures
from potdenoise.image.pixels import as_stored

SAMPLES = Path(__file__).parent.parent / "sample_images"
SIGMA, SIDE = 25, 2048
SETS = {"grey": "BSD68", "colour": "CBSD68"}
WHOLE_SET = "68"  # images; only this compares with published figures
# A method is timed again, for its best time, until it has had this many seconds or calls.
PATIENCE, MOST_CALLS = 2.0, 5


@dataclass(frozen=True)
class Method:
    label: str
    run: Callable[..., Array]  # (image, sigma, threads=)
    slow: bool = False  # timed on the crop
    ours: bool = False


def shipped(model: str, slow: bool = False) -> Method:
    return Method(model, partial(denoise, model=model), slow, ours=True)


METHODS = {
    "fast": shipped("fast"),
    "standard": shipped("standard"),
    "best": shipped("best"),
    "paper": shipped("paper", slow=True),
    "bm3dcpu": Method("bm3dcpu", peers.bm3dcpu),
    "bm3d": Method("bm3d package", peers.bm3d_package, slow=True),
    "ffdnet": Method("FFDNet", peers.ffdnet_shape, slow=True),
    "opencv": Method("OpenCV NL-means", peers.opencv_nl_means),
    "skimage": Method("scikit-image NL-means", peers.skimage_nl_means, slow=True),
}
# Whole sets at sigma 25, from the tables of Zhang, Zuo and Zhang (FFDNet, 2018). FFDNet runs here
# without its weights, and BM3D's figure stands in when the bm3d package has no whole-set score.
PUBLISHED = {"ffdnet": {"grey": 29.19, "colour": 31.21}, "bm3d": {"grey": 28.57, "colour": 30.71}}
RATIOS = [
    ("fast", "bm3dcpu"),
    ("fast", "ffdnet"),
    ("standard", "bm3dcpu"),
    ("standard", "ffdnet"),
    ("best", "ffdnet"),
    ("paper", "bm3d"),
]


def measure_speed(method: Method, image: Array, threads: int) -> dict[str, Any]:
    method.run(image[:64, :64].copy(), SIGMA, threads=threads)
    calls: list[tuple[float, float]] = []
    while len(calls) < MOST_CALLS and sum(wall for wall, _ in calls) < PATIENCE:
        wall, cpu = time.perf_counter(), time.process_time()
        method.run(image, SIGMA, threads=threads)
        calls.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = min(calls)
    return {"side": len(image), "rate": len(image) ** 2 / 1e6 / wall, "cores": cpu / wall}


def speeds(kind: str, options: argparse.Namespace) -> dict[str, Any]:
    """Megapixels a second, by method and thread count."""
    (sample,) = read_pictures(SAMPLES / f"{kind}_clean.png")
    clean = sample[np.ix_(*(np.arange(SIDE) % side for side in sample.shape[:2]))]
    noisy = as_stored(add_noise(clean, SIGMA), clean.dtype)
    found: dict[str, Any] = {}
    for name in options.methods:
        method = METHODS[name]
        image = noisy[: options.crop, : options.crop].copy() if method.slow else noisy
        # One thread of the bm3d package would take longer than all the rest together.
        for threads in options.threads[-1:] if name == "bm3d" else options.threads:
            speed = found.setdefault(name, {})[str(threads)] = measure_speed(method, image, threads)
            line = (
                "{:7}{:23}{} threads {rate:8.3f} megapixels/s, side {side}, {cores:.2f} cores busy"
            )
            print(line.format(kind, method.label, threads, **speed), flush=True)
    return found


def print_ratios(kind: str, speed: dict[str, Any]) -> None:
    for ours, peer in RATIOS:
        for threads in sorted(speed.get(ours, {}).keys() & speed.get(peer, {}).keys()):
            ratio = speed[ours][threads]["rate"] / speed[peer][threads]["rate"]
            print(f"{kind:7}{ours} is {ratio:.1f} times {METHODS[peer].label}, {threads} threads")
    for name, rates in speed.items():
        if METHODS[name].ours and {"1", "2"} <= rates.keys():
            ratio = rates["2"]["rate"] / rates["1"]["rate"]
            print(f"{kind:7}{name} with two threads is {ratio:.2f} times one")


def qualities(kind: str, options: argparse.Namespace) -> dict[str, Any]:
    """Mean scores by method and number of images, under the protocol of `potdenoise eval`."""
    clean = read_folder(options.data / "benchmarks" / SETS[kind], options.every)
    runs = {
        name: partial(METHODS[name].run, threads=available_cores())
        for name in options.methods
        if name != "ffdnet"
    }
    found = {}
    for mean in evaluate(clean, SIGMA, runs).mean:
        found[mean.method] = {str(len(clean)): {"psnr": mean.psnr, "ssim": mean.ssim}}
        label = METHODS[mean.method].label if mean.method in METHODS else mean.method
        print(f"{kind:7}{label:23}{mean.psnr:.2f} dB on {len(clean)} of {SETS[kind]}", flush=True)
    return found


def points(kind: str, results: dict[str, Any]) -> list[dict[str, Any]]:
    """For the plot: each method with a speed and a whole set's PSNR, at its most threads."""
    scored = results["quality"].get(kind, {})
    quality = {name: scores[WHOLE_SET] for name, scores in scored.items() if WHOLE_SET in scores}
    return [
        {
            "label": METHODS[name].label,
            "rate": rates[max(rates, key=int)]["rate"],
            "psnr": quality[name]["psnr"] if name in quality else PUBLISHED[name][kind],
            "ours": METHODS[name].ours,
            "published": name not in quality,
        }
        for name, rates in results["speed"].get(kind, {}).items()
        if name in quality or name in PUBLISHED
    ]


def parse() -> argparse.Namespace:
    parts = ["speed", "quality"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data, for quality")
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--kinds", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--crop", type=int, default=512, help="the slow methods' side")
    parser.add_argument("--every", type=int, default=6, help="score every so many images")
    parser.add_argument("--json", type=Path, help="results to add to, so that parts can run apart")
    parser.add_argument("--plot", type=Path, help="draw PSNR (of --every 1) against speed")
    options = parser.parse_args()
    if "quality" in options.parts and not options.data:
        parser.error("quality needs the folder of public data")
    return options


def main() -> None:
    options = parse()
    if options.plot:
        check_picture_path(options.plot, force=True)
    earlier = options.json and options.json.exists()
    results = json.loads(options.json.read_text()) if earlier else {"speed": {}, "quality": {}}
    for part in options.parts:
        for kind in options.kinds:
            # Every method brings its own threads, and BLAS's would be extra.
            with threadpool_limits(1, "blas"):
                found = (speeds if part == "speed" else qualities)(kind, options)
            for name, figures in found.items():
                results[part].setdefault(kind, {}).setdefault(name, {}).update(figures)
            if part == "speed":
                print_ratios(kind, found)
            if options.json:
                options.json.write_text(json.dumps(results, indent=1) + "\n")
    if options.plot:
        panels = {
            f"{kind}: {SETS[kind]}, sigma {SIGMA}": points(kind, results) for kind in options.kinds
        }
        save_picture(plot_frontier(panels), options.plot)


if __name__ == "__main__":
    main()
