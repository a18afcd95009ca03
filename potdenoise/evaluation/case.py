"""One clean image, with whatever noisy or denoised versions of it the caller brought."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from potdenoise.arrays import Array
from potdenoise.image.pixels import checked_image

# Two types' usual scales (1, 255, 4095, 65535) are at least twice this far apart.
UNIT_RATIO = 8


@dataclass(frozen=True)
class Case:
    name: str
    clean: Array  # (height, width) or (height, width, 3)
    noisy: Array | None = None  # of the same shape and units
    result: Array | None = None  # likewise

    @classmethod
    def checked(
        cls,
        name: str,
        clean: ArrayLike,
        noisy: ArrayLike | None = None,
        result: ArrayLike | None = None,
    ) -> "Case":
        """A case whose images can be compared, or a `ValueError` that says why they cannot."""
        try:
            reference = checked_image(clean, "clean image")
            if reference.shape[2:] not in ((), (3,)):
                raise ValueError(f"Shape {reference.shape} is neither grey nor RGB.")
            return cls(
                name,
                reference,
                None if noisy is None else _matched(noisy, reference, "noisy image"),
                None if result is None else _matched(result, reference, "result"),
            )
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error


def _matched(given: ArrayLike, clean: Array, role: str) -> Array:
    image = checked_image(given, role)
    # Many tools save grey as RGB, or RGB that is all grey as grey.
    if image.shape == (*clean.shape, 3) and _is_grey(image):
        image = image[..., 0]
    elif clean.shape == (*image.shape, 3) and _is_grey(clean):
        image = np.dstack([image] * 3)
    if image.shape != clean.shape:
        raise ValueError(
            f"The {role}'s shape is {image.shape}, but the clean image's is {clean.shape}."
        )
    if image.dtype != clean.dtype and _differ_in_units(image, clean):
        raise ValueError(
            f"The {role} ({image.dtype}) and the clean image ({clean.dtype}) are in different "
            "units. Save both with one bit depth."
        )
    return image


def _differ_in_units(first: Array, second: Array) -> bool:
    """Noise can multiply a dark image's mean or a flat one's maximum, but units multiply both."""
    sizes = [(abs(each.mean(dtype=np.float64)), float(each.max())) for each in (first, second)]
    return all(0 < UNIT_RATIO * min(pair) < max(pair) for pair in zip(*sizes, strict=True))


def _is_grey(image: Array) -> bool:
    return bool((image == image[..., :1]).all())
