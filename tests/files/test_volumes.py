"""MRC and NIfTI."""

import gzip
import struct
import sys
import tracemalloc
from pathlib import Path

import mrcfile
import nibabel
import numpy as np
import pytest
import tifffile

import potdenoise
from potdenoise.files.reading import open_image


def expected(pixels, **options):
    return potdenoise.denoise(pixels, 20, "fast", axes="ZYX", **options)


@pytest.fixture
def volume(photo):
    return np.ascontiguousarray(np.moveaxis(photo, -1, 0))


def save_mrc(name, pixels, **fields):
    with mrcfile.new(name, pixels, "gzip" if name.endswith(".gz") else None) as file:
        file.voxel_size = (1.5, 2.5, 4)
        file.set_extended_header(np.frombuffer(b"tilt angles.", "V1"))
        file.header.exttyp = b"SERI"
        for field, value in fields.items():
            file.header[field] = value


def patch(name, place, content):
    with Path(name).open("r+b") as file:
        file.seek(place)
        file.write(content)


@pytest.mark.parametrize(
    ("name", "dtype"), [("a.mrc", ">i2"), ("a.map.gz", "<f4"), ("a.rec", "f2")]
)
def test_mrc_keeps_its_header_with_true_statistics(denoise_files, volume, name, dtype):
    save_mrc(name, pixels := volume.astype(dtype))
    denoise_files(name, "--sigma", 20)
    with mrcfile.open(name) as old, mrcfile.open(name.replace("a.", "a_denoised.")) as new:
        assert type(new) is type(old) and new.data.dtype == old.data.dtype
        assert (new.data == expected(pixels)).all()
        assert new.extended_header.tobytes() == b"tilt angles."
        changed = {n for n in old.header.dtype.names if np.any(old.header[n] != new.header[n])}
        assert changed <= {"dmin", "dmax", "dmean", "rms", "nlabl", "label"}
        values, header = new.data.astype(float), new.header
        stated = [float(each) for each in (header.dmin, header.dmax, header.dmean, header.rms)]
        assert stated == pytest.approx([values.min(), values.max(), values.mean(), values.std()])
        assert "potdenoise" in new.get_labels()[-1]


@pytest.mark.parametrize(
    ("name", "group", "axes"),
    [("a.mrc", 1, "Z"), ("a.mrc", 0, "Q"), ("a.rec", 0, "Z"), ("a.mrcs", 1, "Q"), ("a.st", 1, "Q")],
)
def test_particles_and_tilts_are_no_volume(tmp_path, volume, name, group, axes):
    save_mrc(str(tmp_path / name), volume, ispg=group)
    image = open_image(tmp_path / name)[1]
    assert (image.stack, image.axes) == ((3,), axes)


@pytest.mark.parametrize("from_imod", [True, False])
def test_old_mrc_has_unsigned_bytes_and_no_stamp(denoise_files, volume, from_imod):
    save_mrc("in.rec", volume.view(np.int8), dmax=0 if from_imod else 255)
    patch("in.rec", *((152, struct.pack("<2i", 1146047817, 0)) if from_imod else (208, bytes(8))))
    denoise_files("in.rec", "-o", "out.rec", "--sigma", 20)
    assert Path("out.rec").read_bytes()[-volume.size :] == expected(volume).tobytes()


@pytest.mark.parametrize("order", "<>")
def test_mrc_takes_another_type(denoise_files, volume, order):
    save_mrc("in.mrc", pixels := volume.astype(f"{order}i2"))
    denoise_files("in.mrc", "-o", "out.mrc", "--sigma", 20, "--dtype", "float32")
    assert (mrcfile.read("out.mrc") == expected(pixels, dtype="float32")).all()


def save_nifti(name, pixels, kind=nibabel.Nifti1Image, order="<", **fields):
    header = kind.header_class(endianness=order)
    image = kind(pixels.T, np.diag([-2, 3, 4, 1]), header, dtype=pixels.dtype)
    image.header.set_xyzt_units("mm", "sec")
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"an extension"))
    for field, value in fields.items():
        image.header[field] = value
    nibabel.save(image, name)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(("ending", "order"), [(".nii", ">"), (".nii.gz", "<")])
def test_nifti_changes_only_its_voxels(denoise_files, volume, kind, ending, order):
    save_nifti(f"a{ending}", pixels := volume.astype(np.int16), kind, order)
    denoise_files(".", "--sigma", 20)
    opener = gzip.open if ending.endswith(".gz") else open
    with opener(f"a{ending}", "rb") as old, opener(f"a_denoised{ending}", "rb") as new:
        assert old.read()[: -pixels.nbytes] == new.read()[: -pixels.nbytes]
    assert (expected(pixels) == nibabel.load(f"a_denoised{ending}").get_fdata().T).all()


