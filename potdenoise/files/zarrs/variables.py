"""Which arrays of a data set, as xarray and GDAL write one, are pictures.

Smoothing would make the others false: coordinates, masks, errors, times and tables.
"""

import re
from pathlib import Path
from typing import Any

import zarr

from potdenoise.files.zarrs.meaning import axes_of, is_labels, roles_of
from potdenoise.image.axis_names import CHANNELS

# CF's attributes that list the variables which describe another.
REFERENCES = ("coordinates", "bounds", "ancillary_variables", "cell_measures", "formula_terms")
OTHER_KINDS = re.compile(
    r"(masks?|flags?)(?![a-z])|(?<![a-z])"
    r"(lat|latitude|lon|longitude|labels?|class|scl|qa|qc|quality|weights?"
    r"|err|errors?|std|variance|uncertainty)(?![a-z])"
)
SHORTEST_SIDE = 5  # a cell's bounds have up to four corners


def variables_in(group: Any) -> tuple[list[str], list[str]]:
    """The paths of the pictures, and of the other arrays of two axes or more."""
    nodes = dict(sorted(group.members(max_depth=None)))
    arrays = {at: node for at, node in nodes.items() if isinstance(node, zarr.Array)}
    arrays = {at: array for at, array in arrays.items() if array.ndim >= 2}
    described = (node.attrs for node in (group, *nodes.values()))
    listed = " ".join(
        str(attributes.get(key, "")) for attributes in described for key in REFERENCES
    )
    plausible = [
        at
        for at, array in arrays.items()
        if Path(at).name not in listed.split()
        and not OTHER_KINDS.search(at.lower())
        and _holds_measurements(array)
        and _has_rows_and_columns(array)
    ]
    # Nothing tells arrays without names for their axes from tables, so there must be no choice.
    pictures = [at for at in plausible if roles_of(arrays[at]) or len(plausible) == 1]
    return pictures, [at for at in arrays if at not in pictures]


def _holds_measurements(array: Any) -> bool:
    """xarray stores truth values and times as integers, with an attribute that says so."""
    coded = "dtype" in array.attrs or " since " in str(array.attrs.get("units"))
    return array.dtype.kind in "uif" and not coded and not is_labels(array)


def _has_rows_and_columns(array: Any) -> bool:
    axes = axes_of(array, roles := roles_of(array))
    sides = (role for axis, role in enumerate(roles) if axis in (axes.rows, axes.columns))
    return min(axes.page_shape[:2]) >= SHORTEST_SIDE and not {"t", *CHANNELS} & set(sides)
