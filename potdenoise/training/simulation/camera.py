"""A camera's noise, from the sensor through demosaicing and its own processing to the file."""

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from potdenoise.arrays import Array
from potdenoise.training.simulation.tools import (
    LUMA,
    WHITE,
    blurred,
    compressed,
    log_uniform,
    luma,
    through_jpeg,
)


def photograph(scene: Array, rng: Generator) -> Array:
    """`scene` (height, width, 1 or 3), of even sides, as a random camera would have saved it.

    Only the noise is demosaiced and processed, since a photo has been through all that already.
    """
    gamma, toe = rng.uniform(1.6, 2.6), rng.uniform(0.03, 0.15)
    shown = np.broadcast_to(scene, (*scene.shape[:2], 3)) / np.float32(WHITE)
    light = (shown + toe) ** gamma
    noise = _sensor_noise(light, rng) * (shown + toe) / light  # the slope of the tone curve
    if rng.random() < 0.6:
        noise *= 1 - rng.uniform(0.3, 0.9) * shown ** rng.uniform(1.5, 4)  # its shoulder
    noise = _processed(noise, rng)
    if scene.shape[2] == 1:
        noise = luma(noise)
    deviation = log_uniform(rng, 1.5, 22)
    noisy = (scene + noise * (deviation / noise.std())).clip(0, WHITE)
    if rng.random() < 0.5:
        quality = rng.integers(88 if deviation < 5 else 75, 100)
        return through_jpeg(noisy, int(quality), int(rng.integers(3)))
    return np.rint(noisy)


def finished_photograph(
    scene: Array, rng: Generator, adaptive: bool = False
) -> tuple[Array, Array]:
    """A colour `scene` as exposed, and its photograph after a modern camera's further work.

    An `adaptive` camera smooths flat ground hardest, and treats each colour differently.
    """
    if rng.random() < 0.6:
        low, high = rng.uniform(0, 25), rng.uniform(110, WHITE)
        scene = low + scene * ((high - low) / WHITE)
    noise = photograph(scene, rng) - scene
    side = len(scene)
    if rng.random() < 0.55:  # stronger noise reduction, which cannot reach the coarse mottle
        deviation = noise.std()
        mottle = blurred(noise, log_uniform(rng, 1, 4), 2.5)
        grey = luma(mottle)
        noise += rng.uniform(0, 2) * grey + rng.uniform(0, 2) * (mottle - grey)
        noise *= min(deviation, log_uniform(rng, 2, 12)) / noise.std()
    if adaptive:
        tint = (scene - luma(scene)) @ rng.normal(0, 0.012, (3, 1)).astype(np.float32)
        gain = (1 + rng.uniform(0.2, 1.6) * _detail(scene, rng)) * np.exp(0.4 * np.tanh(tint))
        noise *= gain / gain.mean()
    elif rng.random() < 0.4:  # noise reduction spares edges, and the noise beside them
        noise *= 1 + rng.uniform(0, 0.8) * _detail(scene, rng)
    if rng.random() < 0.5:  # gain that makes up for the lens's dark corners, or local contrast
        noise *= np.exp(np.linspace(0, rng.normal(0, 0.2), side, dtype=np.float32))[:, None]
    if rng.random() < 0.12:  # enlarged since
        noise = ndimage.gaussian_filter(noise, rng.uniform(0.5, 1.3), axes=(0, 1)) * 1.6
    noisy = compressed(scene + noise, 65, rng) if rng.random() < 0.5 else scene + noise
    return scene, noisy


def developed_pair(scene: Array, rng: Generator) -> tuple[Array, Array]:
    """A colour `scene` through a whole camera, without noise and with it.

    Here the tone curve acts on each colour, and noise reduction on the noisy picture itself.
    """
    light = (scene / np.float32(WHITE)) ** 2.2 * log_uniform(rng, 0.15, 1.1) + rng.uniform(0, 0.006)
    noise = _sensor_noise(light, rng) * log_uniform(rng, 0.006, 0.1)
    smoothing = rng.random() < 0.7  # or a raw converter, which smooths nothing
    if smoothing:
        noise = _thinned(noise, rng)
    toe, contrast = log_uniform(rng, 0.002, 0.03), rng.uniform(0, 0.8)

    def shown(linear: Array) -> Array:
        tone = ((linear.clip(0, 1) + toe) ** 0.43 - toe**0.43) / ((1 + toe) ** 0.43 - toe**0.43)
        return WHITE * (tone + contrast * tone * (1 - tone) * (2 * tone - 1))

    pair = shown(light), shown(light + noise)
    if not smoothing:
        return pair
    deviation = float(((pair[1] - pair[0]) @ LUMA).std())
    threshold, kept = (deviation * rng.uniform(0.8, 2.5)) ** 2, rng.uniform(0.1, 0.7)
    reach, colour_reach = rng.uniform(0.7, 1.8), log_uniform(rng, 1, 4)
    sharpening, radius = rng.uniform(0, 1.3), rng.uniform(0.7, 1.6)

    def finished(image: Array, missing: float) -> Array:
        grey = luma(image)
        fine = grey - blurred(grey, reach)
        energy = blurred(fine**2, 1) + missing
        smooth = grey - (1 - kept) * fine * threshold / (threshold + energy)
        smooth += sharpening * (smooth - blurred(smooth, radius))
        return (smooth + blurred(image - grey, colour_reach)).clip(0, WHITE)

    # The mean of many shots has been smoothed as each of them was, noise and all.
    return finished(pair[0], deviation**2 / 2), finished(pair[1], 0)


