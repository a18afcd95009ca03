import numpy as np

from potdenoise.files.reading import open_image


def test_a_region_holds_no_map_of_the_file(tmp_path):
    values = np.arange(3 * 20 * 24).reshape(3, 20, 24)
    for order in "CF":
        np.save(tmp_path / "in.npy", np.asarray(values, order=order))
        patch = open_image(tmp_path / "in.npy")[1].pages[1].open()[slice(4, 9), slice(2, 7)]
        assert (patch[..., 0] == values[1, 4:9, 2:7]).all() and patch.flags.owndata