@pytest.mark.parametrize(("options", "step"), [((), 0.5), (("--dtype", "float32"), 1e-4)])
def test_scaled_nifti_is_denoised_in_physical_units(denoise_files, volume, options, step):
    save_nifti("in.nii", volume.astype(np.int16) * 2, scl_slope=0.5, scl_inter=-7, glmax=1)
    denoise_files("in.nii", "-o", "out.nii", "--sigma", 20, *options)
    result = nibabel.load("out.nii")
    assert np.abs(result.get_fdata().T - expected(volume - 7.0)).max() <= step / 2
    assert result.header["glmax"] == np.rint(result.dataobj.get_unscaled().max())


def test_the_name_of_the_output_says_whether_it_is_gzipped(denoise_files, volume):
    save_nifti("a.nii.gz", volume)
    denoise_files("a.nii.gz", "--strength", 0, "--format", "nii")
    denoise_files("a_denoised.nii", "--strength", 0, "-o", "b.nii.gz")
    original, again = (gzip.decompress(Path(f"{name}.nii.gz").read_bytes()) for name in "ab")
    assert original == again == Path("a_denoised.nii").read_bytes()


def test_the_fourth_axis_is_time_unless_it_counts_gradients(tmp_path, volume):
    save_nifti(path := tmp_path / "scan.nii.gz", np.stack([volume] * 2))
    assert (open_image(path)[1].stack, open_image(path)[1].axes) == ((2, 3), "TZ")
    (tmp_path / "scan.bval").write_text("0 1000")
    assert open_image(path)[1].axes == "QZ"


def test_an_atlas_is_copied(denoise_files, volume):
    save_nifti("in.nii", volume, intent_code=1002)
    assert "labels" in denoise_files("in.nii", "-o", "out.nii", "--sigma", 20).stderr
    assert Path("in.nii").read_bytes() == Path("out.nii").read_bytes()


@pytest.mark.parametrize(
    ("save", "name", "step"), [(save_mrc, "a.mrc", 4e-4), (save_nifti, "a.nii", 4000)]
)
def test_a_volume_becomes_ome_tiff_with_its_voxel_size(denoise_files, volume, save, name, step):
    save(name, volume.astype(np.uint16))
    denoise_files(name, "-o", "a.tif", "--strength", 0)
    with tifffile.TiffFile("a.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert file.series[0].axes == "ZYX" and (file.asarray() == volume).all()
    assert pixels["PhysicalSizeZ"] == pytest.approx(step)
    said = denoise_files("a.tif", "-o", f"b{name}", status=1).stderr
    assert "TIFF cannot be written as" in said and "Write TIFF or NumPy." in said


@pytest.mark.parametrize(
    ("save", "name"), [(save_mrc, "a.mrc"), (save_nifti, "a.nii"), (save_nifti, "a.nii.gz")]
)
@pytest.mark.parametrize("kept", [0.01, 0.9])
def test_a_volume_that_is_cut_short_is_one_line(denoise_files, volume, save, name, kept):
    save(name, volume)
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: int(kept * len(content))])
    (line,) = denoise_files(name, status=1).stderr.splitlines()
    assert line.startswith(f"{name}: ") and [path.name for path in Path().iterdir()] == [name]


def test_a_missing_extra_is_named(denoise_files, volume, monkeypatch):
    save_mrc("a.mrc", volume)
    monkeypatch.setitem(sys.modules, "mrcfile", None)
    monkeypatch.delitem(sys.modules, "potdenoise.files.microscopy.mrc", raising=False)
    (line,) = denoise_files("a.mrc", status=1).stderr.splitlines()
    assert "MRC needs mrcfile" in line and "[microscopy]" in line


@pytest.mark.parametrize(("save", "name"), [(save_mrc, "a.mrc"), (save_nifti, "a.nii.gz")])
def test_a_volume_is_never_held_whole(tmp_path, save, name):
    save(str(tmp_path / name), pixels := np.ones((64, 256, 256), np.float32))
    open_image(tmp_path / name)  # for its imports
    tracemalloc.start()
    format, image = open_image(tmp_path / name)
    format.codec.write(image, tmp_path / "out", None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes / 4


def test_an_mrc_mode_that_is_not_read_is_not_called_damage(denoise_files, volume):
    save_mrc("a.mrc", volume)
    content = Path("a.mrc").read_bytes()
    Path("a.mrc").write_bytes(content[:12] + struct.pack("<i", 101) + content[16:])
    assert "4-bit values is not supported" in denoise_files("a.mrc", status=1).stderr
