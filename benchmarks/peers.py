"""Other denoisers, each as a function of a noisy image in 0 to 255, its sigma and a thread count.

Each imports its own part of requirements.txt. Their strengths are the best that a search found at
sigma 25. Those that use one thread for one image get a strip of it for each thread.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from skimage.restoration import denoise_nl_means

from potdenoise.arrays import Array
from potdenoise.image.pixels import as_stored
from potdenoise.noise.colour import opponent_matrix

STRIP_MARGIN = 24


def bm3dcpu(noisy: Array, sigma: float, threads: int) -> Array:
    """vapoursynth-bm3dcpu: two passes at block step 4; for colour, CBM3D on opponent channels."""
    import vapoursynth

    core, colour = vapoursynth.core, noisy.ndim == 3
    core.num_threads = threads
    mixing = opponent_matrix(3 if colour else 1).astype(np.float32)
    settings = {"sigma": 1.35 * sigma, "block_step": 4, "chroma": colour}

    def run(strip: Array) -> Array:
        height, width = strip.shape[:2]
        planes = np.dot(mixing / 255, strip.reshape(height * width, -1).T.astype(np.float32))

        def load(n: int, f: vapoursynth.VideoFrame) -> vapoursynth.VideoFrame:
            frame = f.copy()
            for index, plane in enumerate(planes):
                np.asarray(frame[index])[:] = plane.reshape(height, width)
            return frame

        kind = vapoursynth.YUV444PS if colour else vapoursynth.GRAYS
        blank = core.std.BlankClip(width=width, height=height, format=kind, length=1)
        source = core.std.ModifyFrame(blank, blank, load)
        basic = core.bm3dcpu.BM3D(source, **settings)
        with core.bm3dcpu.BM3D(source, ref=basic, **settings).get_frame(0) as frame:
            result = np.array([frame[index] for index in range(len(planes))])
        return np.dot(result.reshape(len(planes), -1).T, 255 * mixing).reshape(strip.shape)

    return _in_strips(run, noisy, threads)


def bm3d_package(noisy: Array, sigma: float, threads: int) -> Array:
    """The authors' code. Its thresholds expect 0 to 1, and sigma is that of one stored channel."""
    import bm3d

    profile = bm3d.BM3DProfile()
    profile.num_threads = threads
    method = bm3d.bm3d_rgb if noisy.ndim == 3 else bm3d.bm3d
    return 255 * method(noisy / 255, sigma / 255, profile)


def opencv_nl_means(noisy: Array, sigma: float, threads: int) -> Array:
    """It takes 8-bit input. Small windows are both better and faster than its defaults."""
    import cv2

    cv2.setNumThreads(threads)
    patch = 3 if noisy.ndim == 3 else 5
    stored = as_stored(noisy, np.dtype(np.uint8))
    return cv2.fastNlMeansDenoising(stored, None, 1.05 * sigma, patch, searchWindowSize=11)


def skimage_nl_means(noisy: Array, sigma: float, threads: int) -> Array:
    factor, axis = (0.52, 2) if noisy.ndim == 3 else (0.6, None)
    settings = {"patch_size": 5, "patch_distance": 6, "sigma": sigma, "channel_axis": axis}
    run = partial(denoise_nl_means, h=factor * sigma, **settings)
    return _in_strips(run, noisy.astype(np.float32), threads)


def ffdnet_shape(noisy: Array, sigma: float, threads: int) -> Array:
    """FFDNet's layers with random weights, for timing only. The sides must be even."""
    image = np.atleast_3d(noisy).transpose(2, 0, 1)[None].astype(np.float32, order="C") / 255
    level = np.full((1, 1, noisy.shape[0] // 2, noisy.shape[1] // 2), sigma / 255, np.float32)
    return _ffdnet_session(image.shape[1], threads).run(None, {"image": image, "level": level})[0]


@cache
def _ffdnet_session(channels: int, threads: int) -> Any:
    """Batch normalisation is folded into the convolutions, as in the published models."""
    import onnx
    import onnxruntime

    layers, width = (12, 96) if channels == 3 else (15, 64)
    node, rng = onnx.helper.make_node, np.random.default_rng(0)
    nodes = [
        node("SpaceToDepth", ["image"], ["halved"], blocksize=2),
        node("Concat", ["halved", "level"], ["input0"], axis=1),
    ]
    weights = []
    widths = [4 * channels + 1, *[width] * (layers - 1), 4 * channels]
    for layer, (before, after) in enumerate(pairwise(widths)):
        # He's scale keeps the activations away from denormal numbers, which would be slow.
        filters = rng.normal(0, np.sqrt(2 / (9 * before)), (after, before, 3, 3))
        names = [f"filters{layer}", f"bias{layer}"]
        for name, values in zip(names, (filters, np.full(after, 0.01)), strict=True):
            weights.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
        nodes.append(node("Conv", [f"input{layer}", *names], [f"output{layer}"], pads=[1] * 4))
        nodes.append(node("Relu", [f"output{layer}"], [f"input{layer + 1}"]))
    nodes[-1] = node("DepthToSpace", [f"output{layers - 1}"], ["result"], blocksize=2)
    image, level, result = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, depth, None, None])
        for name, depth in (("image", channels), ("level", 1), ("result", channels))
    )
    graph = onnx.helper.make_graph(nodes, "ffdnet", [image, level], [result], weights)
    model = onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid("", 17)]
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its idle threads would spin into the next method's time.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _in_strips(run: Callable[[Array], Array], image: Array, threads: int) -> Array:
    def strip(top: int, bottom: int) -> Array:
        start = max(0, top - STRIP_MARGIN)
        return run(image[start : bottom + STRIP_MARGIN])[top - start : bottom - start]

    edges = np.linspace(0, len(image), threads + 1).astype(int)
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(strip, edges[:-1], edges[1:])))
