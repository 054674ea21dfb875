"""A figure of any variable against any other, for the sweeps that have no figure of their own."""

import difflib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.results import USABLE
from attnlaws._report.numbers import CATEGORIES
from attnlaws._report.style import (
    GREY,
    MARKERS,
    colour,
    fitting_scale,
    legend,
    log_axis,
    mark_doubts,
    panels,
    words,
)
from attnlaws._report.view import NothingToDrawError, mean_and_error, off_theory, setting

_MOST_CURVES, _MOST_PANELS = 24, 12


def _missing(result: xr.Dataset, role: str, name: str) -> NothingToDrawError:
    names = {
        str(n).removeprefix("theory_").removeprefix("curve_")
        for n in (*result.variables, *result.dims)
    }
    close = difflib.get_close_matches(name, names)
    advice = (
        f"did you mean {' or '.join(close)}?" if close else f"it has {', '.join(sorted(names))}"
    )
    return NothingToDrawError(f"the result has no {name!r} for {role}; {advice}")


def _prefix(name: str) -> str:
    return next((p for p in ("theory_", "curve_") if name.startswith(p)), "")


def _usable(result: xr.Dataset, name: str) -> xr.DataArray:
    """Leave out what did not converge, where the result has several points to tell that of."""
    values = result[name]
    if values.dtype.kind not in "biuf" or name in result.dims:
        return values
    if (status := result.get(f"{_prefix(name)}status")) is not None:
        good = status.isin(USABLE)
    elif "converged" in result and result["converged"].ndim:
        good = result["converged"]
    else:
        return values.astype(float)
    return values.astype(float).where(good) if set(good.dims) <= set(values.dims) else values


def _sources(result: xr.Dataset, x: str, y: str) -> list[tuple[xr.DataArray, xr.DataArray]]:
    """Return (x, y) for the theory and for the runs, as far as the result has them."""
    main, found = json.loads(result.attrs.get("settings", "{}")).get("x"), []
    bare = y.removeprefix("theory_")
    for name in dict.fromkeys([f"theory_{bare}", y]):
        own_x = f"theory_{x}" if name.startswith("theory_") and f"theory_{x}" in result else x
        if name not in result.variables or (own_x not in result.variables and x not in result.dims):
            continue
        if name.startswith("theory_") and x == main and f"curve_{bare}" in result:
            pair = result["curve_x"], _usable(result, f"curve_{bare}")
            found.append((pair[0].rename(curve_x=x).rename(x), pair[1].rename(curve_x=x)))
        else:
            values = _usable(result, name)
            if name == bare and f"theory_{bare}" in result and "repeat" not in values.dims:
                values = values.expand_dims("repeat")  # These are runs, after a mean over them.
            found.append((_usable(result, own_x), values))
    if not found:
        has_y = y in result.variables or f"theory_{y}" in result
        raise _missing(result, *(("x", x) if has_y else ("y", y)))
    if found[0][1].dtype.kind not in "biuf":
        raise NothingToDrawError(f"y must be numbers, but {y} is text")
    if found[0][0].dtype.kind not in "biuf" and x not in result.dims:
        raise NothingToDrawError(f"x must be numbers or a dimension, but {x} is text")
    return found


def _doubted(result: xr.Dataset, y: xr.DataArray) -> xr.DataArray | None:
    """Return a prediction where it is marked as inexact, and NaN elsewhere."""
    prefix = _prefix(str(y.name))
    if f"{prefix}inexact" not in result or (not prefix and {"status", "steps"} & set(result)):
        return None
    flag = (result[f"{prefix}inexact"] == 1) | (result.get(f"{prefix}competing_minima", 0) == 1)
    if prefix == "curve_":
        flag = flag.rename(curve_x=json.loads(result.attrs["settings"])["x"])
    return y.where(flag) if flag.any() and flag.dims and set(flag.dims) == set(y.dims) else None


def _along(result: xr.Dataset, x: xr.DataArray, y: xr.DataArray, by: Sequence[str]) -> str:
    """Return the dimension that a curve runs along."""
    shared = [str(dim) for dim in x.dims if dim in y.dims and dim not in by]
    if not (shared := [dim for dim in shared if dim != "repeat"] or shared):
        has = f"it varies with {', '.join(map(str, y.dims))}" if y.dims else "it is one number"
        raise NothingToDrawError(f"{y.name} does not vary with {x.name}; {has}")
    axes = (settings := json.loads(result.attrs.get("settings", "{}"))).get("axes", ())
    return settings["x"] if shared[-1] in axes and settings.get("x") in shared else shared[-1]


