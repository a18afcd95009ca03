"""What the name of an axis means, in the words of OME, xarray, CF and GDAL."""

# fmt: off
AXIS_NAMES = {
    "y": ("lat", "latitude", "northing", "row", "rows", "height", "line", "lines"),
    "x": ("lon", "long", "longitude", "easting", "col", "cols", "column", "columns", "width"),
    "c": ("channel", "channels", "rgb", "rgba"),
    "band": ("bands", "wavelength", "wavelengths"),
    "t": ("time", "times", "date", "frame", "frames", "step", "month", "year"),
    "z": ("depth", "level", "lev", "slice", "plane"),
}
# fmt: on
CHANNELS, PAGES = ("c", "band"), ("t", "z")
LETTERS = {"c": "C", "band": "C", "t": "T", "z": "Z"}
ROLES = {name: role for role, names in AXIS_NAMES.items() for name in names}


def axis_role(axis: str | dict[str, str] | None) -> str:
    """One of `AXIS_NAMES`, another name, or "" for an axis that has none."""
    name, kind = (axis["name"], axis.get("type")) if isinstance(axis, dict) else (axis or "", None)
    name = kind if kind in ("channel", "time") else name.lower()
    return "" if "dim_" in name else ROLES.get(name, name)  # xarray and netCDF make up dim_0
