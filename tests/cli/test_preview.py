import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from potdenoise import denoise
from potdenoise.batch.options import Options
from potdenoise.batch.preview import preview_of
from potdenoise.engine.settings import Settings


def test_each_panel_is_a_part_of_the_whole_result(samples, sample_pair):
    noisy, region = sample_pair("colour")[1], (slice(31, 70), slice(100, 161))
    found = preview_of(samples / "colour_noisy.png", region, Options(Settings("fast")), 1)
    assert np.array_equal(found.before, noisy[region])
    assert list(found.after) == [0.7, 1, 1.5]
    for strength, part in found.after.items():
        assert np.array_equal(part, denoise(noisy, model="fast", strength=strength)[region])


def test_a_part_is_drawn_upright(photo, tmp_path):
    (exif := Image.Exif())[274] = 6
    Image.fromarray(photo).save(tmp_path / "in.png", exif=exif)
    found = preview_of(tmp_path / "in.png", np.s_[4:20, 8:40], Options(Settings("fast")), 1)
    assert np.array_equal(found.before, np.rot90(photo[4:20, 8:40], -1))


def test_only_the_preview_is_written(photo, denoise_files, tmp_path):
    Image.fromarray(photo).save("in.png")
    Path("in_denoised.png").write_bytes(b"earlier")
    run = denoise_files("in.png", "--compare", "p.png", "--region", "32,16,999,999", "--json")
    assert json.loads(run.stdout)["strengths"] == [0.7, 1, 1.5]
    assert {path.name for path in tmp_path.iterdir()} == {"in.png", "in_denoised.png", "p.png"}
    assert Path("in_denoised.png").read_bytes() == b"earlier"
    assert Image.open("p.png").width > 1024


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["--region", "0,0,8,8"], 2, "--compare"),
        (["--region", "0,0,8", "--compare", "p.png"], 2, "X,Y,W,H"),
        (["--region", "64,0,8,8", "--compare", "p.png"], 1, "outside its 64 x 48"),
        (["--region", "0,0,8,8", "--compare", "in.png"], 2, "one of the inputs"),
    ],
)
def test_a_bad_preview_gets_one_line(arguments, status, reason, photo, denoise_files, tmp_path):
    Image.fromarray(photo).save("in.png")
    (line,) = denoise_files("in.png", *arguments, status=status).stderr.splitlines()
    assert reason in line
    assert [path.name for path in tmp_path.iterdir()] == ["in.png"]
