import json

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from potdenoise import denoise
from potdenoise.engine import plan
from potdenoise.engine.frames import groups


@pytest.fixture(scope="module")
def grey(sample_pair):
    return sample_pair("grey")[0].astype(np.float32)


def crops(picture, corners, side=96):
    return np.array([picture[top : top + side, left : left + side] for top, left in corners])


def advantage(gain, clean, noisy, axes="TYX"):
    """Decibels over plane by plane."""
    together, alone = (denoise(noisy, axes=axes, neighbours=each) for each in (None, False))
    return gain(clean, alone, together)


@given(st.integers(2, 40), st.integers(0, 39), st.integers(1, 12))
def test_a_step_has_the_groups_that_the_whole_stack_has_there(count, start, length):
    frames = range(start % count, min(count, start % count + length))
    wanted = [g for g in groups.groups_over(range(count), count) if set(g) & set(frames)]
    assert groups.groups_over(frames, count) == wanted
    assert set(frames) <= {frame for group in wanted for frame in group}


@pytest.mark.parametrize(("count", "least"), [(2, 0.5), (3, 1), (5, 1.5), (13, 2.5)])
def test_still_frames_of_any_number_gain(grey, rng, gain, count, least):
    clean = crops(grey, [(80, 80)] * count)
    assert advantage(gain, clean, clean + rng.normal(0, 20, clean.shape)) > least


def test_shaken_colour_frames_gain_and_stay_where_they_were(scene, rng, gain):
    clean = crops(scene, rng.integers(60, 70, (8, 2)), 128)
    assert advantage(gain, clean, clean + rng.normal(0, 20, clean.shape), "TYXS") > 1.5


def test_shot_noise_gains_and_each_frame_keeps_its_mean_through_bleaching(light, rng, gain):
    clean = 20 * light[:128, :128] * np.exp(-np.arange(12) / 8)[:, None, None]
    noisy = rng.poisson(clean).astype(np.float32)
    assert advantage(gain, clean, noisy, "ZYX") > 2
    np.testing.assert_allclose(denoise(noisy, axes="ZYX").mean((1, 2)), noisy.mean((1, 2)), 0.005)


@pytest.mark.parametrize("kind", ["cut", "unrelated", "fast", "correlated", "fixed", "copies"])
def test_neighbours_never_do_harm(grey, rng, gain, kind):
    corners = {
        "cut": [(20, 20)] * 3 + [(150, 140)] * 5,
        "fast": [(10 + 9 * time, 20 * time) for time in range(8)],
        "unrelated": rng.integers(0, 150, (8, 2)),
    }.get(kind, [(80, 80)] * 8)
    clean = crops(grey, corners)
    noise = rng.normal(0, 20, clean.shape)
    if kind == "unrelated":
        clean = np.array([np.rot90(frame, turn) for turn, frame in enumerate(clean)])
    noise = {
        "correlated": 2 * ndimage.gaussian_filter(noise, (0, 1, 1)),
        "fixed": 0.7 * (noise + noise[0].T),
        "copies": noise[[0] * 8],
    }.get(kind, noise)
    assert advantage(gain, clean, clean + noise) > -0.05


def test_a_spot_in_one_frame_stays_in_that_frame(rng):
    spots = np.zeros((9, 128, 128))
    spots[4, 16::32, 16::32] = 1
    spots = ndimage.gaussian_filter(spots, (0, 1.3, 1.3))
    spots *= 50 / spots.max()
    noisy = 100 + rng.normal(0, 10, spots.shape)
    together, alone = (
        denoise(noisy + spots, axes="TYX", neighbours=each, keep_flux=False) - 100
        for each in (None, False)
    )
    near = spots[4] > 2
    assert together[4][near].sum() > 0.9 * alone[4][near].sum()
    assert together[[3, 5], 16::32, 16::32].mean() < 5


def test_one_estimate_serves_a_stack_and_follows_slow_change(denoise_files, grey, rng):
    clean = crops(grey, [(60, 60)] * 20, 128)
    for sigmas in np.full(20, 12.0), np.geomspace(6, 24, 20):
        np.save("a.npy", clean + rng.normal(size=clean.shape) * sigmas[:, None, None])
        line = denoise_files("a.npy", "-o", "b.npy", "--axes", "ZYX").stdout
        assert "neighbours along Z" in line
        if np.ptp(sigmas):
            low, high = map(float, line.split("estimated, ")[1].split(")")[0].split(" to "))
            assert (low, high) == pytest.approx((6, 24), rel=0.3)
        else:
            assert "(estimated)" in line


def test_a_faint_movie_is_no_empty_sky(denoise_files, light, rng):
    np.save("a.npy", rng.gamma(rng.poisson(np.array([2 + 0.1 * light[:128]] * 8))))
    assert "keep flux" not in denoise_files("a.npy", "--axes", "TYX").stdout


def test_steps_threads_chunks_and_files_do_not_change_a_stack(
    denoise_files, grey, rng, monkeypatch
):
    monkeypatch.setattr(groups, "LARGEST_CELL", 640)
    clean = np.tile(crops(grey, [(time, 2 * time) for time in range(19)], 150)[:, :30], 6)
    stack = np.stack([clean, clean[::-1] // 2], 1) + rng.normal(30, 10, (19, 2, 30, 900))
    stack = stack.clip(0).astype(np.uint16)
    wanted = denoise(stack, model="fast", axes="TCYX", threads=1)
    monkeypatch.setattr(plan, "MOST_AT_ONCE", 8)
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    zarr.create_array("a.zarr", data=stack, chunks=(3, 1, 20, 250), dimension_names=list("tcyx"))
    lines = denoise_files("a.tif", "a.zarr", "-o", "out", "--json").stdout.splitlines()
    assert all("neighbours along T" in json.loads(line)["treated_as"] for line in lines)
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), wanted)
    np.testing.assert_array_equal(zarr.open_array("out/a.zarr")[:], wanted)
    np.testing.assert_array_equal(
        denoise(da.from_array(stack, 130), model="fast", axes="TCYX"), wanted
    )


def test_an_unnamed_axis_has_neighbours_only_on_request(denoise_files, grey, rng):
    np.save("a.npy", crops(grey, [(80, 80)] * 5, 48) + rng.normal(0, 20, (5, 48, 48)))
    assert "neighbours" not in denoise_files("a.npy", "-o", "b.npy").stdout
    assert "neighbours" in denoise_files("a.npy", "-o", "b.npy", "--neighbours").stdout
    refused = denoise_files("a.npy", "--neighbours", "--model", "wiener2", status=1)
    assert "no cascade for neighbouring frames" in refused.stderr


@pytest.mark.parametrize("shape", [(2, 1, 1), (3, 1, 70), (9, 33, 17), (3, 40, 300)])
def test_tiny_stacks_and_holes_come_through(rng, shape):
    noisy = rng.normal(50, 5, shape)
    noisy.flat[1::97] = np.nan
    result = denoise(noisy, 5, "fast", axes="TYX")
    np.testing.assert_array_equal(np.isnan(result), np.isnan(noisy))
    assert np.nanstd(result) <= np.nanstd(noisy)


def test_one_picture_is_told_that_it_has_no_neighbours(denoise_files, photo):
    np.save("a.npy", photo)
    assert "no neighbours" in denoise_files("a.npy", "--neighbours").stderr


@pytest.mark.parametrize("width", [1.7, 2.5])
def test_a_dense_smooth_volume_is_not_noise(rng, width):
    volume = ndimage.gaussian_filter(rng.normal(size=(20, 64, 80)), width)
    assert (denoise(volume, axes="ZYX") - volume).std() < 0.1 * volume.std()
