import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

BAYER = [[0, 1], [1, 2]]
NEUTRAL = np.array([0.5, 1, 0.625])
MATRIX = [6257, -303, -1000, -7880, 15621, 2396, -1714, 1904, 7046]
DNG_TAGS = {
    271: ("s", "Maker"),
    272: ("s", "Model 1"),
    50706: ("B", [1, 4, 0, 0]),
    50708: ("s", "Maker Model 1"),
    50714: ("I", [256]),
    50717: ("I", [4095]),
}
COLOUR_TAGS = {
    50721: ("2i", [part for number in MATRIX for part in (number, 10000)]),
    50728: ("2I", [1, 2, 1, 1, 5, 8]),
    50778: ("H", [21]),
}


@pytest.fixture(scope="session")
def rawpy():
    return pytest.importorskip("rawpy")


@pytest.fixture(scope="session")
def expose(sample_pair):
    """Clean and noisy 12-bit values of a scene above a black of 256, through a pattern or none."""
    # Through a lens, no detail is as fine as a single site.
    photo = gaussian_filter(sample_pair("colour")[0].astype(float), (1.5, 1.5, 0))

    def values(pattern=BAYER, shape=(96, 128)):
        growth = [(0, max(0, want - have)) for want, have in zip(shape, photo.shape, strict=False)]
        scene = np.pad(photo, [*growth, (0, 0)], "symmetric")[: shape[0], : shape[1]]
        light = (scene / 255) ** 2.2 * NEUTRAL * 2000
        if pattern is not None:
            colours = np.tile(pattern, shape)[: shape[0], : shape[1], None]
            light = np.take_along_axis(light, colours, 2)[..., 0]
        noise = np.random.default_rng(0).normal(size=light.shape) * np.sqrt(8 * light + 400)
        return light + 256, np.rint(light + 256 + noise).astype(np.uint16)

    return values


@pytest.fixture
def make_dng(tmp_path, rawpy):
    """Writes an uncompressed DNG with tifffile, which shares nothing with the writer under test."""

    def write(values, pattern=BAYER, tags=None, name="in.dng", **options):
        found = DNG_TAGS | (COLOUR_TAGS if pattern is not None or values.ndim == 3 else {})
        if pattern is not None:
            found |= {33421: ("H", np.shape(pattern)), 33422: ("B", np.ravel(pattern).tolist())}
        extra = [
            (code, kind, len(value) // len(kind) if kind != "s" else 0, value, True)
            for code, (kind, value) in (found | (tags or {})).items()
            if value is not None
        ]
        tifffile.imwrite(
            tmp_path / name,
            values,
            photometric="rgb" if values.ndim == 3 else "minisblack",
            planarconfig="contig" if values.ndim == 3 else None,
            extratags=extra,
            metadata=None,
            **options,
        )
        with tifffile.TiffFile(tmp_path / name, mode="r+") as file:  # it knows no grey linear raw
            file.pages.first.tags[262].overwrite(34892 if pattern is None else 32803)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def develop(rawpy):
    def linear(path, **options):
        settings = {
            "use_camera_wb": True,
            "no_auto_bright": True,
            "gamma": (1, 1),
            "output_bps": 16,
        }
        return rawpy.imread(str(path)).postprocess(**settings, **options).astype(float)

    return linear


@pytest.fixture(scope="session")
def dng_tags():
    """Of the first directory and of the raw one, by name."""

    def read(path):
        with tifffile.TiffFile(path) as file:
            pages = file.pages.first, file.pages.first.pages[0].aspage()
            return [{tag.name: tag.value for tag in page.tags} for page in pages]

    return read
