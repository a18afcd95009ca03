"""The plot of PSNR against speed that compare.py draws."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

OURS, PEERS = "#c2410c", "#475569"


def _just_above(other: dict[str, Any], point: dict[str, Any]) -> bool:
    """Whether a label over `point` would run into `other` or its label."""
    return 0 < other["psnr"] - point["psnr"] < 0.25 and 1 / 6 < other["rate"] / point["rate"] < 6


def plot_frontier(panels: dict[str, list[dict[str, Any]]]) -> Figure:
    """A panel for each title. A point has a label, rate and psnr, and is ours or published."""
    figure = Figure(figsize=(5 * len(panels), 3.9), dpi=110, layout="constrained")
    (row,) = figure.subplots(1, len(panels), squeeze=False)
    for axes, (title, points) in zip(row, panels.items(), strict=True):
        for point in points:
            colour, place = OURS if point["ours"] else PEERS, (point["rate"], point["psnr"])
            axes.plot(*place, "o", color=colour, fillstyle="none" if point["published"] else "full")
            axes.annotate(
                point["label"],
                place,
                xytext=(0, -13 if any(_just_above(other, point) for other in points) else 6),
                textcoords="offset points",
                horizontalalignment="center",
                color=colour,
                fontsize=9,
                fontweight="bold" if point["ours"] else "normal",
            )
        axes.set(title=title, xscale="log", xlabel="megapixels a second", ylabel="PSNR (dB)")
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.margins(0.18, 0.12)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    note = "Hollow points: published PSNR. Every speed is measured on the same cores."
    figure.supxlabel(note, fontsize=9, color=PEERS)
    return figure