def _thinned(noise: Array, rng: Generator) -> Array:
    """Noise reduction on a pyramid, which leaves more of each coarser octave."""
    radius = np.hypot(fft.fftfreq(len(noise))[:, None], fft.rfftfreq(noise.shape[1]))[..., None]
    grey = luma(noise)
    spectrum: Array | float = 0.0
    for part, steepest in (grey, 0.9), (noise - grey, 1.0):
        corner, slope = log_uniform(rng, 0.008, 0.05), rng.uniform(0.1, steepest)
        gain = (np.hypot(0.15, corner) / np.hypot(radius, corner)) ** slope
        spectrum = spectrum + fft.rfft2(part, axes=(0, 1)) * gain.astype(np.float32)
    return np.asarray(0.8 * fft.irfft2(spectrum, axes=(0, 1)))


def _detail(scene: Array, rng: Generator) -> Array:
    """(side, side, 1): 0 on flat ground, and near 1 beside edges."""
    edges = ndimage.uniform_filter(np.abs(np.gradient(scene[..., 0])).sum(axis=0), 5)[..., None]
    return edges / (edges + log_uniform(rng, 2, 20))


def _sensor_noise(light: Array, rng: Generator) -> Array:
    """Shot and read noise behind a Bayer mosaic, white-balanced, demosaiced and saturated."""
    gains = (rng.uniform(1.2, 2.6), 1.0, rng.uniform(1.2, 2.6))
    read = log_uniform(rng, 0.002, 0.3)
    samples = np.zeros((3, *light.shape[:2]), np.float32)
    for channel, top, left in ((0, 0, 0), (1, 0, 1), (1, 1, 0), (2, 1, 1)):
        gain = gains[channel]
        variance = gain * light[top::2, left::2, channel] + gain**2 * read
        draws = rng.standard_normal(variance.shape, np.float32)
        samples[channel, top::2, left::2] = np.sqrt(variance) * draws
    noise = _demosaiced(samples, rng)
    grey = noise.mean(axis=0)
    return np.moveaxis(grey + rng.uniform(0.9, 2) * (noise - grey), 0, 2)


def _demosaiced(samples: Array, rng: Generator) -> Array:
    """From (3, height, width), which is zero at the sites of the other colours."""
    if rng.random() < 0.35:
        return _along_edges(samples, rng)
    smooth = np.stack([_tent(samples[0]), _tent(samples[1]) / 2, _tent(samples[2])])
    # Demosaicing beyond the bilinear lends the mosaic's finest detail to all three colours.
    mosaic = samples.sum(axis=0)
    return smooth + rng.uniform(0.2, 1) * (mosaic - _tent(mosaic) / 4)


def _along_edges(samples: Array, rng: Generator) -> Array:
    """As raw converters do: along rows or columns, whichever is calmer. It draws mazes in noise."""
    mosaic, greens, steps = samples.sum(axis=0), [], []
    for axis in 0, 1:
        slope, curve, mean = (
            ndimage.correlate1d(mosaic, taps, axis, mode="mirror")
            for taps in ([1, 0, -1], [-0.25, 0, 0.5, 0, -0.25], [0.5, 0, 0.5])
        )
        greens.append(mean + curve)
        steps.append(np.abs(slope) + 4 * np.abs(curve))
    calmer = ndimage.uniform_filter(steps[0] - steps[1], int(rng.choice([1, 3, 5]))) < 0
    green = np.where(samples[1] != 0, mosaic, np.where(calmer, *greens))
    red, blue = (green + _tent((mosaic - green) * (samples[at] != 0)) for at in (0, 2))
    return np.stack([red, green, blue])


def _tent(plane: Array) -> Array:
    padded = np.pad(plane, 1, "reflect")
    rows = padded[1:-1] + (padded[:-2] + padded[2:]) / 2
    return rows[:, 1:-1] + (rows[:, :-2] + rows[:, 2:]) / 2


def _processed(noise: Array, rng: Generator) -> Array:
    """The camera's own noise reduction, which is hardest on colour, and its sharpening."""
    grey = luma(noise)
    chroma: Array = noise - grey
    if rng.random() < 0.75:
        chroma = blurred(chroma, log_uniform(rng, 0.7, 4)) * rng.uniform(0.5, 1.3)
    if rng.random() < 0.6:
        kept = rng.uniform(0, 0.4)
        grey = kept * grey + (1 - kept) * blurred(grey, rng.uniform(0.4, 1.3))
    if rng.random() < 0.5:
        grey = grey + rng.uniform(0.2, 1.5) * (grey - blurred(grey, rng.uniform(0.7, 1.8)))
    return grey + chroma
