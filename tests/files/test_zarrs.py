import numpy as np
import pytest
import zarr

import potdenoise
from potdenoise.files import zarrs


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(zarrs, "BLOCK_SAMPLES", 1000)
    monkeypatch.setattr(zarrs, "SMALL_PAGE_BYTES", 4000)


@pytest.mark.parametrize(
    "layout", [{"chunks": (2, 20, 25)}, {"chunks": (1, 16, 16), "shards": (1, 32, 32)}]
)
def test_blocks_and_chunks_do_not_change_the_picture(denoise_files, photo, layout):
    stack = np.moveaxis(photo, -1, 0).astype(np.uint16)
    zarr.create_array("in.zarr", data=stack, attributes={"unit": "counts"}, **layout)
    denoise_files("in.zarr")
    result = zarr.open_array("in_denoised.zarr")
    assert result.metadata == zarr.open_array("in.zarr").metadata
    assert (result[:] == [potdenoise.denoise(page, model="wiener2") for page in stack]).all()


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_keeps_scales_and_labels_and_rebuilds_its_levels(denoise_files, photo, version):
    volume = np.stack([photo[:47, :, 0], photo[:47, :, 1]])
    scales = {
        "axes": [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"],
        "datasets": [
            {"path": f"s{n}", "coordinateTransformations": [{"type": "scale", "scale": [2**n] * 3}]}
            for n in (0, 1)
        ],
    }
    attributes = {"multiscales": [scales]}
    attributes = {"ome": attributes} if version == 3 else attributes
    root = zarr.create_group("in.ome.zarr", zarr_format=version, attributes=attributes)
    labels = root.create_group("labels/cells", attributes=attributes)
    for group in (root, labels):
        group.create_array("s0", data=volume, chunks=(1, 24, 32))
        group.create_array("s1", data=volume[::2, ::2, ::2], chunks=(1, 12, 16))
    denoise_files("in.ome.zarr", "--sigma", 20)
    result = zarr.open_group("in_denoised.ome.zarr")
    assert dict(result.attrs) == attributes and (result["labels/cells/s0"][:] == volume).all()
    full = result["s0"][:]
    assert (full[1] == potdenoise.denoise(volume[1], 20, "wiener2")).all()
    padded = np.pad(full, [(0, 0), (0, 1), (0, 0)], "edge")
    assert np.abs(result["s1"][0] - padded.reshape(2, 24, 2, 32, 2).mean((0, 2, 4))).max() <= 0.5


def test_three_channels_of_8_bits_are_a_colour_picture(denoise_files, photo):
    planes = np.moveaxis(photo, -1, 0)
    zarr.create_array("in.zarr", data=planes, chunks=(1, 32, 32), dimension_names=["c", "y", "x"])
    denoise_files("in.zarr", "-o", "out.zarr")
    wanted = potdenoise.denoise(planes, model="wiener2", channel_axis=0)
    assert (zarr.open_array("out.zarr")[:] == wanted).all()


def test_only_a_store_is_replaced_and_never_the_input(denoise_files, tmp_path, photo):
    zarr.create_array("in.zarr", data=photo)
    zarr.create_array("out.zarr", data=np.ones((2, 2)))
    denoise_files("in.zarr", "-o", "out.zarr")
    assert zarr.open_array("out.zarr").shape == photo.shape
    (tmp_path / "notes.zarr").mkdir()
    (tmp_path / "notes.zarr/notes.txt").touch()
    for output in ("notes.zarr", "in.zarr", "in.zarr/inside.zarr"):
        denoise_files("in.zarr", "-o", output, status=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.zarr", "notes.zarr", "out.zarr"]


def test_a_damaged_chunk_leaves_no_output(denoise_files, tmp_path, photo):
    zarr.create_array("in.zarr", data=photo[..., 0], chunks=(24, 32))
    (tmp_path / "in.zarr/c/1/1").write_bytes(b"damaged")
    assert "damaged" in denoise_files("in.zarr", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.zarr"]
