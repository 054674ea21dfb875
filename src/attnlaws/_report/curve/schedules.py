"""Panels of a forecast that knows the learning rate. Steps are linear, to leave a cool-down room."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from attnlaws._report.curve.marks import draw_band, some_rows
from attnlaws._report.style import COLOURS, number

#: The steep start, up to this share of the measured steps, may run off the top.
_START = 0.1


def _steps_axis(axes: Axes, names: dict[str, Any]) -> None:
    axes.set_xlabel(names["x"][0][:50])
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def _dots(axes: Axes, one: xr.Dataset, name: str, label: str | None) -> None:
    data = one[["x", name]].isel(observation=some_rows(one))
    size = 2 if data[name].size < 200 else 0.7
    axes.plot(data["x"], data[name], "o", color="black", markersize=size, label=label)


def losses(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    """Draw the data, the forecast, and where a cool-down that starts now would end."""
    at = one.get("at_value", one["at"])
    draw_band(axes, at, one, "forecast", COLOURS[1], "forecast")
    _dots(axes, one, "y", "data")
    start = _START * one["x"].max().item()
    shown = [one["y"].values[one["x"] >= start]]
    shown += [one[f"forecast_{end}"].values[at >= min(start, at.max())] for end in ("low", "high")]
    value, low, high = (one[f"loss_if_cooled_now{end}"].item() for end in ("", "_low", "_high"))
    if not one["cooldown_in_new_run"]:
        errors, label = [[value - low], [high - value]], "after a cool-down now"
        axes.errorbar(
            one["cooled_now_at"].item(),
            value,
            errors,
            fmt="*",
            markersize=8,
            color=COLOURS[2],
            label=label,
        )
        shown.append(np.array([low, high]))
    bottom, top = np.nanmin(every := np.concatenate(shown)), np.nanmax(every)
    margin = 0.05 * max(top - bottom, 1e-3 * top)
    last = int(np.nanargmax(at.values))
    title = f"{one['forecast'][last].item():.4g} at {number(at[last].item())}"
    axes.set(
        ylabel=names["y"][:50], ylim=(bottom - margin, top + margin), title=f"forecast: {title}"
    )
    _steps_axis(axes, names)


def rates(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    """Draw the logged rates, and those that the forecast is for."""
    axes.plot(one["plan_x"], one["plan_rate"], color=COLOURS[1])
    if "rate" in one:
        _dots(axes, one, "rate", None)
    how = "as assumed" if one["assumed"].item() else "as given"
    axes.set(ylabel="learning rate", title=f"the forecast's rates, {how}")
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    _steps_axis(axes, names)


def cooldowns(axes: Axes, one: xr.Dataset, names: dict[str, Any]) -> None:
    """Draw the last loss against the length of the cool-down."""
    axes.plot(one["cooldown"], one["loss_after_cooldown"], color=COLOURS[0])
    best = one["best_cooldown"].item()
    axes.plot(best, one["loss_at_best_cooldown"], "D", color=COLOURS[0], label="best cool-down")
    run = "a new run" if one["cooldown_in_new_run"] else "this run"
    axes.set(
        xlabel="cool-down, as a share of all steps",
        ylabel=f"{names['y'][:30]} at {number(one['at'].max().item())}",
        title=f"best cool-down of {run}: {best:.0%}",
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.ticklabel_format(axis="y", useOffset=False)
