"""What a table becomes as an xarray dataset or a file: its indices and its attributes."""

import json
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any

import numpy as np

from attnlaws._core.results import Table, Variable
from attnlaws._core.stacking import lengths

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
#: Dimensions that get an index coordinate, and the number at which it starts.
FIRST_INDEX = {
    "mode": 1,
    "leading_mode": 1,
    "position": 1,
    "other": 1,
    "step": 0,
    "layer": 0,
    "head": 0,
    "target_head": 0,
}
#: What produced a result, as JSON values.
Provenance = dict[str, Any]


def indexed(table: Table) -> Table:
    """Add the index coordinates that a table lacks."""
    indices = {
        dim: Variable((dim,), np.arange(size) + FIRST_INDEX[dim])
        for dim, size in lengths(table).items()
        if dim in FIRST_INDEX
    }
    return indices | table


@cache
def versions() -> str:
    """Return those of this package and of the libraries behind its numbers, as JSON."""
    names = ("attnlaws", "numpy", "scipy", "torch", "netCDF4")
    return json.dumps({name: metadata.version(name) for name in names})


def attributes(settings: Mapping[str, Any]) -> dict[str, int | str]:
    """Return the attributes that every result has."""
    return {
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
        "versions": versions(),
    }


def to_dataset(table: Table, settings: Mapping[str, Any]) -> "xr.Dataset":
    """Return what `load` would give for the stored table."""
    import xarray as xr

    variables = {
        name: (dims, values, {"long_name": meaning} if meaning else {})
        for name, (dims, values, meaning) in indexed(table).items()
    }
    return xr.Dataset(variables, attrs=attributes(settings))
