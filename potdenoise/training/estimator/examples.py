"""What the estimator is fitted on: files of every sort that users bring, with or without noise."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from potdenoise.arrays import Array
from potdenoise.noise.network import Kind
from potdenoise.noise.sampling import ALIGNMENT, PATCH_SIDE
from potdenoise.training.simulation import sources
from potdenoise.training.simulation.drawings import granules, lattice
from potdenoise.training.simulation.scenes import random_scene, steps_along_rows
from potdenoise.training.simulation.sources import Example, Source
from potdenoise.training.simulation.tools import (
    WHITE,
    fine_detail,
    luma,
    random_choice,
    smooth_field,
    through_jpeg,
)

# Each source's share of the examples, how often it is in colour, and how often its scene is soft.
SOURCES: dict[Source, tuple[float, float, float]] = {
    sources.untouched: (0.225, 0.65, 0.08),
    sources.white: (0.15, 0.4, 0.12),
    sources.compressed_white: (0.035, 0.6, 0.2),
    sources.correlated: (0.045, 0.55, 0.5),
    sources.enlarged: (0.04, 0.4, 0.0),
    sources.camera: (0.07, 0.95, 0.8),
    sources.developed: (0.16, 1.0, 0.8),
    sources.edited: (0.025, 1.0, 0.5),
    sources.film: (0.06, 0.8, 0.95),
    sources.magnitude: (0.035, 0.0, 0.3),
    sources.detector: (0.10, 0.12, 0.7),
    sources.few_photons: (0.025, 0.08, 0.8),
    sources.multiplied: (0.01, 0.0, 0.8),
    sources.speckled: (0.02, 0.65, 0.3),
}
TEXTURE_SHARE = 0.2  # of the crisp scenes
# Other scenes are resized and compressed anew, which a clean photo that a user brings is not.
UNEDITED_SHARE = 0.3
LOW_LIGHT = 55  # a mean, below which a published photo often holds some noise of its own


def random_example(photos: Sequence[Array], side: int, rng: Generator) -> Example:
    """From colour `photos` (height, width, 3). `side` is a multiple of 32."""
    source = random_choice({each: share for each, (share, _, _) in SOURCES.items()}, rng)
    _, colour, soft = SOURCES[source]
    channels = 3 if rng.random() < colour else 1
    photo = photos[int(rng.integers(len(photos)))]
    if rng.random() < UNEDITED_SHARE and photo[::16, ::16].mean() > LOW_LIGHT:
        scene = _unedited(photo, side, rng)
        scene = scene if channels == 3 else np.rint(luma(scene))
        return Example(Kind.NONE, scene, scene) if rng.random() < 0.55 else source(scene, rng)
    return source(_scene(photos, side, channels, rng.random() < soft, rng), rng)


def random_gain(side: int, rng: Generator) -> Array:
    """(side, side) a factor on the noise's deviation: of a lens, a flat field or stitching."""
    down, across = np.indices((side, side), np.float32) / side - rng.normal(0.5, 0.15, (2, 1, 1))
    kind = rng.random()
    if kind < 0.3:
        return 1 + rng.uniform(1, 10) * (down**2 + across**2)
    if kind < 0.55:
        return np.exp(rng.uniform(0.15, 0.6) * smooth_field(side, int(rng.integers(2, 5)), rng))
    angle = rng.uniform(0, np.pi) if rng.random() < 0.25 else rng.integers(2) * np.pi / 2
    part = (down * np.cos(angle) + across * np.sin(angle) > 0).astype(int)
    if rng.random() < 0.35:
        part += 2 * (across * np.cos(angle) - down * np.sin(angle) > 0)
    gains = np.exp(rng.uniform(-1.6, 0, 4))
    gains[0] *= rng.random() < 0.75  # or this part has no noise at all
    return gains[part] / gains.max()


def favouring_texture(photos: Sequence[Array]) -> list[Array]:
    """`photos`, with more copies of the fifth that have the least of flat ground."""
    return [*photos, *2 * sorted(photos, key=_calmest_detail)[len(photos) * 4 // 5 :]]


def _calmest_detail(photo: Array) -> float:
    return float(np.quantile(ndimage.uniform_filter1d(steps_along_rows(photo), 32), 0.15))


def _unedited(photo: Array, side: int, rng: Generator) -> Array:
    """One crop, or patches from all over, on the grid of the photo's own JPEG blocks."""
    patch = PATCH_SIDE if side % PATCH_SIDE == 0 and rng.random() < 0.4 else side
    photo = np.pad(photo, [(0, max(0, side - n)) for n in photo.shape[:2]] + [(0, 0)], "symmetric")
    starts = (
        np.sort(rng.integers((n - patch) // ALIGNMENT + 1, size=side // patch)) * ALIGNMENT
        for n in photo.shape[:2]
    )
    scene = photo[np.ix_(*(np.add.outer(each, range(patch)).ravel() for each in starts))]
    return np.rot90(scene[:: rng.choice([1, -1])], int(rng.integers(4))).astype(np.float32, "C")


def _texture(photos: Sequence[Array], side: int, channels: int, rng: Generator) -> Array:
    """Sand, or the busiest of some small crops, over the frame, around a subject or not."""
    if rng.random() < 0.4:
        scene = through_jpeg(granules(side, rng), int(rng.integers(85, 99)), 2)
        scene = scene if channels == 3 else luma(scene)
    else:
        crops = (random_scene(photos, 64, channels, rng) for _ in range(rng.integers(2, 9)))
        scene = np.pad(max(crops, key=_calmest_detail), [(side, 0), (side, 0), (0, 0)], "symmetric")
        scene = scene[7 : 7 + side, 7 : 7 + side]
        scene = scene * np.exp(rng.uniform(0, 0.2) * smooth_field(side, 3, rng))[..., None]
    subject = smooth_field(side, 3, rng)[..., None] > rng.uniform(0, 1.6)
    return np.where(subject, random_scene(photos, side, channels, rng), scene)


def _scene(photos: Sequence[Array], side: int, channels: int, soft: bool, rng: Generator) -> Array:
    if rng.random() < 0.02:
        return lattice(side, rng)[..., :channels]
    photo = [photos[int(rng.integers(len(photos)))]]
    if not soft and rng.random() < TEXTURE_SHARE:
        scene = _texture(photos, side, channels, rng)
    elif side >= 128 and rng.random() < 0.6:  # many places, as a large image's sample has
        count = 2 if rng.random() < 0.4 else side // 64
        parts = [random_scene(photo, side // count, channels, rng, soft) for _ in range(count**2)]
        # Light and dark parts lie together, as sky and ground do.
        parts = sorted(parts, key=np.mean, reverse=True) if rng.random() < 0.5 else parts
        scene = np.vstack([np.hstack(parts[at::][:count]) for at in range(0, count**2, count)])
    else:
        scene = random_scene(photo, side, channels, rng, soft)
    if rng.random() < (0.06 if soft else 0.2):  # texture all over, the hardest to tell from noise
        other = random_scene(photos, side, channels, rng, soft)
        scene = scene + rng.uniform(0.4, 1) * fine_detail(other, 9)
    if rng.random() < (0.25 if soft else 0.4):
        scene = scene + rng.uniform(0.2, 1.2) * fine_detail(scene)
    if channels == 3 and rng.random() < 0.4:
        grey = luma(scene)
        scene = grey + rng.uniform(0.3, 2) * (scene - grey)
    if rng.random() < 0.3:
        scene = (scene - rng.uniform(0, 30)) * rng.uniform(0.7, 1.4)
    return scene.clip(0, WHITE)
