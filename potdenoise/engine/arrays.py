"""The Python API for denoising an array."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from potdenoise.engine.result import Result
from potdenoise.engine.settings import Run, Settings
from potdenoise.engine.survey import page_noise
from potdenoise.filters.registry import DEFAULT_MODEL, ModelChoice
from potdenoise.image.axes import Axes, array_image
from potdenoise.image.depth import array_in_type, in_floats, in_type, parse_dtype
from potdenoise.image.pixels import masked_like, unmasked
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.saving import load_noise


def denoise(
    image: Any,
    sigma: float | None = None,
    model: ModelChoice = DEFAULT_MODEL,
    strength: float = 1.0,
    threads: int | None = None,
    *,
    channel_axis: int | None = None,
    axes: str | None = None,
    noise: NoiseModel | str | os.PathLike[str] | None = None,
    chroma: float | None = None,
    keep_flux: bool | None = None,
    hot_pixels: bool | None = None,
    stripes: bool = False,
    neighbours: bool | None = None,
    dtype: Any = None,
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
        strength: Above 1, multiplies the noise's standard deviation. Below 1, that share of the
            noise is removed, and the rest stays as grain. 0 returns the input.
        threads: All the available cores by default. It does not change the result.
        channel_axis: Needed for any other shape. Of the remaining axes, the last two are the height
            and width and the others count separate pictures. Three channels are RGB, four are RGBA,
            and any other number are separate grey pictures.
        axes: In place of `channel_axis`, a letter for each axis, such as "TZCYX". S is the samples
            of a colour, and Q any other axis.
        noise: A `NoiseModel`, or a file that one was saved to, in place of the estimate.
        chroma: The same as `strength`, for colour alone.
        keep_flux: Keep the flux of faint sources. By default, for fields of point sources.
        hot_pixels: Mend single pixels that no optics could make. By default, for mosaics.
        stripes: Remove each row's and each column's own offset.
        neighbours: Use the neighbouring frames or slices. By default, along an axis T or Z.
        dtype: "float32", in the image's units, or "uint16", to which 8 bits are stretched.
        device: "cpu", or a PyTorch device such as "cuda".
    """
    settings = Settings(
        model=model,
        device=device,
        sigma=sigma,
        noise=load_noise(noise),
        strength=strength,
        bands=False,
        chroma=chroma,
        keep_flux=keep_flux,
        hot_pixels=hot_pixels,
        stripes=stripes,
        neighbours=neighbours,
    )
    run = Run.begin(settings, threads)
    if hasattr(image, "rechunk"):
        from potdenoise.engine.chunks import denoise_chunks

        work, run = denoise_chunks, replace(run, threads=threads or 1)
    else:
        work, image = denoise_array, np.asanyarray(image)
    return array_in_type(
        image, parse_dtype(dtype), lambda pixels: work(pixels, channel_axis, axes, run)
    )


def denoise_array(image: Any, channel_axis: int | None, names: str | None, run: Run) -> Any:
    """The work of `denoise` on an array in memory."""
    plain = unmasked(image)
    layout = Axes.of_array(plain, channel_axis, names)
    pages = Result(array_image(plain, layout), run).image.pages
    if len(pages) == 1 and layout.order == sorted(layout.order):  # which spares a copy
        result = pages[0].load().reshape(plain.shape).astype(plain.dtype, copy=False)
    else:
        layout.fill(result := np.empty(plain.shape, plain.dtype), pages)
    return masked_like(image, result)


def merge(
    frames: Any,
    reference: int = 0,
    *,
    threads: int | None = None,
    dtype: Any = None,
    **options: Any,
) -> Any:
    """One denoised picture from a burst, with no ghosts where things moved.

    Args:
        frames: Grey or colour pictures of one shape and dtype: a list, or an array of them.
        reference: The index of the frame that the others are aligned to.
        threads, dtype, options: As for `denoise`: sigma, noise, model, strength, chroma,
            keep_flux, hot_pixels, stripes and device.
    """
    # OpenCV is slow to import.
    from potdenoise.engine.frames.burst import check_reference, merged, shots_like

    options["noise"] = load_noise(options.get("noise"))
    run, asked = Run.begin(Settings(**options), threads), parse_dtype(dtype)
    arrays = [np.asanyarray(frame) for frame in frames]
    check_reference(reference, len(arrays))
    chosen = arrays.pop(reference)
    own, *others = (
        in_floats(array_image(plain, Axes.of_array(plain, None)), asked)
        for plain in map(unmasked, [chosen, *arrays])
    )
    shots = shots_like(own.pages[0], (other.pages[0] for other in others))
    result = in_type(merged(own, own.pages[0], shots, run), asked)
    pixels = result.pages[0].load().reshape(chosen.shape)
    return masked_like(chosen.astype(asked or chosen.dtype, copy=False), pixels)


def estimate_noise(
    image: Any, *, channel_axis: int | None = None, axes: str | None = None
) -> NoiseModel:
    """The noise of one grey or colour picture. Its `sigma` is in the image's units."""
    plain = unmasked(image)
    pages = array_image(plain, Axes.of_array(plain, channel_axis, axes)).pages
    if (count := len(pages) * len(pages[0].layers)) > 1:
        raise ValueError(f"The array holds {count} pictures. Give one, such as array[0].")
    return page_noise(pages[0])
