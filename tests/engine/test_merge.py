import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from typer.testing import CliRunner

from potdenoise import denoise, merge
from potdenoise.batch.burst import plan_burst
from potdenoise.batch.plan import Request
from potdenoise.cli import app


@pytest.fixture(scope="module")
def shaken(scene):
    """Eight clean shots, each turned and moved by more than a pixel and by a fraction of one."""
    rng, shots = np.random.default_rng(1), []
    for turn, down, across in rng.uniform(-1, 1, (8, 3)) * [0.015, 6, 6]:
        matrix = [[1, turn, 0], [-turn, 1, 0], [0, 0, 1]]
        shots.append(
            ndimage.affine_transform(scene, matrix, (32 + down, 32 + across, 0), (192, 192, 3))
        )
    return np.array(shots)


@pytest.mark.parametrize("reference", [0, 5])
def test_eight_shaken_shots_gain_three_decibels_over_one(shaken, rng, gain, reference):
    noisy = shaken + rng.normal(0, 20, shaken.shape)
    assert gain(shaken[reference], denoise(noisy[reference]), merge(noisy, reference)) > 3


@pytest.mark.parametrize("contrast", [15, 90])
def test_what_moves_leaves_no_ghost(shaken, rng, contrast):
    clean = shaken.mean(3)
    clean[0, 30:70, 30:70] += contrast
    clean[1:, 110:150, 110:150] += contrast
    error = merge(clean + rng.normal(0, 15, clean.shape)) - clean[0]
    assert abs(error[35:65, 35:65].mean()) < 2
    assert abs(error[115:145, 115:145].mean()) < 2


def test_flicker_and_an_unrelated_shot_do_no_harm(shaken, rng, gain):
    clean = shaken.mean(3) * rng.uniform(0.9, 1.1, (8, 1, 1))
    clean[3] = clean[3].T[::-1]
    noisy = clean + rng.normal(0, 15, clean.shape)
    assert gain(clean[0], denoise(noisy[0]), merge(noisy)) > 2.5


def test_mosaics_merge_site_by_site(shaken, rng, gain):
    colours = np.tile([[0, 1], [1, 2]], (96, 96))[None, ..., None]
    clean = np.take_along_axis(shaken.clip(0) * [0.2, 0.4, 0.15], colours, 3)[:, :-1, :, 0] + 2
    noisy = rng.poisson(clean).astype(np.float32)
    assert gain(clean[0], denoise(noisy[0]), merge(noisy)) > 2


@pytest.mark.parametrize(
    ("shapes", "reference", "message"),
    [([(9, 9)], 0, "two shots"), ([(9, 9), (9, 8)], 0, "alike"), ([(9, 9)] * 2, 2, "0 to 1")],
)
def test_what_is_no_burst_is_refused(shapes, reference, message):
    with pytest.raises(ValueError, match=message):
        merge([np.zeros(shape) for shape in shapes], reference)


def test_the_command_merges_files_folders_and_stacks(shaken, rng, tmp_path, monkeypatch):
    def run(*words, status=0):
        result = CliRunner().invoke(app, ["merge", "--model", "fast", *words])
        assert result.exit_code == status, result.stderr
        return result

    monkeypatch.chdir(tmp_path)
    shots = (shaken[:3, :80, :96] + rng.normal(0, 15, (3, 80, 96, 3))).clip(0, 255).astype(np.uint8)
    Path("burst").mkdir()
    names = [f"burst/{number}.png" for number in range(3)]
    for name, shot in zip(names, shots, strict=True):
        Image.fromarray(shot).save(name)
    tifffile.imwrite("stack.tif", shots, photometric="rgb")
    wanted = merge(shots, 1, model="fast")
    record = json.loads(run(*names, "-o", "one.tif", "--reference", "1", "--json").stdout)
    assert record["treated_as"] == ["merged from 3"]
    run("stack.tif", "--reference", "1")
    run("burst", "--reference", "1")
    run("burst", "--reference", "1", "--force")
    for name in "one.tif", "stack_merged.tif", "burst/1_merged.png":
        np.testing.assert_array_equal(Image.open(name), wanted)
    run("burst", "-o", "deep.tif", "--dtype", "uint16")
    assert tifffile.imread("deep.tif").mean() == pytest.approx(257 * shots[0].mean(), rel=0.01)

    assert "would overwrite an input" in run(*names, "-o", names[2], status=2).stderr
    Path(names[2]).write_bytes(Path(names[2]).read_bytes()[:300])
    assert names[2] in run(*names, "-o", "bad.tif", status=1).stderr
    assert not Path("bad.tif").exists()


def test_threads_do_not_change_a_merged_picture_of_several_tiles(scene, rng):
    shots = np.tile(scene[..., 1], (3, 3))[:601, :615] + rng.normal(0, 15, (2, 601, 615))
    one, three = (merge(shots, model="fast", threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_a_folder_gives_its_raws_in_the_order_of_their_numbers(tmp_path):
    for name in ["I_10.CR2", "I_10.JPG", "I_9.CR2", "I_9.JPG", "I_11.CR2", "I_9_merged.ome.tif"]:
        (tmp_path / name).touch()
    burst = plan_burst(Request([str(tmp_path)]), 0)
    shots = [shot.name for shot in (burst.task.source, *burst.others)]
    assert shots == ["I_9.CR2", "I_10.CR2", "I_11.CR2"]


def test_shots_that_do_not_match_are_counted(shaken, rng, tmp_path):
    shots = np.array([shaken[0], shaken[1], shaken[2, ::-1]])
    np.save(tmp_path / "a.npy", shots + rng.normal(0, 5, shots.shape))
    result = CliRunner().invoke(app, ["merge", str(tmp_path / "a.npy"), "--axes", "QYXS"])
    assert "1 of the shots hardly match" in result.stderr
