"""ND2, CZI and LIF, which become OME-TIFF."""

import struct
from pathlib import Path
from xml.etree.ElementTree import fromstring

import liffile
import nd2
import numpy as np
import pytest
import tifffile
from pylibCZIrw import czi

import potdenoise
from potdenoise.files.microscopy import czi as czi_reader
from potdenoise.files.reading import open_image


@pytest.fixture
def convert(denoise_files):
    """Each scene's axes, pixels and OME description, as other libraries read them."""

    def run(source, *options):
        denoise_files(source, "-o", "out/", *(options or ("--strength", 0)))
        with tifffile.TiffFile(Path("out", Path(source).stem + ".ome.tif")) as file:
            described = fromstring(file.ome_metadata).findall("{*}Image")
            scenes = zip(file.series, described, strict=True)
            return [(series.axes, series.asarray(), image) for series, image in scenes]

    return run


def listed(image, element, attribute):
    return [each.get(attribute) for each in image.iterfind(f"{{*}}Pixels/{{*}}{element}")]


def steps(image):
    """Along X, Y, Z and T, with 0 for none."""
    names = ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement")
    return pytest.approx([float(image.find("{*}Pixels").get(name, 0)) for name in names], rel=1e-4)


@pytest.fixture
def stack(rng):
    return rng.integers(0, 4096, (2, 3, 2, 20, 30), np.uint16)


def save_czi(name, stack):
    with czi.create_czi(name) as file:
        for t, z, c in np.ndindex(stack.shape[:3]):
            file.write(stack[t, z, c], plane={"T": t, "Z": z, "C": c})
        for c in range(2):  # a second scene, of two tiles and one plane
            for left in (100, 130):
                file.write(stack[0, 0, c], (left, -50), {"C": c}, scene=1)
        file.write_metadata(channel_names={0: "DAPI", 1: "α <b>"}, scale_x=2e-7, scale_z=1e-6)


def test_czi_keeps_its_scenes_tiles_and_calibration(convert, stack):
    save_czi("a.czi", stack)
    (axes, pixels, described), (other_axes, mosaic, _) = convert("a.czi")
    assert axes == "TZCYX" and (pixels == stack).all()
    assert other_axes == "CYX" and (mosaic == np.tile(stack[0, 0], 2)).all()
    assert listed(described, "Channel", "Name") == ["DAPI", "α <b>"]
    assert steps(described) == [0.2, 0, 1, 0]
    assert open_image(Path("out/a.ome.tif"))[1].scenes == (((2, 3, 2), "TZC"), ((2,), "C"))


@pytest.mark.parametrize("largest_whole", [0, 2**20])
def test_colour_czi_is_denoised_as_rgb(denoise_files, photo, monkeypatch, largest_whole):
    monkeypatch.setattr(czi_reader, "SMALL_PAGE_BYTES", largest_whole)
    with czi.create_czi("a.czi") as file:
        file.write(photo[..., ::-1].copy())
    denoise_files("a.czi", "--sigma", 20, "--dtype", "uint16")
    wanted = potdenoise.denoise(photo, 20, "fast", dtype="uint16")
    assert (tifffile.imread("a_denoised.ome.tif") == wanted).all()
    assert "1 passed over" in denoise_files(".", "--skip-existing").stderr


