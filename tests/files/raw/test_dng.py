import shutil
import struct
import subprocess

import numpy as np
import pytest
import tifffile

from potdenoise.files.reading import open_image

X_TRANS = [
    [int(site) for site in row]
    for row in ("110112", "112110", "201021", "112110", "110112", "021201")
]


def sites(rawpy, path):
    return rawpy.imread(str(path)).raw_image.astype(float)


def gain(clean, noisy, denoised):
    return 10 * np.log10(np.mean((noisy - clean) ** 2) / np.mean((denoised - clean) ** 2))


def opcode_list(*opcodes):
    parts = (struct.pack(">4I", number, 0x1030000, 0, len(data)) + data for number, data in opcodes)
    return struct.pack(">I", len(opcodes)) + b"".join(parts)


@pytest.mark.parametrize(
    ("pattern", "name"),
    [([[0, 1], [1, 2]], "RGGB"), ([[1, 2], [0, 1]], "GBRG"), ([[2, 1], [1, 0]], "BGGR")],
)
def test_a_mosaic_stays_one_and_gains_precision(
    pattern, name, expose, make_dng, denoise_files, rawpy
):
    clean, noisy = expose(pattern)
    before = (source := make_dng(noisy, pattern)).read_bytes()
    denoise_files(source)
    result = rawpy.imread("in_denoised.dng")
    assert open_image(source)[1].pages[0].mosaic == name
    assert np.array_equal(result.raw_pattern, rawpy.imread(str(source)).raw_pattern)
    assert (result.white_level, result.black_level_per_channel) == (16 * 4095, [16 * 256] * 4)
    assert np.mean(result.raw_image % 16 != 0) > 0.8
    assert gain(clean, noisy, result.raw_image / 16) > 3
    assert source.read_bytes() == before


@pytest.mark.parametrize("shape", [(24, 30), (50, 32), (33, 512), (300, 257), (300, 400)])
@pytest.mark.parametrize("order", "<>")
def test_every_value_survives_the_compression(shape, order, make_dng, denoise_files, rawpy, rng):
    values = rng.integers(0, 2**16, shape, np.uint16)
    values[:2, :6] = 0, 0, 2**15, 2**15, 0, 0  # the one difference that is coded without any bits
    denoise_files(make_dng(values, tags={50717: ("I", [65535])}, byteorder=order), "--sigma", 0)
    assert np.array_equal(sites(rawpy, "in_denoised.dng"), values)


def test_each_sites_black_level_is_kept_and_hidden_from_the_engine(
    expose, make_dng, denoise_files, rawpy
):
    noisy, shortfall = expose()[1], np.tile(np.uint16([[40, 0], [25, 10]]), (48, 64))
    denoise_files(make_dng(noisy), "-o", "even.dng")
    blacks = {50713: ("H", [2, 2]), 50714: ("I", [216, 256, 231, 246])}
    denoise_files(make_dng(noisy - shortfall, tags=blacks), "-o", "uneven.dng")
    assert np.array_equal(sites(rawpy, "uneven.dng") + 16 * shortfall, sites(rawpy, "even.dng"))
    assert rawpy.imread("uneven.dng").black_level_per_channel == [3456, 4096, 3936, 3696]


def test_values_under_black_keep_the_shadows_mean(expose, make_dng, denoise_files, rawpy, rng):
    noisy = expose()[1]
    noisy[:40] = np.rint(rng.normal(256, 20, (40, 128)))
    denoise_files(make_dng(noisy))
    assert sites(rawpy, "in_denoised.dng")[:32].mean() / 16 == pytest.approx(256, abs=2)


def test_the_masked_border_is_kept_apart(expose, make_dng, denoise_files, rawpy):
    noisy = expose()[1]
    framed = np.pad(noisy, [(6, 0), (10, 4)], constant_values=3000)
    denoise_files(make_dng(framed, tags={50829: ("I", [6, 10, 102, 138])}), "-o", "framed.dng")
    denoise_files(make_dng(noisy), "-o", "bare.dng")
    expected = np.pad(sites(rawpy, "bare.dng"), [(6, 0), (10, 4)], constant_values=16 * 3000)
    assert np.array_equal(sites(rawpy, "framed.dng"), expected)


