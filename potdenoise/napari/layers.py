"""From a napari image layer to its denoised pixels, with no widgets."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.arrays import denoise_array
from potdenoise.engine.settings import Findings, Run, Settings
from potdenoise.image.axes import first_of_each
from potdenoise.image.axis_names import LETTERS, axis_role
from potdenoise.image.depth import FLOATS, array_in_type


def layer_axes(layer: Any, viewer_labels: Sequence[str]) -> str:
    """By the layer's labels, or else by those of the viewer's sliders. The last two are a plane."""
    labels = zip(layer.axis_labels[:-2], viewer_labels[-layer.ndim :], strict=False)
    names = (
        LETTERS.get(axis_role(own)) or LETTERS.get(axis_role(shown), "Q") for own, shown in labels
    )
    return first_of_each(names) + "YX" + "S" * layer.rgb


def denoise_layer(
    data: Any, axes: str, settings: Settings, floats: bool, progress: Callable[[float], object]
) -> tuple[Array, Findings]:
    """`progress` is told the share that is done, from any thread, and may raise to stop."""
    pixels, done, lock = np.asanyarray(data), 0, threading.Lock()

    def advance(samples: int) -> None:
        nonlocal done
        with lock:
            done += samples
            progress(done / pixels.size)

    run = Run.begin(settings, advance=advance)
    result = array_in_type(
        pixels, FLOATS if floats else None, lambda each: denoise_array(each, None, axes, run)
    )
    return result, run.findings
