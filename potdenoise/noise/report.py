"""A noise model in plain numbers."""

from typing import Any

import numpy as np

from potdenoise.noise.model import SPECTRUM_SIDE, NoiseModel, frequency_radii, spaced_knots

CHANNEL_NAMES = ("brightness", "red-blue", "green-magenta")
CURVE_POINTS = 33


def noise_report(noise: NoiseModel) -> dict[str, Any]:
    """What JSON can hold. All but `frequency`, in cycles a pixel, is in the image's units.

    `spectrum` gives, for each opponent channel and ring of frequencies, the deviation of white
    noise of the same power. `curve` gives the deviation and clipping's bias by brightness; it is
    null where neither depends on brightness. `place` gives the deviation in equal parts of the
    picture, row by row; it is null where they are alike.
    """
    ring = np.rint(frequency_radii() * SPECTRUM_SIDE).astype(int).ravel()
    members = np.bincount(ring)
    channels = dict(zip(CHANNEL_NAMES, noise.spectrum, strict=False))
    return {
        "sigma": noise.sigma,
        "white": bool(np.ptp(noise.spectrum) == 0),
        "clipped": bool(noise.bias.any()),
        "channel_sigma": {name: float(np.sqrt(power.mean())) for name, power in channels.items()},
        "frequency": (np.arange(len(members)) / SPECTRUM_SIDE).tolist(),
        "spectrum": {
            name: np.sqrt(np.bincount(ring, power.ravel()) / members).tolist()
            for name, power in channels.items()
        },
        "curve": _curve(noise) if np.ptp(noise.curve) or noise.bias.any() else None,
        "place": (noise.sigma * np.sqrt(noise.place)).tolist() if np.ptp(noise.place) else None,
    }


def _curve(noise: NoiseModel) -> dict[str, list[float]]:
    places = np.linspace(0, 1, CURVE_POINTS)
    level, bias = (
        np.interp(places, np.linspace(0, 1, len(table)), table)
        for table in (noise.curve, noise.bias)
    )
    return {
        "brightness": spaced_knots(
            noise.darkest, noise.brightest, CURVE_POINTS, noise.knee
        ).tolist(),
        "sigma": (noise.sigma * np.sqrt(level)).tolist(),
        "bias": bias.tolist(),
    }
