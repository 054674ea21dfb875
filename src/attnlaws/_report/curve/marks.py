"""What the panels of users' own curves share."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

_MOST_POINTS = 3000


def some_rows(one: xr.Dataset) -> Any:
    """Return the observations to draw. A long log keeps its early ones, which a log axis spreads."""
    count = int(one["loss" if "loss" in one else "y"].count())
    spaced = (space(1, count, _MOST_POINTS // 2) for space in (np.linspace, np.geomspace))
    return (
        np.arange(count)
        if count <= _MOST_POINTS
        else np.union1d(*(s.astype(int) - 1 for s in spaced))
    )


def draw_band(
    axes: Axes, x: xr.DataArray, one: xr.Dataset, name: str, shade: str, label: str
) -> None:
    """Draw a variable with its `_low` and `_high`."""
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
