"""What scenes and noises are both made with."""

import io
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from potdenoise.arrays import Array
from potdenoise.noise.colour import opponent_matrix

Choice = TypeVar("Choice")

WHITE = 255.0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_choice(shares: Mapping[Choice, float], rng: Generator) -> Choice:
    chances = np.array(list(shares.values()))
    return list(shares)[rng.choice(len(shares), p=chances / chances.sum())]


def opponent_planes(image: Array) -> Array:
    """(height, width, samples) to (planes, height, width)."""
    return np.tensordot(opponent_matrix(image.shape[2]).astype(np.float32), image, (1, 2))


def channel_mean(image: Array) -> Array:
    """NumPy's own is slow along so short an axis."""
    return image @ np.full(image.shape[2], 1 / image.shape[2], image.dtype)


def luma(image: Array) -> Array:
    """(height, width, 3) to (height, width, 1)."""
    return image @ LUMA[:, None]


def blurred(image: Array, width: float, truncate: float = 3) -> Array:
    """Each channel under a Gaussian, which ends at `truncate` widths."""
    return ndimage.gaussian_filter(image, width, axes=(0, 1), truncate=truncate)


def fine_detail(image: Array, side: int = 3) -> Array:
    """What a square mean takes out of each channel."""
    return image - ndimage.uniform_filter(image, (side, side, 1))


def resized(image: Array, side: int, rng: Generator) -> Array:
    """Float32 (height, width, channels) as (side, side, channels), by a sharp interpolation."""
    method = Image.Resampling.LANCZOS if rng.random() < 0.5 else Image.Resampling.BICUBIC
    planes = (Image.fromarray(plane) for plane in np.moveaxis(image, 2, 0))
    return np.dstack([np.asarray(plane.resize((side, side), method)) for plane in planes])


def smooth_field(side: int, cells: int, rng: Generator) -> Array:
    """(side, side) of about unit deviation, with `cells` rises and falls along each side."""
    return resized(rng.standard_normal((cells, cells, 1), np.float32), side, rng)[..., 0]


def through_jpeg(image: Array, quality: int, subsampling: int) -> Array:
    """`image` saved and read again. `subsampling` is 0 for 4:4:4, 1 for 4:2:2 and 2 for 4:2:0."""
    pixels = np.rint(image).clip(0, WHITE).astype(np.uint8)
    file = io.BytesIO()
    picture = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
    picture.save(file, "JPEG", quality=quality, subsampling=subsampling)
    return np.asarray(Image.open(file), np.float32).reshape(image.shape)


def compressed(image: Array, lowest_quality: int, rng: Generator) -> Array:
    return through_jpeg(image, int(rng.integers(lowest_quality, 97)), int(rng.choice([0, 2, 2])))
