"""What scenes and noises are both made with."""

import io

import numpy as np
from PIL import Image

from potdenoise.arrays import Array

WHITE = 255.0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def resized(image: Array, side: int, rng: np.random.Generator) -> Array:
    """Float32 (height, width, channels) as (side, side, channels), by a sharp interpolation."""
    method = Image.Resampling.LANCZOS if rng.random() < 0.5 else Image.Resampling.BICUBIC
    planes = (Image.fromarray(plane) for plane in np.moveaxis(image, 2, 0))
    return np.dstack([np.asarray(plane.resize((side, side), method)) for plane in planes])


def smooth_field(side: int, cells: int, rng: np.random.Generator) -> Array:
    """(side, side) of about unit deviation, with `cells` rises and falls along each side."""
    return resized(rng.standard_normal((cells, cells, 1), np.float32), side, rng)[..., 0]


def through_jpeg(image: Array, quality: int, subsampling: int) -> Array:
    """`image` saved and read again. `subsampling` is 0 for 4:4:4, 1 for 4:2:2 and 2 for 4:2:0."""
    pixels = np.rint(image).clip(0, WHITE).astype(np.uint8)
    file = io.BytesIO()
    picture = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
    picture.save(file, "JPEG", quality=quality, subsampling=subsampling)
    return np.asarray(Image.open(file), np.float32).reshape(image.shape)


def compressed(image: Array, lowest_quality: int, rng: np.random.Generator) -> Array:
    return through_jpeg(image, int(rng.integers(lowest_quality, 97)), int(rng.choice([0, 2, 2])))
