import base64
import struct
from pathlib import Path

import numpy as np
import pytest
import zarr

import potdenoise
from potdenoise.files.reading import read_pictures
from potdenoise.files.zarrs import slabs, writer


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(writer, "BLOCK_SAMPLES", 1000)
    monkeypatch.setattr(slabs, "SMALL_PAGE_BYTES", 4000)


@pytest.mark.parametrize(
    "layout", [{"chunks": (2, 20, 25)}, {"chunks": (1, 16, 16), "shards": (1, 32, 32)}]
)
def test_blocks_and_chunks_do_not_change_the_picture(denoise_files, photo, layout):
    stack = np.moveaxis(photo, -1, 0).astype(np.uint16)
    zarr.create_array("in.zarr", data=stack, attributes={"unit": "counts"}, **layout)
    denoise_files("in.zarr")
    result = zarr.open_array("in_denoised.zarr")
    assert result.metadata == zarr.open_array("in.zarr").metadata
    assert (result[:] == [potdenoise.denoise(page, model="fast") for page in stack]).all()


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
    denoise_files("in.ome.zarr", "--sigma", 20, "--force")  # levels and labels are of one image
    for inner in ("labels/cells", "labels/cells/s0"):
        assert "labels" in denoise_files(f"in.ome.zarr/{inner}", "-o", "l.zarr", "--force").stderr
        assert (read_pictures("l.zarr") == volume).all()
    result = zarr.open_group("in_denoised.ome.zarr")
    assert dict(result.attrs) == attributes and (result["labels/cells/s0"][:] == volume).all()
    full = result["s0"][:]
    assert (full == potdenoise.denoise(volume, 20, "fast", axes="ZYX")).all()
    padded = np.pad(full, [(0, 0), (0, 1), (0, 0)], "edge")
    assert np.abs(result["s1"][0] - padded.reshape(2, 24, 2, 32, 2).mean((0, 2, 4))).max() <= 0.5


def test_three_channels_of_8_bits_are_a_colour_picture(denoise_files, photo):
    planes = np.moveaxis(photo, -1, 0)
    zarr.create_array("in.zarr", data=planes, chunks=(1, 32, 32), dimension_names=["c", "y", "x"])
    denoise_files("in.zarr", "-o", "out.zarr")
    wanted = potdenoise.denoise(planes, model="fast", channel_axis=0)
    assert (zarr.open_array("out.zarr")[:] == wanted).all()


