"""Taking an image from one format to another, or refusing to where pixels would suffer."""

from dataclasses import replace

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files import cicp, exif
from potdenoise.files.formats import FORMATS, RAW, Format
from potdenoise.files.wording import CALIBRATION
from potdenoise.image.holes import holes, visible
from potdenoise.image.image import COLOUR_SAMPLES, LARGEST_PAGE, Image, Metadata, Page, Refusal
from potdenoise.image.samples import straightened

NODATA = "the no-data value, so missing pixels pass for data"
METADATA_NAMES = {
    "icc": "the colour profile",
    "exif": "EXIF",
    "xmp": "XMP",
    "dpi": "the resolution",
    "comment": "the comment",
    "calibrations": CALIBRATION,
}


def check_conversion(image: Image, source: Format, target: Format) -> None:
    def obstacle_in(format: Format) -> str | None:
        if format != source:
            return _obstacle(_developed(image, source, format), format)
        retyped = (_type_obstacle(page, format) for page in image.pages if page.stretch)
        return next(filter(None, retyped), None)

    def way_out() -> str:
        able = [
            each.name for each in FORMATS if each.is_made_from(source) and not obstacle_in(each)
        ]
        return f"Write {' or '.join(able[:2])}."

    if target.becomes:
        raise Refusal(f"{target.name} is only read. {way_out()}")
    if not target.is_made_from(source):
        raise Refusal(f"{source.name} cannot be written as {target.name}. {way_out()}")
    if obstacle := obstacle_in(target):
        raise Refusal(f"{obstacle} not fit in {target.name}. {way_out()}")


def without_opaque_alpha(image: Image) -> Image:
    """Screenshots and exports often have an alpha that hides nothing."""
    page = image.pages[0]
    if len(image.pages) > 1 or page.alpha is None or page.streamed:
        return image
    if ((pixels := page.load())[..., page.alpha] != page.white).any():
        return image
    colours = np.delete(pixels, page.alpha, axis=2)
    page = replace(page.holding(colours), shape=colours.shape, alpha=None, premultiplied=False)
    return replace(image, pages=[page])


def converted(image: Image, source: Format, target: Format, anew: bool = False) -> Image:
    """`image` as the writer of `target` takes it, with what it leaves behind noted in `lost`."""
    if target == source and not anew:
        return image
    image = _developed(image, source, target)
    pages = [straightened(page) for page in image.main_pages]
    metadata, lost = _metadata_for(target, image.metadata(), pages[0].colour == "grey")
    if _is_stored_upright(target):
        turn = exif.orientation(metadata.exif)
        pages = [upright(page, turn) for page in pages]
        if metadata.dpi and turn > 4:
            metadata = replace(metadata, dpi=metadata.dpi[::-1])
    one_marker = target.mixed_pages or len({str(page.nodata) for page in pages}) == 1
    if not (target.nodata and one_marker):
        pages = [_with_holes_shown(page, target) for page in pages]
        lost += [NODATA] * any(page.nodata is not None for page in pages)
        pages = [replace(page, nodata=None) for page in pages]
    lost += ["the Bayer pattern"] * bool(pages[0].mosaic and not target.mosaic)
    lost += ["reduced copies"] * (len(pages) < len(image.pages))
    return replace(
        image,
        pages=pages,
        native=None,
        converted_to=target.name,
        metadata=lambda: metadata,
        lost=list(dict.fromkeys([*image.lost, *lost, *metadata.others])),
    )


def _is_stored_upright(target: Format) -> bool:
    """An array keeps its indices. A picture that cannot say which way is up is turned."""
    return "exif" not in target.metadata and not target.stacks


def moves_pixels(image: Image, source: Format, target: Format) -> bool:
    """Whether a map's reader would find them elsewhere. It counts FITS's rows from the bottom."""
    if target == source:
        return False
    turned = _is_stored_upright(target) and exif.orientation(image.metadata().exif) != 1
    return turned or source == RAW or "FITS" in (source.name, target.name)


