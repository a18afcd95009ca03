import json

import numpy as np
import pytest

import potdenoise
from potdenoise.archive import FORMAT_VERSION, SHIPPED, Archive, read_archive
from potdenoise.atomic import replacing


def test_arrays_and_settings_come_back(tmp_path):
    Archive("kind", {"weights": np.arange(3.0)}, {"seed": 1}).save(tmp_path / "no_suffix")
    archive = read_archive(tmp_path / "no_suffix")
    assert (archive.kind, archive.settings) == ("kind", {"seed": 1})
    assert archive.arrays["weights"].tolist() == [0, 1, 2]


def test_pickled_arrays_are_refused(tmp_path):
    header = json.dumps({"format": 1, "kind": "pot", "settings": {}})
    np.savez(tmp_path / "m.npz", header=header, weights=np.array([{}], object))
    with pytest.raises(ValueError, match="not a potdenoise model"):
        read_archive(tmp_path / "m.npz")


def test_a_later_format_asks_for_a_newer_release(tmp_path):
    header = json.dumps({"format": FORMAT_VERSION + 1, "kind": "pot", "settings": {}})
    np.savez(tmp_path / "m.npz", header=header)
    with pytest.raises(ValueError, match="newer potdenoise"):
        read_archive(tmp_path / "m.npz")


def test_a_model_cut_short_or_with_changed_bytes_is_named_as_damaged(tmp_path):
    whole = (SHIPPED / "fast-grey.npz").read_bytes()
    changed = bytearray(whole)
    changed[len(whole) // 2 : len(whole) // 2 + 400] = bytes(400)
    for content in (b"", b"text", whole[:100], whole[:-30], bytes(changed)):
        (tmp_path / "m.npz").write_bytes(content)
        with pytest.raises(ValueError, match=r"m\.npz.*damaged"):
            potdenoise.load_model(tmp_path / "m.npz")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "kept") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
