import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from potdenoise.files.reading import open_image
from potdenoise.files.sidecars import copy_sidecars

WORLD = "2\n0\n0\n-2\n101\n199\n"
AUXILIARY = """<PAMDataset>
  <GeoTransform>100, 2, 0, 200, 0, -2</GeoTransform>
  <PAMRasterBand band="1">
    <NoDataValue>2.55000000000000E+02</NoDataValue>
    <Scale>0.5</Scale>
    <Histograms><HistItem>
      <HistCounts>8|11</HistCounts>
    </HistItem></Histograms>
    <Metadata>
      <MDI key="STATISTICS_EXCLUDEDVALUES" />
      <MDI key="SENSOR">red</MDI>
      <MDI key="STATISTICS_STDDEV">74.9</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>"""


@pytest.fixture
def with_sidecars(denoise_files, photo):
    Image.fromarray(photo).save("a.jpg")
    Path("a.xmp").write_text("short")
    Path("a.jpg.XMP").write_text("long")
    return denoise_files


@pytest.mark.parametrize(
    ("options", "photo_name"),
    [([], "a_denoised.jpg"), (["-o", "out/"], "out/a.jpg"), (["-o", "a.png"], "a.png")],
)
def test_sidecars_follow_their_photo(with_sidecars, options, photo_name):
    assert not with_sidecars("a.jpg", *options).stderr
    assert Path(photo_name).with_suffix(".xmp").read_text() == "short"
    assert Path(f"{photo_name}.XMP").read_text() == "long"


def test_only_force_replaces_a_sidecar(with_sidecars):
    Path("b.xmp").write_text("edits")
    assert "a.xmp, as b.xmp exists" in with_sidecars("a.jpg", "-o", "b.jpg").stderr
    assert Path("b.xmp").read_text() == "edits"
    with_sidecars("a.jpg", "-o", "b.jpg", "--force")
    assert Path("b.xmp").read_text() == "short"


def test_a_private_sidecar_stays_private(with_sidecars):
    Path("b.xmp").touch(0o644)
    for name in ("a.xmp", "a.jpg.XMP"):
        Path(name).chmod(0o600)
    with_sidecars("a.jpg", "-o", "b.jpg", "--force")
    assert all(Path(name).stat().st_mode & 0o077 == 0 for name in ("b.xmp", "b.jpg.XMP"))


def test_a_photo_that_fails_leaves_no_sidecar(with_sidecars):
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes()[:-200])
    with_sidecars("a.jpg", "-o", "b.jpg", status=1)
    assert not list(Path().glob("b*"))


def written(folder="out"):
    return {path.name for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("source", "world", "output", "followed"),
    [
        ("a.tif", "a.tfw", "b.tif", "b.tfw"),
        ("a.tiff", "a.tfw", "b.png", "b.pgw"),
        ("a.JPG", "a.JGW", "b.tif", "b.TFW"),
        ("a.jpeg", "a.jpw", "b.bmp", "b.bpw"),
        ("a.png", "a.pngw", "b.jpeg", "b.jpegw"),
        ("a.png", "a.wld", "b.tif", "b.wld"),
        ("a.png", "a.pgw", "b.ppm", "b.wld"),
    ],
)
def test_a_world_file_takes_the_outputs_ending(
    denoise_files, photo, source, world, output, followed
):
    Image.fromarray(photo).save(source)
    Path(world).write_text(WORLD)
    Path("a.prj").write_text("UTM")
    Path("a.json").write_text("no image's")
    denoise_files(source, "-o", f"out/{output}")
    assert written() == {output, followed, "b.prj"}
    assert [Path("out", name).read_text() for name in (followed, "b.prj")] == [WORLD, "UTM"]


