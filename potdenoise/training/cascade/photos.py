"""A user's clean images, made ready for training a cascade."""

from collections.abc import Sequence

import numpy as np

from potdenoise.arrays import Array
from potdenoise.training.cascade.recipe import SMALLEST_CROP, USUAL_CROP
from potdenoise.training.simulation.scenes import detail
from potdenoise.training.simulation.tools import WHITE

HOLD_OUT_EVERY = 25
MEAN_COPIES = 8


def choose_channels(images: Sequence[Array], wanted: str) -> str:
    if wanted != "auto":
        return wanted
    coloured = sum(image.ndim == 3 and bool(np.ptp(image[::4, ::4], 2).any()) for image in images)
    return "colour" if 2 * coloured > len(images) else "grey"


def split_photos(images: Sequence[Array], crop: int) -> tuple[list[Array], list[Array]]:
    """Photos to train on, and others to validate on. A single image is cut in two."""
    photos = [_photo(image) for image in images]
    photos = [photo for photo in photos if np.ptp(photo[..., 0]) > 0]
    if not photos:
        raise ValueError(
            "There is nothing to learn: no images, or only flat ones. Train on photos."
        )
    if len(photos) == 1:
        axis = int(np.argmax(photos[0].shape[:2]))
        extent = photos[0].shape[axis]
        photos = np.split(photos[0], [max(min(crop, extent // 2), extent // 5)], axis)
    training = [photo for index, photo in enumerate(photos) if index % HOLD_OUT_EVERY]
    return training, photos[::HOLD_OUT_EVERY]


def choose_crop(photos: Sequence[Array], wanted: int | None, period: int) -> int:
    least = max(SMALLEST_CROP, 2 * period)
    if wanted is not None and (wanted % period or wanted < least):
        raise ValueError(f"crop must be a multiple of {period}, and {least} or more.")
    smallest = min(min(photo.shape[:2]) for photo in photos)
    crop = wanted or max(least, min(USUAL_CROP, smallest) // period * period)
    if smallest < crop:
        raise ValueError(
            f"An image leaves {smallest} pixels for crops of {crop}. "
            f"Give larger images{', or a smaller --crop' * (crop > least)}."
        )
    return crop


def favouring_detail(photos: Sequence[Array]) -> list[Array]:
    """Each photo once or more, in proportion to its detail, since blank ground teaches little."""
    details = np.array([detail(photo) for photo in photos]) + 1e-6
    counts = np.ceil(MEAN_COPIES * details / details.mean()).astype(int)
    return [photo for photo, count in zip(photos, counts, strict=True) for _ in range(count)]


def _photo(image: Array) -> Array:
    """(height, width, 1 or 3) from 0 to 255, the range that noise is simulated for."""
    photo = np.atleast_3d(image)
    if photo.dtype == np.uint8:
        return photo
    finite = np.isfinite(photo)
    low, high = np.percentile(photo[finite], [0.01, 99.99]) if finite.any() else (0, 0)
    stretched = (np.where(finite, photo, low) - low) * (WHITE / ((high - low) or 1))
    return stretched.clip(0, WHITE).astype(np.float32)
