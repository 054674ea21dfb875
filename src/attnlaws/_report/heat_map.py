"""A quantity as a colour over two axes: the theory as cells, and the runs as dots on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.figure import Figure

from attnlaws._report.cells import draw_cells, draw_named_cells, label_grid, places
from attnlaws._report.numbers import tag
from attnlaws._report.style import (
    GREY,
    add_notes,
    colour,
    legend,
    log_ticks,
    panels,
    words,
)
from attnlaws._report.variables import combinations, doubted, label_at, missing, prefix_of, usable
from attnlaws._report.view import NothingToDrawError, off_theory

_MOST_PANELS, _MOST_CELLS, _MOST_NAMES = 6, 4_000_000, 24


class _Layers(NamedTuple):
    """What fills the cells, where that is inexact, and the runs if the cells are the theory."""

    cells: xr.DataArray
    inexact: xr.DataArray | None
    dots: xr.DataArray | None
    source: str


def _on_axes(result: xr.Dataset, theory: xr.DataArray, over: Sequence[str]) -> xr.DataArray:
    """Give finer axes their plain names. Those that another map refined get their own values back."""
    if "seed" in theory.dims and "seed" not in over:
        theory = theory.isel(seed=0, drop=True)  # A sweep of runs repeats its theory for each.
    for dim in (str(dim) for dim in theory.dims if str(dim).startswith("map_")):
        axis = dim.removeprefix("map_")
        theory = theory.drop_vars(axis, errors="ignore").rename({dim: axis})
        theory = theory if axis in over else theory.sel({axis: result[axis].values})
    return theory


def _mean(result: xr.Dataset, name: str, over: Sequence[str]) -> xr.DataArray:
    values = usable(result, name)
    draws = [dim for dim in ("repeat", "seed") if dim in values.dims and dim not in over]
    if not draws or values.dtype.kind in "OU":
        return values
    count = values.count(draws)
    return values.sum(draws) / count.where(count > 0)


def _layers(result: xr.Dataset, name: str, over: Sequence[str]) -> _Layers:
    bare = name.removeprefix("theory_")
    theory = next((p + bare for p in ("map_", "theory_") if p + bare in result), None)
    runs = _mean(result, name, over) if name == bare and name in result else None
    if theory and (runs is None or runs.dtype.kind not in "OU"):
        cells, inexact = _on_axes(result, usable(result, theory), over), doubted(result, theory)
        if runs is None or cells.notnull().any():
            inexact = inexact if inexact is None else _on_axes(result, inexact, over)
            return _Layers(cells, inexact, runs, "theory")
    if runs is None:
        raise missing(result, "color", name)
    source = "runs" if {"repeat", "seed"} & set(result[name].dims) else ""
    return _Layers(runs, doubted(result, name), None, source)


def _check(result: xr.Dataset, over: Sequence[str], cells: xr.DataArray | None, name: str) -> None:
    dims = [
        dim for dim in map(str, (result if cells is None else cells).dims) if not prefix_of(dim)
    ]
    for role, axis in zip("xy", over, strict=True):
        if axis not in dims:
            whose = "the result" if cells is None else name
            raise NothingToDrawError(
                f"{role} of a heat map must be a dimension of {whose}, not {axis!r}; "
                f"it has {', '.join(dims) or 'none'}"
            )
    if (count := result.sizes[over[0]] * result.sizes[over[1]]) > _MOST_CELLS:
        raise ValueError(f"a heat map would have {count:,} cells; the limit is {_MOST_CELLS:,}")


def _scale(*layers: xr.DataArray | None) -> dict[str, Any]:
    """Return one scale of colours for all panels, and for the theory and the runs."""
    values = np.concatenate([layer.values.ravel() for layer in layers if layer is not None])
    if not (values := values[np.isfinite(values)]).size:
        raise NothingToDrawError("no point has a converged value")
    low, high = values.min(), values.max()
    if 0 < 30 * low < high:
        return {"norm": LogNorm(low, high), "cmap": "viridis"}
    if min(-low, high) > 0.1 * (high - low):
        return {"norm": CenteredNorm(0, max(-low, high)), "cmap": "PuOr_r"}
    return {"norm": Normalize(low, high), "cmap": "viridis"}


def _names(cells: xr.DataArray) -> dict[str, Any]:
    """Return a colour for each value of a quantity that is text."""
    if len(names := sorted(set(map(str, cells.values.flat)) - {"", "nan"})) > _MOST_NAMES:
        raise NothingToDrawError(
            f"color has {len(names):,} different texts; the limit is {_MOST_NAMES}"
        )
    return {name: colour(i, len(names)) for i, name in enumerate(names)}


def _draw_numbers(axes: Axes, layers: _Layers, scale: dict[str, Any]) -> QuadMesh:
    mesh = draw_cells(axes, layers.cells, **scale)
    mesh.set_gid(tag(layers.source) if layers.source else "")
    if not np.isfinite(layers.cells).all():
        axes.plot([], [], "s", color="white", mec=GREY, label="blank: no finite, converged value")
    if layers.inexact is not None and (marked := layers.inexact & layers.cells.notnull()).any():
        x, y = (grid[marked.values] for grid in places(layers.cells))
        axes.plot(x, y, "x", color="#BBBBBB", markersize=2.5, mew=0.6, label="theory inexact")
    if layers.dots is not None and (known := np.isfinite(layers.dots.values)).any():
        x, y = (grid[known] for grid in places(layers.dots))
        size = min(70, (110 / max(known.shape)) ** 2)
        edge: dict[str, Any] = {
            "edgecolors": "white",
            "linewidths": 0.8,
            "zorder": 3,
            "clip_on": False,
        }
        axes.scatter(x, y, size, layers.dots.values[known], gid=tag("runs"), **scale, **edge)
        axes.plot([], [], "o", color=GREY, markersize=6, label="dots: mean of the runs")
    return mesh


def heat_map(result: xr.Dataset, x: str, y: str, color: str) -> Figure:
    """Return a panel for each combination of the quantity's other dimensions."""
    if x == y:
        raise NothingToDrawError(f"{x} cannot be both x and y")
    _check(result, (x, y), None, color)
    layers = _layers(result, color, (x, y))
    _check(result, (x, y), layers.cells, color)
    others = [str(dim) for dim in layers.cells.dims if dim not in (x, y)]
    parts, thinned = combinations(layers.cells, others, _MOST_PANELS)
    figure, grid = panels(len(parts), 2 if len(parts) == 4 else 3, width=3.9, height=3.2)

    def panel(layer: Any, part: dict[str, int]) -> Any:
        if layer is None:
            return None
        return layer.isel(part, missing_dims="ignore").transpose(y, x)

    is_text = layers.cells.dtype.kind in "OU"
    scale = _names(layers.cells) if is_text else _scale(layers.cells, layers.dots)
    for axes, part in zip(grid, parts, strict=True):
        own = _Layers(*(panel(layer, part) for layer in layers[:3]), layers.source)  # type: ignore[call-arg]
        if is_text:
            draw_named_cells(axes, own.cells, scale, layers.source)
        else:
            mesh = _draw_numbers(axes, own, scale)
        label_grid(axes, own.cells)
        axes.set_title(label_at(result, part))
    bare = words(color.removeprefix("theory_"))
    if is_text:
        notes = [f"Colour: {bare}"]
    else:
        bar, notes = figure.colorbar(mesh, ax=grid, label=bare), []
        if isinstance(bar.norm, LogNorm):
            log_ticks(bar.ax.yaxis)
    if layers.source:
        shown = "predicted" if layers.source == "theory" else "from the runs"
        grid[0].plot([], [], "s", color=GREY, markersize=7, label=f"cells: {shown}")
    add_notes(figure, *notes, thinned, off_theory(result) if layers.dots is not None else "")
    legend(figure)
    return figure
