import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

from potdenoise.evaluation.pairing import pair_files


def folder(path, *names):
    path.mkdir()
    for name in names:
        iio.imwrite(path / name, np.zeros((4, 4), np.uint8))
    return path


def test_folders_pair_by_name_whatever_the_format_and_whatever_else_they_hold(tmp_path):
    clean = folder(tmp_path / "clean", "a.png", "b.png", "c.png")
    out = folder(tmp_path / "out", "0.png", "a.bmp", "a.png", "b.bmp", "c.png", "c_denoised.png")
    pairings = pair_files([clean], out, out)
    assert [each.paths["noisy"].name for each in pairings] == ["a.png", "b.bmp", "c.png"]
    assert [each.paths["result"].name for each in pairings] == ["a.png", "b.bmp", "c_denoised.png"]


@pytest.mark.parametrize(
    ("clean", "noisy", "cause"),
    [
        (["a.png", "b.png"], ["a.png"], "b.png: .* has 0"),
        (["a.png"], ["a.bmp", "a.jpg"], "a.png: .* has 2"),
        (["a.png", "a.jpg"], ["a.png"], "matches both"),
        ([], ["a.png"], "no images"),
    ],
)
def test_a_missing_or_ambiguous_partner_is_named(tmp_path, clean, noisy, cause):
    with pytest.raises(ValueError, match=cause):
        pair_files([folder(tmp_path / "clean", *clean)], folder(tmp_path / "noisy", *noisy), None)


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    folders = [folder(tmp_path / name, "a.png") for name in "xy"]
    names = [each.name for each in pair_files(folders, None, None)]
    assert names == [str(path / "a.png") for path in folders]


def test_each_page_is_scored_as_an_image(tmp_path):
    tifffile.imwrite(tmp_path / "two.tif", np.zeros((2, 8, 8), np.uint8))
    tifffile.imwrite(tmp_path / "one.tif", np.zeros((8, 8), np.uint8))
    (alone,) = pair_files([tmp_path / "two.tif"], None, None)
    assert [each.name for each in alone.case().references] == ["two.tif page 1", "two.tif page 2"]
    (unequal,) = pair_files([tmp_path / "two.tif"], tmp_path / "one.tif", None)
    with pytest.raises(ValueError, match="pages"):
        unequal.case()