def test_only_a_store_is_replaced_and_never_the_input(denoise_files, tmp_path, photo):
    zarr.create_array("in.zarr", data=photo)
    zarr.create_array("out.zarr", data=np.ones((2, 2)))
    assert "--force" in denoise_files("in.zarr", "-o", "out.zarr", status=2).stderr
    denoise_files("in.zarr", "-o", "out.zarr", "--force")
    assert zarr.open_array("out.zarr").shape == photo.shape
    (tmp_path / "notes.zarr").mkdir()
    (tmp_path / "notes.zarr/notes.txt").touch()
    for output in ("notes.zarr", "in.zarr", "in.zarr/inside.zarr"):
        denoise_files("in.zarr", "-o", output, "--force", status=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.zarr", "notes.zarr", "out.zarr"]


def test_a_damaged_chunk_leaves_no_output(denoise_files, tmp_path, photo):
    zarr.create_array("in.zarr", data=photo[..., 0], chunks=(24, 32))
    (tmp_path / "in.zarr/c/1/1").write_bytes(b"damaged")
    assert "damaged" in denoise_files("in.zarr", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.zarr"]


def pyramid(path, pixels, **options):
    scales = {"axes": ["y", "x"], "datasets": [{"path": "0"}, {"path": "1"}]}
    group = zarr.create_group(path, zarr_format=2, attributes={"multiscales": [scales]})
    group.create_array("0", data=pixels, **options)
    group.create_array("1", data=pixels[::2, ::2], **options)
    return group


@pytest.mark.parametrize("other", ["notes.txt", "0/notes.txt", "array", "image", "input", "link"])
def test_a_store_that_holds_anything_else_is_not_replaced_even_by_force(
    denoise_files, photo, other
):
    np.save("in.npy", photo)
    grey, source = photo[..., 0], "in.npy"
    if other == "image":
        zarr.create_group("out.zarr", zarr_format=2)
        pyramid("out.zarr/a", grey), pyramid("out.zarr/b", grey)
    else:
        group = pyramid("out.zarr", grey)
    if other == "array":
        group.create_array("2", data=grey)
    elif other == "input":
        source = "out.zarr/0"
    elif other == "link":
        Path(source := "link.zarr").symlink_to("out.zarr/0")
    elif other != "image":
        Path("out.zarr", other).write_text("a year's work")
    before = sorted(Path("out.zarr").rglob("*"))
    denoise_files(source, "-o", "out.zarr", "--force", status=2)
    assert sorted(Path("out.zarr").rglob("*")) == before


XARRAY_FILL = base64.b64encode(struct.pack("<d", -9999)).decode()


@pytest.mark.parametrize(
    ("marker", "options"),
    [
        (-9999, {"fill_value": -9999}),
        (-9999, {"fill_value": np.nan, "attributes": {"_FillValue": XARRAY_FILL}}),
        (-9999, {"fill_value": np.nan, "attributes": {"missing_value": -9999}, "zarr_format": 2}),
        (0, {"attributes": {"_FillValue": 0}}),
        (0, {"fill_value": 0, "attributes": {"_CRS": {}}, "zarr_format": 2}),
    ],
)
def test_no_data_stays_and_does_not_spread(denoise_files, photo, marker, options):
    heights = photo[..., 0].astype(np.float32) + 1
    heights[5:20, 9:30] = np.nan
    zarr.create_array("in.zarr", data=np.nan_to_num(heights, nan=marker), **options)
    denoise_files("in.zarr", "-o", "out.zarr", "--sigma", 20)
    wanted = np.nan_to_num(potdenoise.denoise(heights, 20, "fast"), nan=marker)
    assert (zarr.open_array("out.zarr")[:] == wanted).all()


@pytest.mark.parametrize("version", [2, 3])
def test_the_default_fill_value_is_data(denoise_files, photo, version):
    counts = photo[..., 0] // 40
    names = {"_ARRAY_DIMENSIONS": ["y", "x"]}
    zarr.create_array("in.zarr", data=counts, zarr_format=version, attributes=names)
    denoise_files("in.zarr", "-o", "out.zarr", "--sigma", 1)
    result = zarr.open_array("out.zarr")[:]
    assert (result == potdenoise.denoise(counts, 1, "fast")).all() and result[counts == 0].any()


@pytest.mark.parametrize("marker", [-9999, np.nan])
def test_levels_average_only_data(denoise_files, photo, marker):
    heights = photo[..., 0].astype(np.float32)
    heights[3:20, 5:30] = marker
    pyramid("in.zarr", heights, fill_value=marker)
    denoise_files("in.zarr", "-o", "out.zarr", "--sigma", 20)
    full, half = (zarr.open_array(f"out.zarr/{level}")[:] for level in "01")
    data = np.ma.masked_invalid(np.where(full == marker, np.nan, full))
    wanted = data.reshape(24, 2, 32, 2).mean((1, 3)).filled(marker)
    np.testing.assert_allclose(half, wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (["time", "lat", "lon"], (0, 1, 2)),
        (["Latitude", "Longitude", "time"], (1, 2, 0)),
        (["angle", "v", "u"], (0, 1, 2)),
        (["south_north", "time", "west_east"], (1, 0, 2)),
    ],
)
@pytest.mark.parametrize("count", [3, 20])
def test_axes_are_known_by_other_names(denoise_files, names, order, count):
    stack = np.random.default_rng(0).normal(100, 20, (count, 20, 24))
    zarr.create_array("in.zarr", data=stack.transpose(order), dimension_names=names)
    denoise_files("in.zarr", "-o", "out.zarr", "--sigma", 20, "--no-neighbours")
    wanted = np.array([potdenoise.denoise(page, 20, "fast") for page in stack])
    assert (zarr.open_array("out.zarr")[:] == wanted.transpose(order)).all()


@pytest.mark.parametrize("shape", [(10**9, 64, 64), (999, 999, 64, 64), (900_000, 900_000)])
def test_a_header_that_claims_far_more_than_is_stored_is_refused(denoise_files, shape):
    chunks = (1,) * (len(shape) - 2) + (64, 64)
    zarr.create_array("in.zarr", shape=shape, chunks=chunks, dtype="u1")[(0,) * len(shape)] = 1
    assert "header claims" in denoise_files("in.zarr", status=1).stderr


def data_set(path, version, variables):
    """As xarray lays one out. A variable is its axes' names, its values and its attributes."""
    group = zarr.create_group(path, zarr_format=version)
    for name, (axes, values, attributes) in variables.items():
        names = {"dimension_names": axes} if version == 3 else {}
        attributes = attributes | ({"_ARRAY_DIMENSIONS": axes} if version == 2 else {})
        group.create_array(name, data=values, attributes=attributes, **names)
    zarr.consolidate_metadata(path)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_a_data_sets_pictures_are_denoised_and_the_rest_is_copied(denoise_files, photo, version):
    grey, plane = photo[..., 0].astype(np.int16), ["y", "x"]
    pictures = {
        "height": (plane, grey, {"coordinates": "east", "ancillary_variables": "spread"}),
        "inner/red": (plane, photo[..., 1].astype(float), {}),
    }
    others = {
        "east": (plane, grey, {}),
        "spread": (plane, grey, {}),
        "cloudmask": (plane, grey, {}),
        "cover": (plane, grey, {"flag_values": [0, 1]}),
        "seen": (plane, grey, {"units": "days since 2020-01-01"}),
        "land": (plane, grey > 99, {}),
        "rain": (["time", "station"], grey, {}),
    }
    data_set("in.zarr", version, pictures | others | {"x": (["x"], grey[0], {})})
    assert ", ".join(sorted(others)) in denoise_files("in.zarr", "--sigma", 20).stderr
    result = zarr.open_group("in_denoised.zarr")
    for name, (_, values, _) in (pictures | others).items():
        wanted = potdenoise.denoise(values, 20, "fast") if name in pictures else values
        assert (result[name][:] == wanted).all(), name
    assert (result["x"][:] == grey[0]).all()


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_marker_of_new_floats_is_spelled_as_xarray_reads_it(denoise_files, photo):
    data_set("in.zarr", 3, {"a": (["y", "x"], photo[..., 0].astype("i2"), {"_FillValue": -9999})})
    denoise_files("in.zarr", "--dtype", "float32")
    result = zarr.open_group("in_denoised.zarr")["a"]
    assert (result.dtype, result.attrs["_FillValue"]) == (np.float32, XARRAY_FILL)


def test_an_array_without_names_is_a_groups_picture_only_if_it_is_alone(denoise_files, photo):
    zarr.save_group("one.zarr", a=photo)
    denoise_files("one.zarr", "--sigma", 20)
    wanted = potdenoise.denoise(photo, 20, "fast")
    assert (zarr.open_array("one_denoised.zarr/a")[:] == wanted).all()
    zarr.save_group("two.zarr", a=photo, b=photo)
    assert "Name an array inside it, such as a." in denoise_files("two.zarr", status=1).stderr