def save_lif(name, images):
    """Each image is its bytes, its channels' (offset, tag) and its axes' (id, size, stride)."""
    elements, blocks = "", b""
    for number, (content, bits, channels, axes) in enumerate(images):
        described = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="{tag}" Resolution="{bits}" Min="0" '
            f'NameOfMeasuredQuantity="" Max="1" Unit="" LUTName="Red" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{offset}"><ChannelProperty><Key>DyeName</Key><Value>Leica/dye {at}</Value>'
            "</ChannelProperty></ChannelDescription>"
            for at, (offset, tag) in enumerate(channels)
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{kind}" NumberOfElements="{size}" Origin="0" Unit="m" '
            f'Length="{(size - 1) * kind * 1e-6}" BitInc="0" BytesInc="{stride}"/>'
            for kind, size, stride in axes
        )
        elements += (
            f'<Element Name="Series"><Data><Image><ImageDescription><Channels>{described}'
            f"</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{len(content)}" MemoryBlockID="{number}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 112, 0, 42, len(content), 42, 1)
        blocks += str(number).encode("utf-16-le") + content
    xml = (
        f'<Header Version="2"><Element Name="a"><Children>{elements}</Children></Element></Header>'
    )
    head = struct.pack("<IIBI", 112, 2 * len(xml) + 5, 42, len(xml))
    Path(name).write_bytes(head + xml.encode("utf-16-le") + blocks)


def tile_scan(stack):
    axes = [(1, 30, 2), (2, 20, 60), (3, 3, 2400), (10, 2, 7200)]
    return stack.tobytes(), 12, [(0, 0), (1200, 0)], axes


def test_lif_keeps_its_tiles_dyes_and_padded_colour_rows(convert, stack, photo):
    padded = np.pad(photo[..., ::-1].reshape(48, -1), [(0, 0), (0, 4)])
    colour = padded.tobytes(), 8, [(0, 3), (1, 2), (2, 1)], [(1, 64, 3), (2, 48, 196)]
    line = bytes(9), 8, [(0, 0)], [(1, 9, 1)]
    save_lif("a.lif", [tile_scan(stack), colour, line])
    *tiles, (axes, picture, _) = convert("a.lif")
    assert axes == "YXS" and (picture == photo).all()
    for (axes, pixels, described), tile in zip(tiles, stack, strict=True):
        assert axes == "ZCYX" and (pixels == tile).all()
        assert listed(described, "Channel", "Name") == ["dye 0", "dye 1"]
        assert int(listed(described, "Channel", "Color")[0]) % 2**32 == 0xFF0000FF
        assert steps(described) == [1, 2, 3, 0]


@pytest.mark.parametrize("name", ["a.czi", "a.lif"])
def test_they_are_not_written_and_not_read_when_cut_short(denoise_files, stack, name):
    save_czi(name, stack) if name == "a.czi" else save_lif(name, [tile_scan(stack)])
    assert "Write TIFF" in denoise_files(name, "-o", f"b{name}", status=1).stderr
    Path(name).write_bytes(Path(name).read_bytes()[:12000])
    (line,) = denoise_files(name, status=1).stderr.splitlines()
    assert "damaged" in line and [path.name for path in Path().iterdir()] == [name]


def test_a_real_nd2(convert, shared_data):
    ((axes, pixels, described),) = convert(source := shared_data / "microscope/cluster.nd2")
    assert axes == "TZCYX" and (pixels == nd2.imread(source)).all()
    first, second, third = map(float, listed(described, "Plane", "DeltaT")[::20])
    assert first < second < third and steps(described) == [
        0.16781,
        0.16781,
        0.5,
        (third - first) / 2,
    ]
    assert listed(described, "Channel", "Name")[0] == "5-FAM/pH 9.0"


def test_a_real_czi(convert, shared_data):
    source = shared_data / "microscope/CD_s_1_t_3_c_2_z_5.czi"
    ((axes, pixels, described),) = convert(source)
    with czi.open_czi(str(source)) as file:
        assert (pixels[2, 3, 1] == file.read(plane={"T": 2, "Z": 3, "C": 1})[..., 0]).all()
    assert axes == "TZCYX" and steps(described) == [0.090577, 0.090577, 0.32, 60.075]
    assert listed(described, "Channel", "Name") == ["LED555", "LED470"]


def test_a_real_lif(convert, shared_data):
    scenes = convert(source := shared_data / "microscope/LeicaLASX_wavelength-sweep_example.lif")
    assert [axes for axes, _, _ in scenes] == ["CYX", "CYX", "TZCYX"]
    _, pixels, described = scenes[2]
    assert (pixels == liffile.imread(source, 2).swapaxes(1, 2)).all()
    assert described.get("Name") == "x_y_z_t_lambdaEmi"
    assert listed(described, "Channel", "EmissionWavelength")[:2] == ["550.0", "555.0"]
