"""OME-XML, which describes the stacks in an OME-TIFF."""

import re

import numpy as np


def with_type(xml: bytes, dtype: np.dtype) -> bytes:
    """For pixels that have become float32 or uint16."""
    name = b"float" if dtype.kind == "f" else b"uint16"

    def retyped(pixels: re.Match[bytes]) -> bytes:
        element = re.sub(rb"""\sSignificantBits=["']\d+["']""", b"", pixels[0])
        return re.sub(rb"""(\s(?:Pixel)?Type=["'])\w+""", rb"\g<1>" + name, element)

    return re.sub(rb"<(\w+:)?Pixels\s[^>]*>", retyped, xml)
