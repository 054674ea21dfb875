"""Panels of an allocation of compute."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from attnlaws._report.curve.marks import draw_band, some_rows
from attnlaws._report.style import COLOURS, GREY, log_axis


def _name(names: dict[str, Any], role: str) -> str:
    return (names.get(role) or role)[:50]


def _used(one: xr.Dataset) -> xr.Dataset:
    data = one.isel(observation=some_rows(one))
    return data.isel(observation=data["finished"] & ~data["outlier"]) if "finished" in one else data


def losses(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    """Draw the loss of the rows that count against their size, and mark the outliers."""
    data = _used(one)
    dots = axes.scatter(
        data["size"],
        data["loss"],
        12,
        data["compute"],
        norm=LogNorm(),
        cmap="cividis",
        label="runs",
    )
    axes.figure.colorbar(dots, label=_name(names, "compute"), format="%.0e").ax.minorticks_off()
    if "outlier" in one and (far := one.isel(observation=one["outlier"].values))["loss"].size:
        axes.plot(far["size"], far["loss"], "x", color=GREY, label="left out as an outlier")
    if np.isfinite(one["best_size"]).any():
        style: Any = {"color": COLOURS[1], "markevery": 1 + one["best_size"].size // 12}
        axes.plot(one["best_size"], one["best_loss"], "D-", label="best size for a budget", **style)
    axes.set(xlabel=_name(names, "size"), ylabel=names["y"][:50])


def sizes(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    """Draw the best size against the budget, over the rows that it rests on."""
    data = _used(one)
    axes.plot(data["compute"], data["size"], "o", color=GREY, markersize=1.5)
    draw_band(axes, one["budget"], one, "best_size", COLOURS[1], "best size")
    axes.set(xlabel=_name(names, "compute"), ylabel=_name(names, "size"))
    log_axis(axes, "x")
    log_axis(axes, "y")
