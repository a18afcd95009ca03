"""One clean image, with whatever noisy or denoised versions of it the caller brought."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from potdenoise.arrays import Array
from potdenoise.image.axes import Axes, array_image
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Image, naming
from potdenoise.image.pixels import checked_image
from potdenoise.image.samples import pictures_of

# Two types' usual scales (1, 255, 4095, 65535) are at least twice this far apart.
UNIT_RATIO = 8
ROLES = {"clean": "clean image", "noisy": "noisy image", "result": "result"}


@dataclass(frozen=True)
class Reference:
    """One clean picture, which is scored as an image of its own."""

    name: str
    pixels: Array  # (height, width) or (height, width, 3), all finite
    hidden: Array | None  # (height, width) transparent or without data, so never denoised

    def matched(self, given: ArrayLike, role: str) -> Array:
        """`given` in this picture's shape."""
        image, clean = _finite(given, self.hidden, role), self.pixels
        # Many tools save grey as RGB, or RGB that is all grey as grey.
        if image.shape == (*clean.shape, 3) and _is_grey(image):
            image = image[..., 0]
        elif clean.shape == (*image.shape, 3) and _is_grey(clean):
            image = np.dstack([image] * 3)
        if image.shape != clean.shape:
            raise ValueError(
                f"The {role}'s shape is {image.shape}, but the clean image's is {clean.shape}."
            )
        return image


@dataclass(frozen=True)
class Case:
    """Images with their pixels in memory, and with all that their files say of them."""

    name: str
    references: list[Reference]
    clean: Image
    noisy: Image | None = None  # with pictures of the same shapes and units
    result: Image | None = None  # likewise

    @classmethod
    def checked(cls, name: str, clean: Image, **partners: Image) -> Self:
        """A case whose images can be compared, or a `ValueError` that says why they cannot."""
        with naming(name, ValueError):
            references = _references(name, clean)
            for role, image in partners.items():
                _check_partner(references, list(pictures_of(image)), ROLES[role])
        return cls(name, references, clean, **partners)

    @classmethod
    def of_arrays(cls, name: str, **arrays: ArrayLike) -> Self:
        with naming(name, ValueError):
            images = {role: _as_image(array, ROLES[role]) for role, array in arrays.items()}
        return cls.checked(name, **images)


def _as_image(given: ArrayLike, role: str) -> Image:
    array = np.asarray(given)
    if array.ndim < 2 or array.shape[2:] not in ((), (3,)):
        raise ValueError(f"The {role}'s shape {array.shape} is neither grey nor RGB.")
    return array_image(array, Axes.of_array(array, None))


def _references(name: str, clean: Image) -> list[Reference]:
    masks = [
        hidden_pixels(page.load(), page, layer)
        for page in clean.main_pages
        for layer in page.layers[: 1 if page.colour in ("CMYK", "Lab") else None]
    ]
    if any(hidden is not None and hidden.all() for hidden in masks):
        raise ValueError("A clean picture is wholly transparent or without data. Leave it out.")
    return [
        Reference(
            name if len(masks) == 1 else f"{name} page {number}",
            _finite(picture, hidden, ROLES["clean"]),
            hidden,
        )
        for number, (picture, hidden) in enumerate(zip(pictures_of(clean), masks, strict=True), 1)
    ]


def _finite(given: ArrayLike, hidden: Array | None, role: str) -> Array:
    """Hidden pixels may be NaN or infinite, and then become 0."""
    image = np.asarray(given)
    fits = hidden is not None and hidden.shape == image.shape[:2] and image.dtype.kind == "f"
    if fits and not np.isfinite(image[hidden]).all():
        image = image.copy()
        image[hidden] = np.nan_to_num(image[hidden], posinf=0, neginf=0)
    return checked_image(image, role)


def _check_partner(references: list[Reference], pictures: list[Array], role: str) -> None:
    if len(pictures) != len(references):
        raise ValueError(
            f"The {role} has {len(pictures)} pages, but the clean image has {len(references)}."
        )
    for reference, picture in zip(references, pictures, strict=True):
        image, clean = reference.matched(picture, role), reference.pixels
        if image.dtype != clean.dtype and _differ_in_units(image, clean):
            raise ValueError(
                f"The {role} ({image.dtype}) and the clean image ({clean.dtype}) are in different "
                "units. Save both with one bit depth."
            )


def _differ_in_units(first: Array, second: Array) -> bool:
    """Noise can multiply a dark image's mean or a flat one's maximum, but units multiply both."""
    sizes = [(abs(each.mean(dtype=np.float64)), float(each.max())) for each in (first, second)]
    return all(0 < UNIT_RATIO * min(pair) < max(pair) for pair in zip(*sizes, strict=True))


def _is_grey(image: Array) -> bool:
    return bool((image == image[..., :1]).all())
