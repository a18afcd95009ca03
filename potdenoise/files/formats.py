"""The formats: how each is recognised, and what it can hold."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from potdenoise.files.gzipped import has_gzip_name

BYTES = ("uint8",)
WORDS = ("uint8", "uint16")
NUMBERS = (*WORDS, "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64")
PLAIN = ("grey", "RGB")
LIVE_PHOTO = (".mov",)
METADATA = ("icc", "exif", "xmp", "dpi", "comment")


@dataclass(frozen=True)
class Format:
    """The limits are those of a conversion. A file can always be written in its own format."""

    name: str
    module: str  # has read(path) -> Image and write(image, path, quality)
    suffixes: tuple[str, ...]
    signature: bytes | None  # a pattern for the file's first bytes
    dtypes: tuple[str, ...] = (*NUMBERS, "float16")
    colours: tuple[str, ...] = PLAIN
    alpha: bool = False
    bands: bool = False  # samples beyond those of the colour and alpha
    stacks: bool = False
    nodata: bool = False  # can name a value that marks missing data
    mosaic: bool = False  # can name a Bayer pattern
    any_axes: bool = False  # its `read` takes the names of its axes too, which decide its pages
    mixed_pages: bool = False
    streams: bool = False  # writes a page without holding it whole
    bilevel_only: bool = False
    turns_lossy: bool = False  # a given quality applies to a lossless file too
    longest_side: int = 2**31 - 1
    metadata: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()  # the endings of files that belong with one of the same stem
    converts: bool = True  # other formats can be written as this one
    becomes: str = ""  # the ending of its outputs, if it is only ever read

    def is_made_from(self, source: "Format") -> bool:
        return not self.becomes and (self.converts or self == source)

    @property
    def codec(self) -> Any:
        # Imported on use, since a run should not wait for the libraries of other formats.
        return import_module(f"potdenoise.files.{self.module}")


_ARRAY: dict[str, Any] = {
    "colours": (*PLAIN, "other"),
    "alpha": True,
    "bands": True,
    "stacks": True,
    "any_axes": True,
}
ZARR = Format("Zarr", "zarrs", (".zarr",), None, nodata=True, streams=True, **_ARRAY)
# fmt: off
RAW_SUFFIXES = (
    ".dng", ".3fr", ".arq", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".erf", ".fff", ".iiq", ".k25",
    ".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef", ".raf", ".raw", ".rw2",
    ".rwl", ".sr2", ".srf", ".srw", ".x3f",
)
# fmt: on
# Any maker's is written as a DNG.
RAW = Format("camera raw", "raw", RAW_SUFFIXES, None, ("uint16",), mosaic=True, converts=False)

# fmt: off
FORMATS = (
    Format("PNG", "png", (".png", ".apng"), rb"\x89PNG\r\n\x1a\n", WORDS, alpha=True,
           longest_side=10**6, metadata=METADATA),
    Format("TIFF", "tiff", (".tif", ".tiff", ".btf", ".tf8"), rb"II[*+]\0|MM\0[*+]",
           colours=(*PLAIN, "CMYK", "Lab", "other"), alpha=True, bands=True, stacks=True,
           nodata=True, mixed_pages=True, streams=True, metadata=(*METADATA, "calibrations")),
    Format("JPEG", "jpeg", (".jpg", ".jpeg", ".jpe", ".jfif"), rb"\xff\xd8\xff", BYTES,
           (*PLAIN, "CMYK"), longest_side=65500, metadata=METADATA, companions=LIVE_PHOTO),
    Format("WebP", "webp", (".webp",), rb"RIFF....WEBP", BYTES, alpha=True, longest_side=16383,
           turns_lossy=True, metadata=("icc", "exif", "xmp")),
    Format("BMP", "bmp", (".bmp", ".dib"), rb"BM.{12}[\x0c-\x7c]\0\0\0", BYTES,
           metadata=("icc", "dpi")),
    Format("PBM", "netpbm", (".pbm",), rb"P[14]\s", BYTES, ("grey",), bilevel_only=True,
           metadata=("comment",)),
    Format("PGM", "netpbm", (".pgm",), rb"P[25]\s", WORDS, ("grey",), metadata=("comment",)),
    Format("PPM", "netpbm", (".ppm", ".pnm"), rb"P[36]\s", WORDS, metadata=("comment",)),
    Format("PAM", "netpbm", (".pam",), rb"P7\s", WORDS, (*PLAIN, "CMYK"), alpha=True, bands=True,
           metadata=("comment",)),
    Format("PFM", "netpbm", (".pfm",), rb"P[fF]\s", ("float32",)),
    Format("NumPy", "npy", (".npy",), rb"\x93NUMPY", **_ARRAY),
    Format("FITS", "fits", (".fits", ".fit", ".fts", ".fz", ".fits.gz", ".fit.gz", ".fts.gz"),
           rb"SIMPLE  =", NUMBERS, (*PLAIN, "other"), bands=True, stacks=True, nodata=True,
           mosaic=True, any_axes=True),
    Format("HEIC", "heic", (".heic", ".heif", ".hif"), rb"....ftyp(he[iv][cxms]|m[is]f1)", BYTES,
           alpha=True, longest_side=16384, turns_lossy=True, metadata=("icc", "exif", "xmp"),
           companions=LIVE_PHOTO),
    ZARR,
    RAW,
    # Before it had a stamp, MRC was known by its sizes, its mode and the order of its axes.
    Format("MRC", "microscopy.mrc",
           (".mrc", ".map", ".rec", ".st", ".mrcs", ".ali", ".ccp4", ".mrc.gz", ".map.gz"),
           rb".{208}MAP[ \0]|(..\0\0){3}[\0\x01\x02\x06]\0\0\0.{48}\x01\0\0\0\x02\0\0\0\x03\0\0\0",
           converts=False),
    Format("NIfTI", "microscopy.nifti", (".nii", ".nii.gz"), rb".{344}n\+1\0|....n\+2\0",
           companions=(".bval", ".bvec", ".json"), converts=False),
    Format("ND2", "microscopy.nd2", (".nd2",), rb"\xda\xce\xbe\x0a", becomes=".ome.tif"),
    Format("CZI", "microscopy.czi", (".czi",), rb"ZISRAWFILE", becomes=".ome.tif"),
    Format("LIF", "microscopy.lif", (".lif",), rb"p\0\0\0....\*....<\0", becomes=".ome.tif"),
)
# fmt: on
BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
WRITTEN_AS = dict.fromkeys(RAW_SUFFIXES[1:], RAW_SUFFIXES[0])  # endings that are only read
ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")


def suffix_of(path: Path) -> str:
    """In lower case, and with what comes before a last .gz."""
    inner = Path(path.stem).suffix if has_gzip_name(path) else ""
    return (inner + path.suffix).lower()


def split_name(path: Path) -> tuple[str, str]:
    """A name's stem and ending. Readers know OME files by the whole of `.ome.tif`."""
    inner = Path(path.stem)
    if inner.suffix.lower() in (".ome", ".fits") or has_gzip_name(path):
        return inner.stem, inner.suffix + path.suffix
    return path.stem, path.suffix


def is_zarr(path: Path) -> bool:
    return any(os.path.isfile(path / mark) for mark in ZARR_MARKS)  # noqa: PTH113 (never raises)
