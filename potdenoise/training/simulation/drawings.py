"""Scenes that no photo shows: text, patterns, lattices and points of light."""

import string

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from potdenoise.arrays import Array
from potdenoise.training.simulation.tools import WHITE, log_uniform, smooth_field


def drawing(side: int, rng: Generator) -> Array:
    """Text, lines and boxes on a plain or graded ground."""
    ink, paper = _colour(rng), _colour(rng)
    fine = int(rng.choice([1, 2]))  # drawn at twice the size and reduced, edges are smooth
    extent = side * fine
    picture = Image.new("RGB", (extent, extent), paper)
    pen = ImageDraw.Draw(picture)
    for _ in range(rng.integers(20)):
        left, right, top, bottom = np.sort(rng.integers(extent, size=(2, 2))).ravel().tolist()
        shape = (pen.line, pen.rectangle, pen.ellipse)[rng.integers(3)]
        box, width = (left, top, right, bottom), int(rng.integers(1, 4))
        if shape == pen.line or rng.random() < 0.2:
            shape(box, fill=_colour(rng), width=width)
        else:
            shape(box, outline=ink, width=width)  # type: ignore[call-arg]
    size = int(log_uniform(rng, 9, 36)) * fine
    font = ImageFont.load_default(size)
    letters = list(string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + " " * 20)
    for top in range(int(rng.integers(extent // 2)), extent, round(size * 1.3)):
        pen.text((0, top), "".join(rng.choice(letters, 2 * extent // size)), ink, font)
    scene = np.rot90(np.asarray(picture.reduce(fine), np.float32), int(rng.integers(4)))
    shading = np.linspace(1, rng.choice([1, rng.uniform(0.5, 1)]), side, dtype=np.float32)
    return scene * shading[:, None]


def _colour(rng: Generator) -> tuple[int, ...]:
    values = rng.integers(256, size=3) if rng.random() < 0.5 else [rng.integers(256)] * 3
    return tuple(int(value) for value in values)


def star_field(side: int, rng: Generator) -> Array:
    """Points of light, most of them faint, on a dark sky: stars, beads or molecules."""
    count = int(side**2 * log_uniform(rng, 0.001, 0.02))
    points = np.zeros((side, side, 3), np.float32)
    flux = 12 * rng.pareto(0.9, (count, 1)) * rng.uniform(0.7, 1, (count, 3))
    points[*rng.integers(side, size=(2, count))] = flux
    width = log_uniform(rng, 0.6, 2.5)
    stars = ndimage.gaussian_filter(points, width, axes=(0, 1)) * 2 * np.pi * width**2
    return (stars + rng.uniform(5, 60)).clip(0, WHITE)


def pattern(side: int, rng: Generator) -> Array:
    """A gradient, rings, a grating or a chequerboard between two colours."""
    down, across = np.indices((side, side), np.float32) - rng.uniform(0, side, (2, 1, 1))
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    along = down * np.sin(angle) + across * np.cos(angle)
    radius, period = np.hypot(down, across), log_uniform(rng, 1, 40)
    wave = [
        along,
        radius,
        np.sin(along / period * 2),
        np.sin(radius**2 / side / period),
        (down // round(period) + across // round(period)) % 2,
    ][rng.integers(5)]
    first, last = rng.uniform(0, WHITE, (2, rng.choice([1, 3]))) * np.ones(3)
    share = (wave - wave.min()) / (np.ptp(wave) or 1)
    return (first + share[..., None] * (last - first)).astype(np.float32)


def lattice(side: int, rng: Generator) -> Array:
    """One to three crossed waves of slowly changing depth: a crystal, a weave or a screen."""
    down, across = np.indices((side, side), np.float32) * (2 * np.pi / log_uniform(rng, 2.4, 14))
    angles = rng.uniform(0, np.pi) + rng.uniform(0.7, 1.6) * np.arange(rng.integers(1, 4))
    waves = np.mean([np.cos(down * np.sin(a) + across * np.cos(a)) for a in angles], axis=0)
    waves += rng.random() ** 2 * waves**2
    depth = log_uniform(rng, 12, 110) * np.exp(rng.uniform(0, 0.5) * smooth_field(side, 4, rng))
    scene = WHITE / 2 + (depth * waves)[..., None] * rng.uniform(0.7, 1, 3)
    return scene.clip(0, WHITE).astype(np.float32)


def granules(side: int, rng: Generator) -> Array:
    """(side, side, 3) of sand or stone under a slanting light, coarser where it is nearer."""
    width, angle = log_uniform(rng, 0.45, 1.2), rng.uniform(0, 2 * np.pi)
    slope = np.linspace(-1, 1, side)[:, None] * rng.uniform(0.2, 1)
    near = slope + 0.3 * smooth_field(side, 3, rng)
    stretch = np.array([rng.uniform(0.6, 1), 1])
    layers = []
    for scale in width, width * rng.uniform(1.3, 2.2):
        draws = rng.normal(size=(2, side, side))
        relief, shade = ndimage.gaussian_filter(draws, (0, *scale * stretch))
        down, across = np.gradient(relief)
        lit = down * np.sin(angle) + across * np.cos(angle)
        layer = rng.uniform(0.2, 1) * lit / lit.std() + shade / shade.std()
        layers.append(layer / layer.std())
    share = (0.5 + near / 2).clip(0, 1)
    grains = np.sinh(0.4 * ((1 - share) * layers[0] + share * layers[1]) + rng.uniform(-0.6, 0.3))
    grains = (grains - grains.mean()) / grains.std() * log_uniform(rng, 0.04, 0.25)
    grains *= np.exp(rng.uniform(0.05, 0.3) * smooth_field(side, int(rng.integers(3, 14)), rng))
    light = np.exp(rng.uniform(0.02, 0.15) * smooth_field(side, int(rng.integers(3, 16)), rng))
    colour = rng.uniform(60, 190) * rng.uniform(0.75, 1.1, 3)
    return (((1 + grains) * light)[..., None] * colour).clip(0, WHITE).astype(np.float32)


def lights(side: int, rng: Generator) -> Array:
    """(side, side, 3) to add to a scene: hot pixels, stars or lamps, up to far beyond white."""
    count = max(1, int(side**2 * log_uniform(rng, 1e-4, 1.5e-3)))
    glow = np.zeros((side, side, 3), np.float32)
    heights = np.exp(rng.uniform(np.log(100), np.log(log_uniform(rng, 1e3, 3e5)), (count, 1)))
    glow[*rng.integers(side, size=(2, count))] = heights * rng.uniform(0.5, 1, (count, 3))
    kind = rng.random()
    if kind < 0.3:
        width = log_uniform(rng, 0.5, 2.5)
        return ndimage.gaussian_filter(glow, width, axes=(0, 1)) * np.float32(2 * np.pi * width**2)
    if kind < 0.55:
        return ndimage.maximum_filter(glow * (rng.random((side, side, 1)) < 0.25), (24, 24, 1))
    return glow
