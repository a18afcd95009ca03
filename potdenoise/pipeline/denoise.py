"""The Python API for denoising an array."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from potdenoise.noise.model import NoiseModel
from potdenoise.pipeline.job import Job
from potdenoise.pipeline.models import DEFAULT_MODEL, ModelChoice, load_model
from potdenoise.pipeline.picture import Picture, channels_last, pictures
from potdenoise.pipeline.survey import survey
from potdenoise.pixels import masked_like, unmasked
from potdenoise.threads import available_cores, side_by_side, threaded_map

LARGEST_SETTING = 1e60  # the square of sigma times strength must fit in a float


def denoise(
    image: Any,
    sigma: float | None = None,
    model: ModelChoice = DEFAULT_MODEL,
    strength: float = 1.0,
    threads: int | None = None,
    *,
    channel_axis: int | None = None,
    device: str = "cpu",
) -> Any:
    """A denoised copy of `image`, with its shape, dtype and units.

    Args:
        image: (height, width) grey, or (height, width, 3 or 4) RGB or RGBA. Alpha, and pixels that
            are transparent, masked, NaN or infinite, come back as they are. A Dask array gives a
            lazy one.
        sigma: White noise's standard deviation, in the image's units. Without it, the noise is
            estimated for each picture.
        model: "fast", "standard", "best", "paper", "wiener2", a model file or a loaded model.
        strength: Multiplies the noise's standard deviation. 0 returns the input.
        threads: All the available cores by default. It does not change the result.
        channel_axis: Needed for any other shape. Of the remaining axes, the last two are the height
            and width and the others count separate pictures. Three channels are RGB, four are RGBA,
            and any other number are separate grey pictures.
        device: "cpu", or a PyTorch device such as "cuda".
    """
    check_settings(sigma, strength, threads)
    loaded = load_model(model, device)
    if hasattr(image, "rechunk"):
        from potdenoise.pipeline.chunks import denoise_chunks

        return denoise_chunks(image, sigma, loaded, strength, threads, channel_axis)
    plain = unmasked(image)
    source = channels_last(plain, channel_axis)
    result = np.empty(plain.shape, plain.dtype)
    target = channels_last(result, channel_axis)
    if source.shape[-1] == 4:
        target[..., 3] = source[..., 3]
    parts = list(pictures(source))
    area = math.prod(source.shape[-3:-1])
    at_once, share = side_by_side(area, len(parts), threads or available_cores())

    def fill(part: tuple[tuple[Any, ...], Picture]) -> None:
        index, picture = part
        job = Job(loaded, survey(picture, sigma), strength)
        for _ in job.run(picture, target[index], share):
            pass

    for _ in threaded_map(fill, parts, at_once):
        pass
    return masked_like(image, result)


def estimate_noise(image: Any, *, channel_axis: int | None = None) -> NoiseModel:
    """The noise of one grey or colour picture. Its `sigma` is in the image's units."""
    (_, picture), *others = pictures(channels_last(unmasked(image), channel_axis))
    if others:
        raise ValueError(f"The array holds {1 + len(others)} pictures. Give one at a time.")
    return survey(picture).noise


def check_settings(sigma: float | None, strength: float = 1.0, threads: int | None = None) -> None:
    for name, value in (("sigma", 0 if sigma is None else sigma), ("strength", strength)):
        if not isinstance(value, Real) or not 0 <= float(value) <= LARGEST_SETTING:
            raise ValueError(f"{name} must be 0 or more, up to {LARGEST_SETTING}, not {value}.")
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise ValueError(f"threads must be a whole number, 1 or more, not {threads}.")
