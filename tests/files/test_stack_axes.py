"""Files name the axes along which pages are neighbours."""

import numpy as np
import pytest
import tifffile
import zarr
from astropy.io import fits

from potdenoise.files.reading import open_image

STACK = np.zeros((2, 3, 5, 16, 16), np.uint8)


def layout(path):
    image = open_image(path)[1]
    return image.scenes or (image.stack, image.axes)


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
def test_tiff_hyperstacks(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", STACK, metadata={"axes": "TZCYX"}, **{kind: True})
    assert layout(tmp_path / "a.tif") == ((2, 3, 5), "TZC")


def test_a_plain_imagej_stack_is_slices_and_other_pages_are_unrelated(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK[0, 0], description="ImageJ=1.48v\n", metadata=None)
    tifffile.imwrite(tmp_path / "b.tif", STACK[0, 0], metadata=None)
    assert (layout(tmp_path / "a.tif"), layout(tmp_path / "b.tif")) == (((5,), "Z"), ((), ""))


def test_each_series_of_an_ome_tiff_has_its_own_axes(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(STACK[0], metadata={"axes": "CZYX"}, subifds=1)
        file.write(STACK[0, ..., ::2, ::2], subfiletype=1)
        file.write(STACK[0, 0, :, :8], metadata={"axes": "TYX"})
    assert layout(tmp_path / "a.ome.tif") == (((3, 5), "CZ"), ((5,), "T"))


@pytest.mark.parametrize(
    ("planes", "wanted"),
    [
        ([(z, c) for z in range(3) for c in range(2)], ((3, 2), "ZC")),
        ([(z, c) for c in range(2) for z in range(3)], ((2, 3), "CZ")),
        ([(z, 1) for z in range(3)], ((3,), "Z")),  # the other channel has a file of its own
        ([(0, 0), (2, 0), (1, 0)], ((), "")),
    ],
)
def test_ome_planes_are_taken_in_the_order_in_which_they_are_stored(tmp_path, planes, wanted):
    entries = "".join(
        f'<TiffData IFD="{at}" FirstZ="{z}" FirstC="{c}" PlaneCount="1"/>'
        for at, (z, c) in enumerate(planes)
    )
    xml = (
        '<?xml version="1.0"?><OME><Image ID="Image:0"><Pixels DimensionOrder="XYCZT" '
        f'Type="uint8" SizeX="16" SizeY="16" SizeC="2" SizeZ="3" SizeT="1">{entries}'
        "</Pixels></Image></OME>"
    )
    pixels = np.zeros((len(planes), 16, 16), np.uint8)
    options = {"description": xml, "metadata": None, "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert layout(tmp_path / "a.tif") == wanted


@pytest.mark.parametrize("wells", [1, 2])
def test_ome_zarr_images_and_plates(tmp_path, wells):
    root = zarr.create_group(tmp_path / "a.zarr")
    scales = {"axes": [{"name": name} for name in "tzcyx"], "datasets": [{"path": "0"}]}
    for well in range(wells):
        group = root.create_group(f"A/{well}/0", attributes={"ome": {"multiscales": [scales]}})
        group.create_array("0", data=STACK)
    one = ((2, 3, 5), "TZC")
    assert layout(tmp_path / "a.zarr") == (one if wells == 1 else (one, one))


@pytest.mark.parametrize(("kind", "name"), [("TIME", "T"), ("FREQ", "C"), ("STOKES", "Q")])
def test_fits_cubes(tmp_path, kind, name):
    cubes = [fits.ImageHDU(STACK[0, 0], fits.Header({"CTYPE3": kind}), "SCI") for _ in range(2)]
    for count in (1, 2):
        fits.HDUList([fits.PrimaryHDU(), *cubes[:count]]).writeto(tmp_path / f"{count}.fits")
    assert layout(tmp_path / "1.fits") == ((5,), name)
    assert layout(tmp_path / "2.fits") == (((5,), name),) * 2


def test_a_conversion_to_tiff_keeps_the_names(denoise_files, tmp_path):
    np.save("a.npy", STACK[0, 0])
    denoise_files("a.npy", "-o", "a.tif", "--axes", "TYX")
    assert layout(tmp_path / "a.tif") == ((5,), "T")
