"""A figure of any variable against any other, for the sweeps that have no figure of their own."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._models.registry import MODELS
from attnlaws._report.lines import draw_range
from attnlaws._report.numbers import tag
from attnlaws._report.style import (
    GREY,
    MARKERS,
    add_notes,
    categories,
    colour,
    fitting_scale,
    legend,
    log_axis,
    mark_doubts,
    panels,
    words,
)
from attnlaws._report.variables import combinations, doubted, label_at, missing, prefix_of, usable
from attnlaws._report.view import NothingToDrawError, mean_and_error, off_theory

_MOST_CURVES, _MOST_PANELS = 24, 12


class _Source(NamedTuple):
    """The theory or the runs of one quantity, with what belongs to its values."""

    x: xr.DataArray
    y: xr.DataArray
    low: xr.DataArray | None = None
    high: xr.DataArray | None = None
    inexact: xr.DataArray | None = None

    def at(self, index: dict[str, int]) -> "_Source":
        return _Source(*(v if v is None else v.isel(index, missing_dims="ignore") for v in self))  # type: ignore[arg-type]

    @property
    def name(self) -> str:
        if "repeat" in self.y.dims:
            return "runs"
        return "theory" if prefix_of(str(self.y.name)) else ""


def _settings(result: xr.Dataset) -> dict[str, Any]:
    return json.loads(result.attrs.get("settings", "{}"))


def _source(result: xr.Dataset, x: str, y: str) -> _Source:
    model, ends = MODELS.get(_settings(result).get("model", "")), [f"{y}_low", f"{y}_high"]
    # A fit's or a forecast's ends are intervals of another kind.
    predicted = model and y.removeprefix(prefix_of(y)) in model.prediction.quantities()
    low, high = (usable(result, end) if predicted and end in result else None for end in ends)
    return _Source(usable(result, x), usable(result, y), low, high, doubted(result, y))


def _sources(result: xr.Dataset, x: str, y: str) -> list[_Source]:
    """Return the theory and the runs, as far as the result has them."""
    found, bare = [], y.removeprefix("theory_")
    for name in dict.fromkeys([f"theory_{bare}", y]):
        own_x = f"theory_{x}" if name.startswith("theory_") and f"theory_{x}" in result else x
        if name not in result.variables or (own_x not in result.variables and x not in result.dims):
            continue
        if name != bare and x == _settings(result).get("x") and f"curve_{bare}" in result:
            fine = _source(result, "curve_x", f"curve_{bare}")
            source = _Source(*(v if v is None else v.rename(curve_x=x) for v in fine))  # type: ignore[arg-type]
            source = source._replace(x=source.x.rename(x))
        else:
            source = _source(result, own_x, name)
        if name == bare and f"theory_{bare}" in result and "repeat" not in source.y.dims:
            # These are runs, after a mean over them.
            source = source._replace(y=source.y.expand_dims("repeat"))
        found.append(source)
    if not found:
        has_y = y in result.variables or f"theory_{y}" in result
        raise missing(result, *(("x", x) if has_y else ("y", y)))
    if found[0].y.dtype.kind not in "biuf":
        raise NothingToDrawError(f"y must be numbers, but {y} is text")
    if found[0].x.dtype.kind not in "biuf" and x not in result.dims:
        raise NothingToDrawError(f"x must be numbers or a dimension, but {x} is text")
    return found


def _along(result: xr.Dataset, x: xr.DataArray, y: xr.DataArray, by: Sequence[str]) -> str:
    """Return the dimension that a curve runs along."""
    shared = [str(dim) for dim in x.dims if dim in y.dims and dim not in by]
    if not (shared := [dim for dim in shared if dim != "repeat"] or shared):
        has = f"it varies with {', '.join(map(str, y.dims))}" if y.dims else "it is one number"
        raise NothingToDrawError(f"{y.name} does not vary with {x.name}; {has}")
    axes = (settings := _settings(result)).get("axes", ())
    return settings["x"] if shared[-1] in axes and settings.get("x") in shared else shared[-1]


def _draw(axes: Axes, source: _Source, along: str, marker: str, shade: Any, series: str) -> None:
    """Draw one curve."""
    x, y = source.x, source.y
    x = x.mean("repeat") if "repeat" in x.dims and along != "repeat" else x
    text = x.dtype.kind in "OU"
    places = np.arange(float(x.size)) if text else x.values.astype(float)
    order = np.argsort(y[along].values) if y[along].dtype.kind in "iuf" else slice(None)
    style = {"color": shade, "gid": tag(source.name, series) if source.name else series}
    if "repeat" in y.dims and along != "repeat":
        axes.errorbar(places, *mean_and_error(y), fmt=marker, elinewidth=0.9, **style)
    elif text or x.size == 1:
        axes.plot(places, y, "_", markersize=18, **style)
    else:
        shape = marker if along == "observation" else "-"
        axes.plot(places[order], y.values[order], shape, **style)
    if source.low is not None and source.high is not None:
        ends = source.low.values[order], source.high.values[order]
        draw_range(axes, places[order], *ends, shade, series, joined=not text)
    if source.inexact is not None:
        mark_doubts(axes, places, y.values, source.inexact.values, "theory inexact")
    if text:
        categories(axes.xaxis, x.values)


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
        along = _along(result, sources[-1].x, sources[-1].y, by or ())
        sources = [source for source in sources if along in source.y.dims]
        both = sources[-1].y if x in result.dims else xr.broadcast(*sources[-1][:2])[0]
        others = [str(dim) for dim in both.dims if dim not in (along, "repeat")]
        coloured = others if by is None else [dim for dim in others if dim in by]
        curves, cut = combinations(both, coloured, _MOST_CURVES)
        parts, thinned = combinations(
            both, [d for d in others if d not in coloured], max(_MOST_PANELS // len(y), 1)
        )
        cells += [(name, along, sources, part, curves) for part in parts]
        notes |= {cut, thinned}
    figure, grid = panels(len(cells))
    for axes, (name, along, sources, part, curves) in zip(grid, cells, strict=True):
        for i, curve in enumerate(curves):
            shade, series = colour(i, len(curves)), label_at(result, curve)
            for source in sources:
                _draw(
                    axes, source.at(part | curve), along, MARKERS[i % len(MARKERS)], shade, series
                )
            axes.plot([], [], color=shade, label=series or None)
        axes.set(xlabel=words(x), ylabel=words(name), title=label_at(result, part))
        fitting_scale(axes, sources[-1].x.values)
        shown = np.concatenate([source.y.values.ravel() for source in sources])
        if (shown := shown[np.isfinite(shown)]).size and 0 < 30 * shown.min() < shown.max():
            log_axis(axes, "y")
        elif shown.size and shown.min() >= 0 and sources[-1].x.dtype.kind in "OU":
            # Between two or three cases, a tight axis would make any difference look large.
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        kinds = {source.name for source in sources if source.y.notnull().any()}
        if "theory" in kinds:
            axes.plot([], [], "-", color=GREY, label="the theory")
        if "runs" in kinds:
            axes.plot([], [], "o", color=GREY, label="runs, mean ± s.e.")
    add_notes(figure, *sorted(notes))
    legend(figure)
    return figure
