"""Figures of users' own curves: a fitted law, a forecast, or an allocation of compute."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._report.curve import allocation, schedules
from attnlaws._report.curve.marks import draw_band, some_rows
from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels

_MOST_GROUPS = 12


def _curve(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    shown = [one["y"].values]
    if "band" in one:
        draw_band(axes, one["band_x"], one, "band", COLOURS[0], f"{names['shape']} fit")
        shown.append(one["band"].values)
    if "forecast" in one:
        draw_band(axes, one.get("at_value", one["at"]), one, "forecast", COLOURS[1], "forecast")
        shown += [
            np.clip(
                one[f"forecast_{end}"].values,
                one["forecast"].values / 2,
                one["forecast"].values * 2,
            )
            for end in ("low", "high")
        ]
    data = one.isel(observation=some_rows(one))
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
        one[name].values[some_rows(one)] for name in ("y", "band", "band_low", "band_high")
    )
    if np.isnan(band).all():
        axes.plot(one["x"].values[some_rows(one), 0], y, "o", color="black", label="data")
        axes.set(xlabel=names["x"][0][:50], ylabel=names["y"][:50])
        return
    axes.vlines(y, low, high, color=COLOURS[5], label="95% prediction band")
    axes.plot(y, band, "o", color=COLOURS[0], label="fitted law")
    axes.plot(np.sort(y), np.sort(y), color=GREY, linewidth=0.8, label="equality")
    axes.set(xlabel=f"measured {names['y']}"[:50], ylabel=f"fitted {names['y']}"[:50])


def _verdict(one: xr.Dataset) -> str:
    if "identified" not in one:
        return ""
    if not one["identified"]:
        return "not identified"
    name = "size_exponent" if "size_exponent" in one else "exponent"
    return f"{name.replace('_', ' ')} {', '.join(f'{p:.3g}' for p in np.atleast_1d(one[name]))}"


def _main_panel(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    if "plan_x" in one and one["plan_x"].notnull().any():
        schedules.losses(axes, one, names)
        return
    draw = (
        allocation.losses if "best_size" in one else _surface if "variable" in one.dims else _curve
    )
    draw(axes, one, names)
    axes.set_title(_verdict(one))
    log_axis(axes, "x")
    log_axis(axes, "y")


def curve_figure(result: xr.Dataset) -> Figure:
    """Return a panel for each group. A single forecast with rates, or allocation, gets more."""
    # A result from arrays has no names.
    names = {"x": ["x"], "y": "loss" if "loss" in result else "y"} | json.loads(
        result.attrs["settings"]
    )
    if (total := result.sizes.get("group")) is None:
        further = [schedules.rates, schedules.cooldowns] if "plan_x" in result else []
        further += [allocation.sizes] if "best_size_low" in result and result["identified"] else []
        figure, grid = panels(1 + len(further))
        for axes, draw in zip(grid, [_main_panel, *further], strict=True):
            draw(axes, result, names)
    else:
        figure, grid = panels(min(total, _MOST_GROUPS))
        for index, axes in enumerate(grid):
            _main_panel(axes, one := result.isel(group=index), names)
            axes.set_title(f"{one['group'].item()[:30]}\n{axes.get_title()}")
        if total > _MOST_GROUPS:
            figure.suptitle(f"The first {_MOST_GROUPS} of {total} groups")
    legend(figure)
    return figure
