"""Clean scenes to simulate noise on: photos as they come, soft or compressed, and drawings."""

import io
import string
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from potdenoise.arrays import Array

WHITE = 255.0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_scene(
    photos: Sequence[Array],
    side: int,
    channels: int,
    rng: np.random.Generator,
    soft: bool = False,
    sharpening: float = 0.0,
) -> Array:
    """Float32 (side, side, channels) from 0 to 255, from `photos` (height, width, 1 or 3) alike.

    `soft` enlarges the photo, as a camera's own pixels are softer than a published picture's.
    `sharpening` is the amount of an unsharp mask, which comes before any compression.
    """
    kind = rng.random()
    if kind < 0.035:
        scene = drawing(side, rng)
    elif kind < 0.055:
        scene = star_field(side, rng)
    else:
        scene = _photo(photos[int(rng.integers(len(photos)))], side, rng, soft, sharpening)
    if channels == 1 and scene.shape[2] == 3:
        scene = scene @ LUMA[:, None]
    return np.ascontiguousarray(np.broadcast_to(scene, (side, side, channels)), np.float32)


def through_jpeg(image: Array, quality: int, subsampling: int) -> Array:
    """`image` saved and read again. `subsampling` is 0 for 4:4:4, 1 for 4:2:2 and 2 for 4:2:0."""
    pixels = np.rint(image).clip(0, WHITE).astype(np.uint8)
    file = io.BytesIO()
    picture = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
    picture.save(file, "JPEG", quality=quality, subsampling=subsampling)
    return np.asarray(Image.open(file), np.float32).reshape(image.shape)


def compressed(image: Array, lowest_quality: int, rng: np.random.Generator) -> Array:
    return through_jpeg(image, int(rng.integers(lowest_quality, 97)), int(rng.choice([0, 2, 2])))


def _photo(
    photo: Array, side: int, rng: np.random.Generator, soft: bool, sharpening: float
) -> Array:
    zoom = log_uniform(rng, 1.1, 3) if soft else rng.choice([1, rng.uniform(0.5, 1)])
    extent = min(round(side / zoom), *photo.shape[:2])
    crops = [_crop(photo, extent, rng) for _ in range(rng.integers(1, 4))]
    # Blank sky teaches little, so of a few tries keep the one with the most detail.
    scene = max(crops, key=detail).astype(np.float32)
    if extent != side:
        method = Image.Resampling.LANCZOS if rng.random() < 0.5 else Image.Resampling.BICUBIC
        planes = (Image.fromarray(plane) for plane in np.moveaxis(scene, 2, 0))
        scene = np.dstack([np.asarray(plane.resize((side, side), method)) for plane in planes])
    scene = np.rot90(scene[:: rng.choice([1, -1])], int(rng.integers(4)))
    if sharpening:
        blurred = ndimage.gaussian_filter(scene, rng.uniform(0.5, 1.2), axes=(0, 1), truncate=3)
        scene = scene + sharpening * (scene - blurred)
    if not soft and rng.random() < 0.9:  # as most photos have been, with their colour halved
        return through_jpeg(scene, int(rng.integers(75, 99)), 2)
    return scene.clip(0, WHITE)


def _crop(photo: Array, extent: int, rng: np.random.Generator) -> Array:
    top, left = (rng.integers(length - extent + 1) for length in photo.shape[:2])
    return photo[top : top + extent, left : left + extent]


def detail(crop: Array) -> float:
    return float(np.abs(np.diff(crop[::8, :, 0].astype(np.float32))).mean())


def drawing(side: int, rng: np.random.Generator) -> Array:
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


def _colour(rng: np.random.Generator) -> tuple[int, ...]:
    values = rng.integers(256, size=3) if rng.random() < 0.5 else [rng.integers(256)] * 3
    return tuple(int(value) for value in values)


def star_field(side: int, rng: np.random.Generator) -> Array:
    """Points of light, most of them faint, on a dark sky: stars, beads or molecules."""
    count = int(side**2 * log_uniform(rng, 0.001, 0.02))
    points = np.zeros((side, side, 3), np.float32)
    flux = 12 * rng.pareto(0.9, (count, 1)) * rng.uniform(0.7, 1, (count, 3))
    points[*rng.integers(side, size=(2, count))] = flux
    width = log_uniform(rng, 0.6, 2.5)
    stars = ndimage.gaussian_filter(points, width, axes=(0, 1)) * 2 * np.pi * width**2
    return (stars + rng.uniform(5, 60)).clip(0, WHITE)