@pytest.mark.parametrize("saturation", [4095, 3800])
def test_highlights_stay_clipped_but_a_hot_pixel_does_not(
    saturation, expose, make_dng, denoise_files, rawpy, rng
):
    noisy = expose()[1]
    noisy[10:50, 10:50] = np.minimum(rng.normal(saturation, 150, (40, 40)), saturation)
    clipped = noisy == saturation
    noisy[80, 100] = saturation
    denoise_files(make_dng(noisy))
    result = sites(rawpy, "in_denoised.dng") / 16
    assert np.all(result[clipped] == saturation)
    assert result.max() == saturation
    assert result[80, 100] < 2500


def test_tags_that_hold_are_kept_and_the_others_go(
    expose, make_dng, denoise_files, dng_tags, rawpy
):
    warp = opcode_list((1, bytes(68)))
    noisy = expose()[1]
    noisy[40, 40] = 3
    tags = {
        274: ("H", [6]),
        50714: ("2I", [513, 2]),
        50716: ("2i", [-1, 4] * 96),
        50719: ("I", [4, 2]),
        50720: ("I", [120, 90]),
        50730: ("2i", [1, 2]),
        50781: ("B", [7] * 16),
        51008: ("B", opcode_list((4, struct.pack(">2I", 3, 0)))),
        51022: ("B", warp),
        51041: ("d", [1e-3, 1e-5]),
        51111: ("B", [9] * 16),
        60000: ("s", "private"),
    }
    denoise_files(make_dng(noisy, tags=tags))
    first, main = dng_tags("in_denoised.dng")
    assert (first["Orientation"], first["BaselineExposure"]) == (6, (1, 2))
    assert (first["Model"], first["60000"]) == ("Model 1", "private")
    assert (main["DefaultCropOrigin"], main["DefaultCropSize"]) == ((4, 2), (120, 90))
    assert (main["BlackLevel"], main["BlackLevelDeltaV"][:2]) == (4104, (-4, 1))
    assert main["OpcodeList3"] == warp
    assert main["OpcodeList1"] == opcode_list((4, struct.pack(">2I", 48, 0)))
    assert sites(rawpy, "in_denoised.dng")[40, 40] == 48
    assert main["NoiseReductionApplied"] == (1, 1)
    assert not {"NoiseProfile", "RawDataUniqueID", "NewRawImageDigest"} & {*first, *main}


def test_a_transparency_mask_is_copied(expose, make_dng, denoise_files):
    mask = np.tri(96, 128, dtype=np.uint8) * 255
    source = make_dng(expose()[1])
    tifffile.imwrite(source, mask, append=True, metadata=None, extratags=[(60000, "H", 1, 4, True)])
    # tifffile writes only masks of one bit, so the directory's role is set afterwards.
    source.write_bytes(
        source.read_bytes().replace(struct.pack("<HH", 60000, 3), struct.pack("<HH", 254, 3))
    )
    denoise_files(source)
    with tifffile.TiffFile("in_denoised.dng") as file:
        copy = file.pages.first.pages[1].aspage()
        assert copy.is_mask
        assert np.array_equal(copy.asarray(), mask)


