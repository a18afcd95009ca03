"""The one widget: choose a layer, and get a denoised one above it."""

from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets
from napari.layers import Image
from napari.qt.threading import create_worker
from superqt.utils import ensure_main_thread

from potdenoise.arrays import Array
from potdenoise.engine.settings import Findings, Settings
from potdenoise.filters.registry import DEFAULT_MODEL
from potdenoise.napari.layers import denoise_layer, layer_axes

MODELS = ("fast", "standard", "best")
STEPS = 1000


class DenoiseWidget(widgets.Container):
    def __init__(self, napari_viewer: Any) -> None:
        self._viewer = napari_viewer
        self._worker: Any = None
        self.layer: Any = widgets.create_widget(annotation=Image, label="Layer")
        self.axes = widgets.LineEdit(
            label="Axes",
            tooltip="A letter for each axis: T time, Z depth, C channel, Y, X, S colour, Q other.",
        )
        self.model = widgets.ComboBox(label="Model", choices=MODELS, value=DEFAULT_MODEL)
        self.strength = widgets.FloatSpinBox(label="Strength", value=1, max=10, step=0.1)
        self.sigma = widgets.LineEdit(label="Sigma", tooltip="The noise's deviation, if known.")
        self.sigma.native.setPlaceholderText("estimated")
        self.floats = widgets.CheckBox(text="Result in floats")
        self.button = widgets.PushButton(text="Denoise")
        self.progress = widgets.ProgressBar(label="", max=STEPS)
        self.report = widgets.Label(label="")
        self.report.native.setWordWrap(True)
        inputs = [self.layer, self.axes, self.model, self.strength, self.sigma, self.floats]
        super().__init__(widgets=[*inputs, self.button, self.progress, self.report])
        self.native.layout().addStretch()
        self.layer.changed.connect(self._name_axes)
        self._viewer.dims.events.axis_labels.connect(self._name_axes)
        self.button.clicked.connect(self._start_or_stop)
        self._name_axes()

    def _name_axes(self) -> str:
        """The layer's own are only a placeholder, so that what is typed is never overwritten."""
        layer = self.layer.value
        own = "" if layer is None else layer_axes(layer, self._viewer.dims.axis_labels)
        self.axes.native.setPlaceholderText(own)
        return self.axes.value.strip() or own

    def _start_or_stop(self) -> None:
        if self._worker:
            self._worker.quit()
            return
        try:
            layer, settings = self._chosen_layer(), self._settings()
        except ValueError as error:
            self._fail(error)
            return
        arguments = layer.data, self._name_axes(), settings, self.floats.value, self._advance
        slots = {
            "returned": partial(self._add_layer, layer),
            "errored": self._fail,
            "finished": self._finish,
        }
        self._worker = create_worker(denoise_layer, *arguments, _connect=slots, _start_thread=False)
        self.button.text, self.progress.value, self.report.value = "Stop", 0, ""
        self._worker.start()

    def _chosen_layer(self) -> Any:
        if (layer := self.layer.value) is None:
            raise ValueError("Open an image first.")
        if layer.multiscale:
            raise ValueError("A pyramid may not fit in memory. Run potdenoise denoise on its file.")
        return layer

    def _settings(self) -> Settings:
        text = self.sigma.value.strip()
        try:
            sigma = float(text) if text else None
        except ValueError:
            raise ValueError(f"Sigma must be a number or empty, not {text}.") from None
        return Settings(self.model.value, sigma=sigma, strength=self.strength.value, bands=False)

    def _advance(self, share: float) -> None:
        if self._worker.abort_requested:
            raise CancelledError("Stopped.")
        self._show_progress(share)

    @ensure_main_thread
    def _show_progress(self, share: float) -> None:
        self.progress.value = min(STEPS, round(STEPS * share))

    def _add_layer(self, source: Any, outcome: tuple[Array, Findings]) -> None:
        (result, findings), (_, looks, _) = outcome, source.as_layer_data_tuple()
        looks = {**looks, "name": f"{source.name} denoised", "metadata": dict(source.metadata)}
        self._viewer.add_image(result, **looks | {"visible": True})
        self.progress.value = STEPS
        found = [f"Sigma {np.median(findings.noise or [0]):.4g}", *sorted(findings.treated_as)]
        self.report.value = " ".join([", ".join(found) + ".", *findings.notes])

    def _fail(self, error: Exception) -> None:
        self.progress.value, self.report.value = 0, str(error) or type(error).__name__

    def _finish(self) -> None:
        self._worker, self.button.text = None, "Denoise"
