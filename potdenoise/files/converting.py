"""Taking an image from one format to another, or refusing to where pixels would suffer."""

from dataclasses import replace

from potdenoise.arrays import Array
from potdenoise.files import cicp, exif
from potdenoise.files.formats import FORMATS, RAW, Format
from potdenoise.files.wording import CALIBRATION
from potdenoise.image.image import COLOUR_SAMPLES, LARGEST_PAGE, Image, Page, Refusal
from potdenoise.image.samples import straightened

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

    if not target.is_made_from(source):
        raise Refusal(f"{source.name} cannot be written as {target.name}. {way_out()}")
    if obstacle := obstacle_in(target):
        raise Refusal(f"{obstacle} not fit in {target.name}. {way_out()}")


def converted(image: Image, source: Format, target: Format, anew: bool = False) -> Image:
    """`image` as the writer of `target` takes it, with what it leaves behind noted in `lost`."""
    if target == source and not anew:
        return image
    image = _developed(image, source, target)
    metadata, pages = image.metadata(), [straightened(page) for page in image.main_pages]
    metadata = replace(metadata, dpi=metadata.dpi or exif.resolution(exif.parsed(metadata.exif)))
    held, dropped = set(target.metadata), []
    if metadata.dpi and "exif" in held and "dpi" not in held:
        metadata = replace(metadata, exif=exif.with_resolution(metadata.exif, metadata.dpi))
        held.add("dpi")
    if metadata.cicp and not metadata.icc:
        profile = cicp.profile(*metadata.cicp, grey=pages[0].colour == "grey")
        metadata = replace(metadata, icc=profile)
        dropped += [] if profile else ["the colour description"]
    # An array keeps its indices. A picture that cannot say which way is up is turned.
    if "exif" not in held and not target.stacks:
        turn = exif.orientation(metadata.exif)
        pages = [upright(page, turn) for page in pages]
        if metadata.dpi and turn > 4:
            metadata = replace(metadata, dpi=metadata.dpi[::-1])
    dropped += [
        name
        for part, name in METADATA_NAMES.items()
        if getattr(metadata, part) and part not in held
    ]
    if len(image.main_pages) < len(image.pages):
        dropped.append("reduced copies")
    return replace(
        image,
        pages=pages,
        native=None,
        converted_to=target.name,
        metadata=lambda: metadata,
        lost=list(dict.fromkeys([*image.lost, *dropped, *metadata.others])),
    )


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
