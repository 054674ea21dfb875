"""Coloured cells around the points of a grid. An array here has the dimensions (y, x)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import ListedColormap

from attnlaws._core.arrays import Real
from attnlaws._report.numbers import tag
from attnlaws._report.style import categories, is_log_spaced, log_axis, words


def _along(values: xr.DataArray, dim: Any) -> Real:
    """Texts stand at 0, 1, 2 and so on."""
    labels = values[dim].values
    return labels.astype(float) if labels.dtype.kind in "iuf" else np.arange(float(labels.size))


def places(values: xr.DataArray) -> tuple[Real, Real]:
    """Return the x and the y of each point."""
    x, y = np.meshgrid(*(_along(values, dim) for dim in values.dims[::-1]))
    return x, y


def _edges(points: Real) -> Real:
    """Return the borders halfway between rising points, on the scale that they are shown on."""
    logarithmic = is_log_spaced(points)
    spaced = np.log(points) if logarithmic else points
    half = np.diff(spaced) / 2 if spaced.size > 1 else np.abs(spaced) / 2 + (spaced == 0) / 2
    edges = np.array(
        [spaced[0] - half[0], *((spaced[1:] + spaced[:-1]) / 2), spaced[-1] + half[-1]]
    )
    return np.exp(edges) if logarithmic else edges


def draw_cells(axes: Axes, values: xr.DataArray, **style: Any) -> QuadMesh:
    """Draw numbers, and leave blank what is not finite."""
    values = values.sortby([dim for dim in values.coords if _is_numeric_axis(values, dim)])
    edges = (_edges(_along(values, dim)) for dim in values.dims[::-1])
    mesh = axes.pcolormesh(*edges, np.ma.masked_invalid(values.values), rasterized=True, **style)
    mesh.centres = places(values)  # type: ignore[attr-defined]  # For the figure's CSV.
    return mesh


def _is_numeric_axis(values: xr.DataArray, name: Any) -> bool:
    return name in values.dims and values[name].dtype.kind in "iuf"


def draw_named_cells(
    axes: Axes, names: xr.DataArray, shades: Mapping[str, Any], source: str
) -> None:
    """Draw texts, each in its colour and with an entry in the legend."""
    for name, shade in shades.items():
        if (found := names == name).any():
            mesh = draw_cells(axes, found.where(found), cmap=ListedColormap([shade]))
            mesh.set_gid(tag(source, name))
            axes.plot([], [], "s", color=shade, markersize=8, label=name)


def label_grid(axes: Axes, values: xr.DataArray) -> None:
    """Give both axes their words, and the scale that the cells were laid out on."""
    for which, axis, dim in zip("yx", (axes.yaxis, axes.xaxis), values.dims, strict=True):
        axis.set_label_text(words(str(dim)))
        if (labels := values[dim].values).dtype.kind not in "iuf":
            categories(axis, labels)
        elif is_log_spaced(labels):
            log_axis(axes, which)
        elif labels.dtype.kind != "f":
            axes.locator_params(which, integer=True, min_n_ticks=1)  # type: ignore[arg-type]
        elif axis.get_view_interval()[0] < 0 <= labels.min():
            axes.set(**{f"{which}lim": (0, None)})
