"""Camera raw. LibRaw decodes it, and the result is a DNG or a developed picture."""

from potdenoise.extras import needs_extra

with needs_extra("raw", "Camera raw"):
    from potdenoise.files.raw.developing import developed, shown, viewed
    from potdenoise.files.raw.reader import read
    from potdenoise.files.raw.sidecars import sidecar_for
    from potdenoise.files.raw.writer import write

__all__ = ["developed", "read", "shown", "sidecar_for", "viewed", "write"]