@pytest.mark.parametrize(
    ("output", "follows"), [("b.png", True), ("b.bmp", False), ("b.fits", False)]
)
def test_a_place_does_not_follow_pixels_that_move(denoise_files, photo, output, follows):
    (exif := Image.Exif())[274] = 6
    Image.fromarray(photo).save("a.jpg", exif=exif)
    Path("a.wld").write_text(WORLD)
    Path("a.jpg.aux.xml").write_text(AUXILIARY)
    message = denoise_files("a.jpg", "-o", f"out/{output}").stderr
    assert written() == ({output, "b.wld", f"{output}.aux.xml"} if follows else {output})
    assert ("a.wld; a.jpg.aux.xml" in message) != follows


@pytest.mark.parametrize(("options", "stretch"), [((), 1), (("--dtype", "uint16"), 257)])
def test_gdals_file_describes_the_new_pixels(denoise_files, photo, options, stretch):
    grey = photo[..., 0].clip(max=254)
    grey[::7, ::9] = 255
    tifffile.imwrite("a.tif", grey)
    Path("a.tif.aux.xml").write_text(AUXILIARY)
    denoise_files("a.tif", "-o", "b.tiff", "--sigma", 20, *options)
    place, band = ElementTree.parse("b.tiff.aux.xml").getroot()
    assert place.text == "100, 2, 0, 200, 0, -2"
    assert [each.tag for each in band] == ["NoDataValue", "Scale", "Metadata"]
    assert [float(each.text) for each in band[:2]] == [255 * stretch, 0.5 / stretch]
    assert [each.get("key") for each in band[2]] == ["SENSOR"]
    assert ((tifffile.imread("b.tiff") == 255 * stretch) == (grey == 255)).all()


def test_statistics_inside_a_tiff_are_dropped_too(denoise_files, photo):
    items = '<GDALMetadata>{}<Item name="SENSOR">red</Item></GDALMetadata>'
    stale = items.format('<Item name="STATISTICS_STDDEV" sample="0">74.9</Item>')
    tifffile.imwrite("a.tif", photo, extratags=[(42112, "s", 0, stale, True)])
    denoise_files("a.tif", "-o", "b.tif", "--sigma", 20)
    with tifffile.TiffFile("b.tif") as file:
        assert file.pages.first.tags[42112].value == items.format("")


@pytest.mark.parametrize(
    ("options", "stem"), [((), "dwi_denoised"), (("-o", "b.nii"), "b"), (("-o", "b.ome.tif"), "b")]
)
def test_a_scan_keeps_its_gradients_and_its_description(denoise_files, photo, options, stem):
    nibabel.save(nibabel.Nifti1Image(photo, np.eye(4)), "dwi.nii.gz")
    for ending in (endings := ["bval", "bvec", "json"]):
        Path(f"dwi.{ending}").write_text(ending)
    denoise_files("dwi.nii.gz", *options)
    assert [Path(f"{stem}.{ending}").read_text() for ending in endings] == endings


@pytest.mark.parametrize("suffix", ["jpg", "heic"])
def test_a_live_photo_keeps_its_video(denoise_files, photo, suffix):
    np.save("photo.npy", photo)
    denoise_files("photo.npy", "-o", f"IMG.{suffix}", "--strength", 0)
    Path("IMG.MOV").write_bytes(b"video")
    denoise_files(f"IMG.{suffix}")
    assert Path("IMG_denoised.MOV").read_bytes() == b"video"
    Path("IMG.MOV").write_bytes(b"other")
    assert "IMG.MOV, as" in denoise_files(f"IMG.{suffix}", "-o", f"IMG_denoised.{suffix}").stderr
    assert Path("IMG_denoised.MOV").read_bytes() == b"video"


def test_a_video_is_copied_and_compared_without_being_held(tmp_path, photo):
    Image.fromarray(photo).save(source := tmp_path / "a.jpg")
    (tmp_path / "a.mov").write_bytes(bytes(size := 2**24))
    format, image = open_image(source)
    tracemalloc.start()
    for _ in range(2):
        assert not copy_sidecars(image, source, tmp_path / "b.jpg", format, format, False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 8 and (tmp_path / "b.mov").stat().st_size == size
