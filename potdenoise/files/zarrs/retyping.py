"""The metadata of a Zarr store whose pixels change their type."""

import base64
import struct
from pathlib import Path
from typing import Any

import zarr

from potdenoise.files.ome import with_type
from potdenoise.files.zarrs.meaning import NODATA_ATTRIBUTES
from potdenoise.image.image import Page


def retype_levels(store: Path, levels: list[str], page: Page) -> None:
    """Make an image's arrays anew, with no pixels, for pages like `page`."""
    stretch = page.stretch or 1
    for level in levels:
        _retype_array(store / level, page, stretch)
    if levels != [""] and stretch != 1:
        _stretch_windows(zarr.open_group((store / levels[0]).parent, mode="r+"), stretch)


def retype_store(store: Path, page: Page) -> None:
    """Mend what repeats the arrays' types elsewhere in the store."""
    if (xml := store / "OME" / "METADATA.ome.xml").is_file():
        xml.write_bytes(with_type(xml.read_bytes(), page.dtype))
    root = zarr.open(store, mode="r")
    if isinstance(root, zarr.Group) and root.metadata.consolidated_metadata:
        zarr.consolidate_metadata(str(store))


def _retype_array(path: Path, page: Page, stretch: float) -> None:
    old: Any = zarr.open_array(path, mode="r")
    attributes, fill = dict(old.attrs), old.metadata.fill_value
    if page.nodata is not None and stretch != 1:
        attributes |= {name: page.nodata for name in NODATA_ATTRIBUTES if name in attributes}
    if "scale_factor" in attributes:  # CF's factor from stored values to physical ones
        attributes["scale_factor"] /= stretch
    if old.metadata.zarr_format == 2:
        separator = old.metadata.dimension_separator
        own = {"order": old.order, "chunk_key_encoding": {"name": "v2", "separator": separator}}
    else:
        if page.dtype.kind == "f" and isinstance(marker := attributes.get("_FillValue"), int):
            # xarray reads the marker of floats only as the base 64 of its bytes.
            attributes["_FillValue"] = base64.b64encode(struct.pack("<d", marker)).decode()
        own = {
            "dimension_names": old.metadata.dimension_names,
            "chunk_key_encoding": old.metadata.chunk_key_encoding,
        }
    # Its filters are left out, since they are made for the old type.
    zarr.create_array(
        str(path),
        shape=old.shape,
        dtype=page.dtype,
        chunks=old.chunks,
        shards=old.shards,
        compressors=old.compressors or None,
        fill_value=fill if fill is None else page.dtype.type(float(fill) * stretch),
        attributes=attributes,
        zarr_format=old.metadata.zarr_format,
        overwrite=True,
        **own,
    )


def _stretch_windows(group: Any, stretch: float) -> None:
    """OME's ranges of values on display."""
    attributes = group.attrs.asdict()
    for channel in attributes.get("ome", attributes).get("omero", {}).get("channels", []):
        if "window" in channel:
            channel["window"] = {end: at * stretch for end, at in channel["window"].items()}
    group.attrs.put(attributes)
