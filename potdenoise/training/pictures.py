"""The clean pictures in a user's arrays and files, whether photos or ready-cut patches."""

import logging
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.reading import read_pictures
from potdenoise.training.cascade.recipe import SMALLEST_CROP
from potdenoise.training.choices import Recipe
from potdenoise.training.pot.recipes import COUNTS, PotRecipe

# In flat patches, the pixel below differs by less than this share of what the next row's does.
BELOW_SHARE = 0.7


def read_arrays(path: Path) -> list[Array]:
    if path.suffix.lower() != ".npy":
        return read_pictures(path)
    try:
        return [unflattened(np.asarray(np.lib.format.open_memmap(path, "r")))]
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path}: not a NumPy array of numbers, or a damaged one.") from error


def unflattened(array: Array) -> Array:
    """(count, side * side) as (count, side, side), unless it is one picture of that width."""
    if array.ndim != 2 or array.dtype.kind not in "buif" or len(array) < 2:
        return array
    count, width = array.shape
    if (side := math.isqrt(width)) ** 2 != width or side < 2:
        return array
    rows = np.nan_to_num(array[: 4 * width].astype(np.float64), posinf=0, neginf=0)
    below, next_row = np.abs(rows[:, side:] - rows[:, :-side]), np.abs(np.diff(rows, axis=0))
    flat = count >= 2 * width or below.mean() < BELOW_SHARE * next_row.mean()
    return array.reshape(count, side, side) if flat else array


def training_pictures(arrays: Iterable[tuple[str, Array]], recipe: Recipe) -> Iterator[Array]:
    """The pictures in named arrays. Those too small for the recipe are left out, with a warning."""
    if isinstance(recipe, PotRecipe):
        setting, needed, least = "window", recipe.window, COUNTS["window"][0]
    else:
        setting, needed, least = "crop", recipe.crop or SMALLEST_CROP, SMALLEST_CROP
    small, any_taken = [], False
    for name, array in arrays:
        stack = _stack(array, name)
        if min(stack.shape[1:3]) < needed:
            small.append((name, stack.shape[1], stack.shape[2]))
        else:
            any_taken = True
            yield from stack
    if not small:
        return
    name, height, width = max(small, key=lambda each: min(each[1:]))
    cause = f"{name}: {width} x {height} pixels are too few for a {setting} of {needed}."
    if not any_taken:
        smaller = f", or use --{setting} {min(height, width)}" * (min(height, width) >= least)
        raise ValueError(f"{cause} Give larger images{smaller}.")
    others = f", with {len(small) - 1} more like it" * (len(small) > 1)
    logging.getLogger("potdenoise").warning("%s It is left out%s.", cause, others)


def _stack(array: Array, name: str) -> Array:
    """One picture or several, as (count, height, width) or (count, height, width, 3)."""
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name}: pixels must be integers or floats, not {array.dtype}.")
    square_patches = array.ndim == 3 and array.shape[1] == array.shape[2]
    colour = array.ndim > 2 and array.shape[-1] in (1, 3, 4) and not square_patches
    if array.size == 0 or array.ndim - colour not in (2, 3):
        raise ValueError(f"{name}: the shape {array.shape} is not a picture or a stack of them.")
    stack = array if array.ndim - colour == 3 else array[None]
    stack = stack * np.uint8(255) if stack.dtype == bool else stack
    if not colour:
        return stack
    return stack[..., 0] if stack.shape[-1] == 1 else stack[..., :3]
