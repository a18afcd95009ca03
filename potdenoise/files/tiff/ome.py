"""OME-XML names the file that holds each plane, even when that is the file itself."""

import os
import re
from pathlib import Path
from xml.sax.saxutils import quoteattr

from tifffile import TiffFile

from potdenoise.files.tiff.tags import DESCRIPTION


def point_to_itself(written: Path, source: Path, destination: Path) -> None:
    """Left alone, a renamed copy would send readers to the noisy original for its pixels."""
    old, new = (f"FileName={quoteattr(path.name)}" for path in (source, destination))
    with TiffFile(written, mode="r+") as file:
        xml = file.pages.first.description
        # Readers go by the name where it leads to a file, and otherwise by the root's UUID.
        misleading = os.path.lexists(destination.with_name(source.name))
        if old != new and old in xml and (misleading or not re.search(r"<OME[^>]*\sUUID=", xml)):
            file.pages.first.tags[DESCRIPTION].overwrite(xml.replace(old, new).encode())
