"""What of a raw file's XMP sidecar holds for the file that is made from it."""

import re
from collections.abc import Callable

# darktable's history holds the original's black and white levels, in an empty element. Left in,
# they would blow out the 16-bit values; without them it reads the DNG's own.
DARKTABLE_LEVELS = re.compile(rb'\s*<rdf:li\s[^<>]*darktable:operation="rawprepare"[^<>]*/>')
EDITS = re.compile(rb"darktable:operation|crs:(?:Process)?Version")


def sidecar_for(stays_raw: bool) -> Callable[[bytes], bytes | None]:
    """Edits that were made for the raw file do not suit a picture that is developed already."""
    if stays_raw:
        return lambda content: DARKTABLE_LEVELS.sub(b"", content)
    return lambda content: None if EDITS.search(content) else content
