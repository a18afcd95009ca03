"""An image's noise against frequency, brightness and place."""

from matplotlib.figure import Figure

from potdenoise.noise.model import NoiseModel
from potdenoise.noise.report import noise_report

CHANNEL_COLOURS = ("black", "tab:red", "tab:green")


def noise_figure(noise: NoiseModel) -> Figure:
    """The spectrum of each opponent channel, beside the deviation by brightness and by place."""
    report = noise_report(noise)
    figure = Figure(figsize=(13.6 if report["place"] else 9.6, 3.8), dpi=110, layout="constrained")
    figure.suptitle(f"Noise of sigma {noise.sigma:.3g}" if noise.sigma else "No noise")
    spectrum, curve, *others = figure.subplots(1, 3 if report["place"] else 2)
    for place in others:
        figure.colorbar(place.imshow(report["place"], vmin=0, aspect="auto"), label="sigma")
        place.set(title="Place", xticks=[], yticks=[])
    for (name, deviation), colour in zip(report["spectrum"].items(), CHANNEL_COLOURS, strict=False):
        spectrum.plot(report["frequency"], deviation, color=colour, label=name)
    spectrum.set(title="Spectrum", xlabel="cycles a pixel", ylabel="sigma of white noise as strong")
    if table := report["curve"]:
        curve.plot(table["brightness"], table["sigma"], color="black", label="sigma")
        if report["clipped"]:
            curve.plot(table["brightness"], table["bias"], "--", label="bias left by clipping")
    else:
        curve.plot([0, 1], [noise.sigma] * 2, color="black", label="sigma")
        curve.set_xticks([0, 1], ["dark", "bright"])
    curve.set(title="Curve", xlabel="brightness", ylabel="in the image's units")
    for axes in (spectrum, curve):
        axes.update_datalim([(0, 0)], updatex=False)
        axes.grid(alpha=0.3)
        axes.legend()
    return figure
