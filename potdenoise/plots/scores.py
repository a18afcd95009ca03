"""PSNR against sigma."""

from collections.abc import Mapping

from matplotlib.figure import Figure


def scores_figure(curves: Mapping[str, Mapping[float | None, float]]) -> Figure:
    """A line for each method's PSNR by sigma, or a bar for each if the noise has no known sigma."""
    figure = Figure(figsize=(6.4, 4.2), dpi=120, layout="constrained")
    axes = figure.subplots()
    # A model's file name must not be read as a formula.
    labels = [method.replace("$", r"\$") for method in curves]
    if any(None in curve for curve in curves.values()):
        scores = [curve[None] for curve in curves.values()]
        bars = axes.barh(labels, [score if score < float("inf") else 0 for score in scores])
        axes.bar_label(bars, [f"{score:.2f}" for score in scores], padding=3)
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.set_xlabel("PSNR (dB)")
    else:
        points = [sorted(curve.items()) for curve in curves.values()]
        axes.legend([axes.plot(*zip(*line, strict=True), marker="o")[0] for line in points], labels)
        axes.set(xlabel="sigma of the noise", ylabel="PSNR (dB)")
        axes.grid(alpha=0.3)
    return figure