def _metadata_for(target: Format, metadata: Metadata, grey: bool) -> tuple[Metadata, list[str]]:
    """In the forms that `target` holds, with the names of what it does not."""
    metadata = replace(metadata, dpi=metadata.dpi or exif.resolution(exif.parsed(metadata.exif)))
    held, lost = set(target.metadata), []
    if metadata.dpi and "exif" in held and "dpi" not in held:
        metadata = replace(metadata, exif=exif.with_resolution(metadata.exif, metadata.dpi))
        held.add("dpi")
    if metadata.cicp and not metadata.icc:
        metadata = replace(metadata, icc=cicp.profile(*metadata.cicp, grey))
        lost += [] if metadata.icc else ["the colour description"]
    present = (part for part in METADATA_NAMES if getattr(metadata, part))
    return metadata, lost + [METADATA_NAMES[part] for part in present if part not in held]


def _with_holes_shown(page: Page, target: Format) -> Page:
    """With transparency or NaN in place of its no-data value, where `target` has either."""
    if (nodata := page.nodata) is None:
        return page
    if target.alpha and not target.stacks:
        return _with_holes_transparent(page)
    if page.dtype.kind == "f" and page.stretch in (None, 1):  # or it is to become integers
        return page.mapped(lambda part: np.where(holes(part, nodata), np.nan, part), nodata=None)
    return page


def _with_holes_transparent(page: Page) -> Page:
    pixels = page.load()  # a picture without holes is to gain no alpha
    shown = np.all([visible(pixels, page, layer) for layer in page.layers], axis=0)
    if page.alpha is not None:
        pixels = pixels.copy()
        pixels[~shown, page.alpha] = 0
    elif not shown.all():
        pixels = np.dstack([pixels, shown * page.dtype.type(page.white)])
        page = replace(page, shape=pixels.shape, alpha=page.shape[2])
    return replace(page.holding(pixels), nodata=None)


def _developed(image: Image, source: Format, target: Format) -> Image:
    if source != RAW or target == RAW:
        return image
    return RAW.codec.developed(image, 16 if "uint16" in target.dtypes else 8)


def upright(page: Page, orientation: int) -> Page:
    """EXIF numbers four ways to mirror a picture, and then the same for its transpose."""
    height, width, samples = page.shape
    transposed, mirroring = divmod(orientation - 1, 4)
    down, across = ((1, 1), (1, -1), (-1, -1), (-1, 1))[mirroring]

    def turned() -> Array:
        pixels = page.load()
        return (pixels.swapaxes(0, 1) if transposed else pixels)[::down, ::across]

    return replace(page, open=turned, shape=(width, height, samples) if transposed else page.shape)


def _obstacle(image: Image, format: Format) -> str | None:
    pages = image.main_pages
    if len(pages) > 1 and not format.stacks:
        return f"{len(pages)} pages do"
    if not format.mixed_pages and len({(page.shape, page.dtype) for page in pages}) > 1:
        return "pages of different sizes or types do"
    return next(filter(None, (_page_obstacle(page, format) for page in pages)), None)


def _type_obstacle(page: Page, format: Format) -> str | None:
    if page.dtype.name in format.dtypes:
        return None
    kind = {"u": "", "i": " signed", "f": " floating-point"}[page.dtype.kind]
    bits = page.maximum.bit_length() if page.maximum else 8 * page.dtype.itemsize
    return f"{bits}-bit{kind} pixels do"


def _page_obstacle(page: Page, format: Format) -> str | None:
    if obstacle := _type_obstacle(page, format):
        return obstacle
    if len(page.bands) > COLOUR_SAMPLES[page.colour] and not format.bands:
        return f"{len(page.bands)} bands do"
    if page.colour not in format.colours:
        return f"{len(page.bands)} bands do" if page.colour == "other" else f"{page.colour} does"
    if page.alpha is not None and not format.alpha:
        return "alpha does"
    if format.bilevel_only and page.maximum != 1:
        return "shades of grey do"
    if page.area > LARGEST_PAGE and not format.streams:
        return f"{page.area / 1e9:.1f} gigapixels do"
    if max(page.shape[:2]) > format.longest_side:
        return f"a side of {max(page.shape[:2])} pixels does"
    return None