def test_a_linearisation_table_is_applied_once(make_dng, denoise_files, develop, dng_tags, rng):
    table = (np.arange(256) ** 2 // 16).tolist()
    source = make_dng(rng.integers(60, 256, (48, 64), np.uint8), tags={50712: ("H", table)})
    denoise_files(source, "--strength", 0)
    assert "LinearizationTable" not in dng_tags("in_denoised.dng")[1]
    assert develop("in_denoised.dng") == pytest.approx(develop(source), abs=2)


@pytest.mark.parametrize("grey", [False, True])
def test_linear_and_monochrome_files_keep_their_samples(
    grey, expose, make_dng, denoise_files, rawpy
):
    clean, noisy = (values[..., 1] if grey else values for values in expose(None))
    count = 1 if grey else 3
    levels = {50714: ("I", [256] * count), 50717: ("I", [4095] * count)}
    denoise_files(make_dng(noisy, None, levels))
    result = np.atleast_3d(sites(rawpy, "in_denoised.dng"))[..., :count].squeeze()
    assert gain(clean, noisy, result / 16) > 3
    noisy[:32] = 4095
    denoise_files(make_dng(noisy, None, levels), "-o", "developed.tif")
    picture = tifffile.imread("developed.tif")
    assert picture.shape == noisy.shape
    assert picture[:32].min() > 65500


def test_x_trans_becomes_a_linear_dng_with_clean_shadows(
    expose, make_dng, denoise_files, rawpy, dng_tags, rng
):
    shape = (516, 516)  # LibRaw demosaics nothing smaller
    clean, noisy = expose(None, shape)[0], expose(X_TRANS, shape)[1]
    clean[:100], noisy[:100] = 266, np.rint(rng.normal(266, 20, (100, 516)))
    clean[-30:], noisy[-30:] = 4095, 4095
    source = make_dng(noisy, X_TRANS)
    assert "demosaiced" in denoise_files(source).stderr
    before = open_image(source)[1].pages[0].load() / 16
    after, main = sites(rawpy, "in_denoised.dng")[..., :3], dng_tags("in_denoised.dng")[1]
    assert main["PhotometricInterpretation"] == tifffile.PHOTOMETRIC.LINEAR_RAW
    assert gain(clean[110:-40], before[110:-40], after[110:-40] / 16 + 256) > 2
    assert after[:90].mean(axis=(0, 1)) / 16 == pytest.approx(10, abs=1)
    assert main["BlackLevel"] == (0, 0, 0)
    assert np.all(after[-20:] >= main["WhiteLevel"])


def test_four_colours_become_a_linear_dng(expose, make_dng, denoise_files, develop):
    pattern = [[0, 1], [3, 2]]
    matrix = [7924, -1910, -777, -8226, 15459, 2998, -1517, 2199, 6818, -7242, 11401, 3481]
    tags = {
        50710: ("B", [0, 1, 2, 3]),
        50721: ("2i", [part for number in matrix for part in (number, 10000)]),
        50728: ("2I", [1, 2, 1, 1, 5, 8, 1, 1]),
    }
    source = make_dng(np.rint(expose()[0]).astype(np.uint16), pattern, tags)
    denoise_files(source, "--strength", 0)
    before, after = (develop(path).mean(axis=(0, 1)) for path in (source, "in_denoised.dng"))
    assert after == pytest.approx(before, rel=0.02)


@pytest.mark.parametrize(
    ("dtype", "pattern", "reason"),
    [
        (np.float32, [[0, 1], [1, 2]], "do not fit in 16 bits"),
        (np.uint16, np.kron([[0, 1], [1, 2]], np.ones((2, 2), int)), "pattern of 4 x 4"),
    ],
)
def test_what_libraw_would_misread_is_refused(
    dtype, pattern, reason, expose, make_dng, denoise_files, tmp_path
):
    source = make_dng(expose()[1].astype(dtype), pattern)
    assert reason in denoise_files(source, status=1).stderr
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    "name",
    [
        "blackmagic_pocket_ljpeg.dng",
        "canon_30d_iso640.cr2",
        "canon_550d_magiclantern.dng",
        "canon_g2_chart.crw",
        "kodak_dc120.kdc",
        "lg_g4_linear_lossy.dng",
    ],
)
def test_a_real_file_develops_as_it_did(name, shared_data, denoise_files, develop, rawpy):
    source = shared_data / "raw" / name
    denoise_files(source, "-o", "out.dng", "--sigma", 0)
    before, after = (develop(path, half_size=True) for path in (source, "out.dng"))
    # The Kodak states no white balance, and LibRaw's guess tells its two greens apart.
    assert np.abs(after - before).mean() < (0.005 if "kodak" in name else 1e-5) * before.mean()
    old, new = (rawpy.imread(str(path)) for path in (source, "out.dng"))
    assert new.other[:4] == pytest.approx(old.other[:4], rel=0.01)
    assert new.other.timestamp == old.other.timestamp
    assert new.extract_thumb().format == rawpy.ThumbFormat.JPEG
    if shutil.which("exiftool"):
        call = ["exiftool", "-validate", "-error", "-a", "out.dng"]
        assert "Error" not in subprocess.check_output(call, text=True)