def _combinations(
    like: xr.DataArray, dims: list[str], most: int
) -> tuple[list[dict[str, int]], str]:
    shape = [like.sizes[dim] for dim in dims]
    count = int(np.prod(shape))
    flat = np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))
    chosen = [
        dict(zip(dims, map(int, np.unravel_index(i, shape) if dims else ()), strict=True))
        for i in flat
    ]
    return chosen, f"{most} of {count} combinations of {', '.join(dims)} are shown" * (count > most)


def _draw(
    axes: Axes, x: xr.DataArray, y: xr.DataArray, along: str, marker: str, **style: Any
) -> np.ndarray:
    """Draw one curve, and return where its points lie on the x axis."""
    x = x.mean("repeat") if "repeat" in x.dims and along != "repeat" else x
    text = x.dtype.kind in "OU"
    places = np.arange(x.size) if text else x.values.astype(float)
    if "repeat" in y.dims and along != "repeat":
        axes.errorbar(places, *mean_and_error(y), fmt=marker, elinewidth=0.9, **style)
    elif text or x.size == 1:
        axes.plot(places, y, "_", markersize=18, **style)
    else:
        order = np.argsort(y[along].values) if y[along].dtype.kind in "iuf" else slice(None)
        axes.plot(
            places[order], y.values[order], marker if along == "observation" else "-", **style
        )
    if text:
        crowded = sum(map(len, x.values)) > 36
        axes.set_xticks(
            places, x.values, rotation=30 * crowded, ha="right" if crowded else "center"
        )
        axes.set(xlim=(-0.5, x.size - 0.5), gid=CATEGORIES)
    return places


def chosen(result: xr.Dataset, x: str, y: Sequence[str], by: Sequence[str] | None) -> Figure:
    """Each value of `by` has a colour, and each other dimension gets panels. By default all colour."""
    for name in by or ():
        if name not in result.dims or name == x:
            choices = ", ".join(str(dim) for dim in result.dims if dim != x) or "none"
            raise NothingToDrawError(
                f"by must be another dimension than x, not {name!r}; there are {choices}"
            )
    cells, notes = [], {off_theory(result)}
    for name in y:
        sources = _sources(result, x, name)
        along = _along(result, *sources[-1], by or ())
        sources = [(xs, ys) for xs, ys in sources if along in ys.dims]
        both = sources[-1][1] if x in result.dims else xr.broadcast(*sources[-1])[0]
        others = [str(dim) for dim in both.dims if dim not in (along, "repeat")]
        coloured = others if by is None else [dim for dim in others if dim in by]
        curves, cut = _combinations(both, coloured, _MOST_CURVES)
        parts, thinned = _combinations(
            both, [d for d in others if d not in coloured], max(_MOST_PANELS // len(y), 1)
        )
        cells += [(name, along, sources, part, curves) for part in parts]
        notes |= {cut, thinned}
    figure, grid = panels(len(cells))

    def label(index: dict[str, int]) -> str:
        return ", ".join(setting(dim, result[dim].values.tolist()[i]) for dim, i in index.items())

    for axes, (name, along, sources, part, curves) in zip(grid, cells, strict=True):
        doubts = [_doubted(result, ys) for _, ys in sources]
        for i, curve in enumerate(curves):
            for j, pair in enumerate(sources):
                xs, ys = (each.isel(part | curve, missing_dims="ignore") for each in pair)
                style = {
                    "color": colour(i, len(curves)),
                    "label": label(curve) if curve and not j else None,
                }
                places = _draw(axes, xs, ys, along, MARKERS[i % len(MARKERS)], **style)
                if (doubted := doubts[j]) is not None:
                    shown = doubted.isel(part | curve, missing_dims="ignore").values
                    mark_doubts(axes, places, shown, np.isfinite(shown), "theory inexact")
        axes.set(xlabel=words(x), ylabel=words(name), title=label(part))
        fitting_scale(axes, sources[-1][0].values)
        shown = np.concatenate([ys.values.ravel() for _, ys in sources])
        if (shown := shown[np.isfinite(shown)]).size and 0 < 30 * shown.min() < shown.max():
            log_axis(axes, "y")
        if "theory_status" in result:
            for _, ys in sources:
                runs = "repeat" in ys.dims
                axes.plot(
                    [],
                    [],
                    "o" if runs else "-",
                    color=GREY,
                    label="runs, mean ± s.e." if runs else "the theory",
                )
    if any(notes):
        figure.suptitle("\n".join(sorted(filter(None, notes))), fontsize="small", color=GREY)
    legend(figure)
    return figure
