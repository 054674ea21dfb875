"""Picks variables out of any result, for the figures whose axes a user chooses."""

import difflib
from collections.abc import Sequence

import numpy as np
import xarray as xr

from attnlaws._core.results import USABLE
from attnlaws._report.view import NothingToDrawError, setting

#: A summary has its theory at the study's points, and perhaps at finer ones for lines and maps.
THEORY_PREFIXES = ("theory_", "curve_", "map_")


def prefix_of(name: str) -> str:
    """Return which of a summary's theories a variable belongs to, if any."""
    return next((prefix for prefix in THEORY_PREFIXES if name.startswith(prefix)), "")


def missing(result: xr.Dataset, role: str, name: str) -> NothingToDrawError:
    """Return the error for a name that a result lacks."""
    names = {n.removeprefix(prefix_of(n)) for n in map(str, (*result.variables, *result.dims))}
    close = difflib.get_close_matches(name, names)
    advice = (
        f"did you mean {' or '.join(close)}?" if close else f"it has {', '.join(sorted(names))}"
    )
    return NothingToDrawError(f"the result has no {name!r} for {role}; {advice}")


def usable(result: xr.Dataset, name: str) -> xr.DataArray:
    """Leave out what did not converge, where the result has several points to tell that of."""
    values, prefix = result[name], prefix_of(name)
    if values.dtype.kind not in "biuf" or name in result.dims:
        return values
    values = values.astype(float)
    if name == f"{prefix}converged":
        return values
    if (status := result.get(f"{prefix}status")) is not None:
        good = status.isin(USABLE)
    elif (converged := result.get(f"{prefix}converged")) is not None and converged.ndim:
        good = converged == 1
    else:
        return values
    return values.where(good) if set(good.dims) <= set(values.dims) else values


def doubted(result: xr.Dataset, name: str) -> xr.DataArray | None:
    """Return where a prediction is marked as inexact, if it is anywhere."""
    prefix = prefix_of(name)
    if f"{prefix}inexact" not in result or (not prefix and {"status", "steps"} & set(result)):
        return None
    flag = (result[f"{prefix}inexact"] == 1) | (result.get(f"{prefix}competing_minima", 0) == 1)
    return flag if flag.any() and flag.dims and set(flag.dims) == set(result[name].dims) else None


def combinations(
    like: xr.DataArray, dims: Sequence[str], most: int
) -> tuple[list[dict[str, int]], str]:
    """Return an even selection of places along some dimensions, and a note if that is not all."""
    shape = [like.sizes[dim] for dim in dims]
    count = int(np.prod(shape))
    flat = np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))
    chosen = [
        dict(zip(dims, map(int, np.unravel_index(i, shape) if dims else ()), strict=True))
        for i in flat
    ]
    note = f"{most} of {count} combinations of {', '.join(dims)} are shown"
    return chosen, note if count > most else ""


def label_at(result: xr.Dataset, index: dict[str, int]) -> str:
    """Return the name of such a place."""
    return ", ".join(setting(dim, result[dim].values.tolist()[i]) for dim, i in index.items())
