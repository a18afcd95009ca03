"""A real scheduler and two worker processes, on loopback."""

import os
import socket
from pathlib import Path

import numpy as np
import zarr
from distributed import LocalCluster
from PIL import Image

import potdenoise
from potdenoise.batch import cluster
from potdenoise.files.zarrs import writer as zarrs


def test_a_cluster_gives_the_local_result_although_a_worker_dies(denoise_files, photo, monkeypatch):
    mark = Path("died").absolute()

    def die_once(*arguments):
        from potdenoise.batch.cluster import _fill  # in a worker, still the real one

        findings = _fill(*arguments)
        if arguments[-1][0].box[0].start and not mark.exists():
            mark.touch()
            os._exit(1)
        return findings

    monkeypatch.setattr(cluster, "_fill", die_once)
    monkeypatch.setattr(zarrs, "BLOCK_SAMPLES", 1000)
    photo = np.tile(photo, (2, 7, 1))  # wider than a cascade's margins
    zarr.create_array("in.zarr", data=photo, chunks=(48, 64, 3))
    Image.fromarray(photo).save("a.png")
    Path("b.png").write_text("no image")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as running:
        address = running.scheduler_address
        batch = denoise_files("a.png", "b.png", "-o", "out", "--scheduler", address, status=1)
        denoise_files("in.zarr", "-o", "out.zarr", "--scheduler", address)
        denoise_files("in.zarr", "-o", "deep.zarr", "--scheduler", address, "--dtype", "uint16")
    deep = potdenoise.denoise(photo, model="fast", dtype="uint16")
    assert (zarr.open_array("deep.zarr")[:] == deep).all()
    wanted = potdenoise.denoise(photo, model="fast")
    assert mark.exists() and (zarr.open_array("out.zarr")[:] == wanted).all()
    assert (np.asarray(Image.open("out/a.png")) == wanted).all()
    assert batch.stderr.endswith("1 denoised, 1 failed.\n")


def test_an_unreachable_scheduler_is_one_clear_line(denoise_files, photo, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    Image.fromarray(photo).save("a.png")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        (line,) = denoise_files("a.png", "--scheduler", address, status=1).stderr.splitlines()
    assert f"No Dask scheduler answers at {address}" in line
