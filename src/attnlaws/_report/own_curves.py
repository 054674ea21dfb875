"""Figures of users' own curves: a fitted law, a forecast, or an allocation of compute."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels

_MOST_GROUPS, _MOST_POINTS = 12, 3000


def _some(one: xr.Dataset) -> Any:
    """Return the observations to draw. A long log keeps its early ones, which a log axis spreads."""
    count = int(one["loss" if "loss" in one else "y"].count())
    spaced = (space(1, count, _MOST_POINTS // 2) for space in (np.linspace, np.geomspace))
    return (
        np.arange(count)
        if count <= _MOST_POINTS
        else np.union1d(*(s.astype(int) - 1 for s in spaced))
    )


def _band(axes: Axes, x: xr.DataArray, one: xr.Dataset, name: str, shade: str, label: str) -> None:
    order = x.values.argsort()
    places, value, low, high = (
        v.values[order] for v in (x, one[name], one[f"{name}_low"], one[f"{name}_high"])
    )
    if places.size == 1:
        axes.errorbar(
            places,
            value,
            [value - low, high - value],
            fmt="s",
            color=shade,
            label=f"{label} with its 95% band",
        )
    elif np.isfinite(low).any():
        axes.fill_between(
            places, low, high, color=shade, alpha=0.2, linewidth=0, label=f"95% band of the {label}"
        )
        axes.plot(places, value, color=shade, label=label if np.isfinite(value).any() else None)


def _curve(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    shown = [one["y"].values]
    if "band" in one:
        _band(axes, one["band_x"], one, "band", COLOURS[0], f"{names['shape']} fit")
        shown.append(one["band"].values)
    if "forecast" in one:
        _band(axes, one.get("at_value", one["at"]), one, "forecast", COLOURS[1], "forecast")
        shown += [
            np.clip(
                one[f"forecast_{end}"].values,
                one["forecast"].values / 2,
                one["forecast"].values * 2,
            )
            for end in ("low", "high")
        ]
    data = one.isel(observation=_some(one))
    axes.plot(
        data["x"],
        data["y"],
        "o",
        color="black",
        markersize=3 if data["y"].size < 300 else 0.7,
        label="data",
    )
    axes.set(xlabel=names["x"][0][:50], ylabel=names["y"][:50])
    low, high = np.nanmin(every := np.concatenate(shown)), np.nanmax(every)
    margin = min(max(high / low, 1.01) ** 0.15, 1.3)
    axes.set_ylim(low / margin, high * margin)


def _surface(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    y, band, low, high = (
        one[name].values[_some(one)] for name in ("y", "band", "band_low", "band_high")
    )
    if np.isnan(band).all():
        axes.plot(one["x"].values[_some(one), 0], y, "o", color="black", label="data")
        axes.set(xlabel=names["x"][0][:50], ylabel=names["y"][:50])
        return
    axes.vlines(y, low, high, color=COLOURS[5], label="95% prediction band")
    axes.plot(y, band, "o", color=COLOURS[0], label="fitted law")
    axes.plot(np.sort(y), np.sort(y), color=GREY, linewidth=0.8, label="equality")
    axes.set(xlabel=f"measured {names['y']}"[:50], ylabel=f"fitted {names['y']}"[:50])


def _allocation(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    data = one.isel(observation=_some(one))
    dots = axes.scatter(
        data["size"],
        data["loss"],
        12,
        data["compute"],
        norm=LogNorm(),
        cmap="cividis",
        label="runs",
    )
    axes.figure.colorbar(
        dots, label=(names.get("compute") or "compute")[:50], format="%.0e"
    ).ax.minorticks_off()
    axes.plot(
        one["best_size"], one["best_loss"], "D-", color=COLOURS[1], label="best size for a budget"
    )
    axes.set(xlabel=(names.get("size") or "size")[:50], ylabel=names["y"][:50])


def _verdict(one: xr.Dataset) -> str:
    if "identified" not in one or not one["identified"]:
        return "not identified" * ("identified" in one)
    name = "size_exponent" if "size_exponent" in one else "exponent"
    return f"{name.replace('_', ' ')} {', '.join(f'{p:.3g}' for p in np.atleast_1d(one[name]))}"


def curve_figure(result: xr.Dataset) -> Figure:
    """Return a panel for each group."""
    draw = (
        _allocation if "best_size" in result else _surface if "variable" in result.dims else _curve
    )
    # A result from arrays has no names.
    names = {"x": ["x"], "y": "loss" if "loss" in result else "y"} | json.loads(
        result.attrs["settings"]
    )
    total = result.sizes.get("group", 1)
    groups = [result.isel(group=i, missing_dims="ignore") for i in range(min(total, _MOST_GROUPS))]
    figure, grid = panels(len(groups))
    for axes, one in zip(grid, groups, strict=True):
        draw(axes, one, names)
        axes.set_title(
            f"{one['group'].item()[:30]}\n{_verdict(one)}"
            if "group" in one.coords
            else _verdict(one)
        )
        log_axis(axes, "x")
        log_axis(axes, "y")
    if total > _MOST_GROUPS:
        figure.suptitle(f"The first {_MOST_GROUPS} of {total} groups")
    legend(figure)
    return figure
