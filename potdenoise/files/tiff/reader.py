"""A TIFF file's directories, the axes that they run through, and its metadata."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tifffile import TiffFile

from potdenoise.files import exif
from potdenoise.files.tags.codes import Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import Dialect, Tag
from potdenoise.files.tiff.pixels import is_plain, page_of, with_mask
from potdenoise.files.tiff.segments import is_lossy_jpeg
from potdenoise.files.tiff.stacks import with_stacks
from potdenoise.image.axes import MARKED_AS_ALPHA
from potdenoise.image.image import Image, Metadata, Page, Refusal, check_count, cut_short


@dataclass(frozen=True)
class Plane:
    """Where a page came from."""

    directory: Any  # a tifffile.TiffPage
    shift: int = 0  # bytes from the directory's pixels to the page's
    children: int = 0  # the planes that follow are its sub-directories
    level: bool = False  # a reduced copy of the last plane that is not one
    masked: bool = False  # the page's alpha is another plane


@dataclass(frozen=True)
class Source:
    path: Path
    dialect: Dialect
    planes: list[Plane]

    def tags_of(self, plane: Plane) -> list[Tag]:
        with self.path.open("rb") as file:
            return self.dialect.read(file, plane.directory.offset)


def read(path: Path) -> Image:
    # Sibling files of a data set are images in their own right.
    with TiffFile(path, _multifile=False) as file:
        dialect = Dialect(file.byteorder, file.is_bigtiff)
        directories = _directories(file)
        file.filehandle.seek(file.pages.next_page_offset or 0)
        if not directories or any(file.filehandle.read(dialect.offset.size)):
            raise cut_short()
        planes = list(_planes(file, directories))
        pages = [
            replace(page_of(path, plane.directory, plane.shift), preview=_is_preview(plane))
            for plane in planes
        ]
        _apply_masks(planes, pages)
        source = Source(path, dialect, planes)
        if all(page.preview for page in pages):
            pages = [replace(page, preview=False) for page in pages]
        lossy = is_lossy_jpeg(path, directories[0])
        # tifffile saves any array of four planes as RGBA, unless it is told otherwise.
        planar = file.is_shaped and directories[0].axes == "SYX" and pages[0].alpha == 3
        notes = (MARKED_AS_ALPHA,) * planar
        image = Image(pages, source, lambda: _metadata(source), lossy=lossy, notes=notes)
        main = (plane for plane, page in zip(planes, pages, strict=True) if not page.preview)
        return with_stacks(image, file, [plane.directory.offset for plane in main])


def _directories(file: TiffFile) -> list[Any]:
    found: dict[int, Any] = {}
    for page in file.pages:
        if page.offset in found:
            raise Refusal("the file is damaged: its pages run in a loop. Export it again.")
        found[page.offset] = page.aspage()
    return list(found.values())


def _apply_masks(planes: list[Plane], pages: list[Page]) -> None:
    """A mask belongs to the last page of its size before it."""
    latest = {}
    for number, (plane, page) in enumerate(zip(planes, pages, strict=True)):
        if not plane.directory.is_mask:
            latest[page.shape[:2]] = number
        elif (owner := latest.pop(page.shape[:2], None)) is not None and pages[owner].alpha is None:
            pages[owner] = with_mask(pages[owner], page)
            planes[owner] = replace(planes[owner], masked=True)


def _planes(file: TiffFile, directories: list[Any]) -> Iterator[Plane]:
    first = directories[0]
    if len(directories) == 1 and is_plain(first) and (count := _planes_in_a_row(file)) > 1:
        check_count(count)
        yield from (Plane(first, index * first.nbytes) for index in range(count))
        return
    # With several full pages, nothing says which of them a reduced page further on belongs to.
    single = all(other.is_reduced or other.is_mask for other in directories[1:])
    for directory in directories:
        children = [child.aspage() for child in directory.pages or []] if directory.subifds else []
        yield Plane(directory, 0, len(children), single and _is_level(directory, first))
        yield from (Plane(child, level=_is_level(child, directory)) for child in children)


def _planes_in_a_row(file: TiffFile) -> int:
    """ImageJ past 4 GB, and MetaMorph, give a whole stack one directory."""
    first = file.pages.first
    # Other programs save one page of a stack under the description of the whole.
    if first.dataoffsets[0] + 2 * first.nbytes > file.filehandle.size:
        return 1
    if file.is_imagej:
        return int((file.imagej_metadata or {}).get("images", 1))
    if (file.is_shaped or file.is_stk) and file.series[0].is_truncated:
        return file.series[0].size // first.size
    return 1


def _is_level(lower: Any, upper: Any) -> bool:
    if not lower.is_reduced or lower.is_mask or not 0 < lower.imagewidth < upper.imagewidth:
        return False
    expected = upper.imagelength * lower.imagewidth / upper.imagewidth
    same = ("samplesperpixel", "bitspersample", "dtype", "photometric")
    return abs(lower.imagelength - expected) <= 1 + expected / lower.imagewidth and all(
        getattr(lower, name) == getattr(upper, name) for name in same
    )


def _is_preview(plane: Plane) -> bool:
    return plane.directory.is_reduced or plane.directory.is_mask


def _metadata(source: Source) -> Metadata:
    first = source.planes[0].directory
    # Reversed, so that the first of two descriptions counts.
    tags = Directory.of(source.dialect.order, source.tags_of(source.planes[0])[::-1])
    if first.is_ome or first.is_imagej or first.is_shaped:
        tags = tags.without({Code.DESCRIPTION})
    others = {
        "the axes and calibration": first.is_ome or first.is_imagej,
        "the georeferencing": first.is_geotiff,
        "GDAL's metadata, such as scale factors": Code.GDAL_METADATA in tags.tags,
        "Photoshop's layers": Code.LAYERS in tags.tags,
        "IPTC": Code.IPTC in tags.tags,
    }
    return Metadata(
        icc=tags.data(Code.ICC),
        exif=exif.packed(tags),
        xmp=tags.data(Code.XMP),
        dpi=exif.resolution(tags),
        others=tuple(name for name, present in others.items() if present),
    )
