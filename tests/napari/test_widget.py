"""The plugin in a real viewer. It needs a display, such as that of `xvfb-run`."""

import threading
import time
from pathlib import Path

import numpy as np
import pytest

import potdenoise

napari = pytest.importorskip("napari")


@pytest.fixture(scope="module")
def window():
    from npe2 import PluginManager, PluginManifest

    if "potdenoise" not in (plugins := PluginManager.instance()):  # run from a clone
        manifest = Path(potdenoise.__file__).parent / "napari/napari.yaml"
        plugins.register(PluginManifest.from_file(manifest))
    viewer = napari.Viewer(show=False)
    yield viewer, viewer.window.add_plugin_dock_widget("potdenoise")[1]
    viewer.close()


@pytest.fixture
def opened(window):
    viewer, widget = window
    viewer.layers.clear()
    viewer.dims.reset()
    widget.axes.value = ""
    widget.model.value, widget.sigma.value, widget.floats.value = "fast", "20", False
    return window


def finish(widget):
    from qtpy.QtWidgets import QApplication

    deadline = time.monotonic() + 120
    while widget.button.text != "Denoise":
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.01)


def denoise(widget):
    widget.button.native.click()
    finish(widget)


def test_a_stack_is_denoised_by_its_axes_and_looks_as_its_source_does(opened, photo):
    viewer, widget = opened
    stack, shown = np.moveaxis(photo, -1, 0), []
    looks = {"scale": (5, 0.5, 0.5), "colormap": "green", "contrast_limits": (9, 99)}
    viewer.add_image(stack, name="cells", axis_labels=("time", "y", "x"), **looks)
    assert widget.axes.native.placeholderText() == "TYX"
    widget.progress.changed.connect(lambda at: shown.append((at, threading.current_thread())))
    denoise(widget)
    result = viewer.layers["cells denoised"]
    assert (result.data == potdenoise.denoise(stack, 20, "fast", axes="TYX")).all()
    assert (tuple(result.scale), result.colormap.name) == ((5, 0.5, 0.5), "green")
    assert tuple(result.contrast_limits) == (9, 99) and widget.report.value.startswith("Sigma")
    assert shown[-1][0] == 1000 and {thread for _, thread in shown} == {threading.main_thread()}


def test_colour_in_floats_with_the_viewers_labels(opened, photo):
    viewer, widget = opened
    viewer.add_image(burst := np.stack([photo] * 2), rgb=True)
    assert widget.axes.native.placeholderText() == "QYXS"
    viewer.dims.axis_labels = ("z", "y", "x")
    widget.floats.value = True
    denoise(widget)
    wanted = potdenoise.denoise(burst, 20, "fast", axes="ZYXS", dtype="float32")
    assert viewer.layers[-1].rgb and (viewer.layers[-1].data == wanted).all()


def test_the_work_is_off_the_main_thread_and_can_be_stopped(opened, photo, monkeypatch):
    from potdenoise.napari import layers

    viewer, widget = opened
    clicked, work = threading.Event(), layers.denoise_array
    monkeypatch.setattr(layers, "denoise_array", lambda *given: clicked.wait(9) and work(*given))
    viewer.add_image(photo)
    widget.button.native.click()
    assert widget.button.text == "Stop"
    widget.button.native.click()
    clicked.set()
    finish(widget)
    assert len(viewer.layers) == 1 and widget.report.value == "Stopped."


def test_mistakes_are_named_in_the_widget(opened, photo):
    viewer, widget = opened
    denoise(widget)
    assert widget.report.value == "Open an image first."
    viewer.add_image(photo[..., 0])
    widget.axes.value = "TYX"
    denoise(widget)
    assert "do not fit the shape" in widget.report.value
    widget.sigma.value = "some"
    denoise(widget)
    assert "must be a number" in widget.report.value and len(viewer.layers) == 1
