"""A layer's errors, its two branches, and what each of its heads has learned."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from attnlaws._models.layer.matching import SPECIALISED
from attnlaws._report.lines import against_x, draw_curve, explain, label_x
from attnlaws._report.numbers import tag
from attnlaws._report.style import COLOURS, GREY, MARKERS, legend, log_axis, panels, words
from attnlaws._report.thresholds import on_one_axis
from attnlaws._report.view import Series, View, mean_and_error

_BRANCHES = {"specialised": ("-", COLOURS[0]), "mixed": ("--", COLOURS[1])}


def learning_curve(view: View) -> Figure:
    """The test error and the specialisation."""
    return against_x(view, ("test_error", "specialisation"))


def head_count(view: View) -> Figure:
    """The test error and the live heads, against the number of heads."""
    figure, row = panels(2)
    for axes, name in zip(row, ("test_error", "live_heads"), strict=True):
        for series in view.series("heads"):
            draw_curve(axes, series, name)
        axes.set(xlabel=words("heads"), ylabel=words(name))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_ylim(bottom=0)
    row[1].yaxis.set_major_locator(MaxNLocator(integer=True))
    explain(figure, view)
    return figure


def _draw_branches(axes: Axes, series: Series, name: str) -> None:
    runs, reached = series.runs(name), series.runs("specialisation")
    for (branch, (line, shade)), marker in zip(_BRANCHES.items(), MARKERS, strict=False):
        label = f"{branch} {series.label}".strip()
        x, y = series.theory(f"{branch}_{name}")
        axes.plot(x, y, line, color=shade, label=f"{branch}: the theory", gid=tag("theory", label))
        if runs is not None and reached is not None:
            own = runs.where((reached >= SPECIALISED) == (branch == "specialised"))
            places, values = (a.values.ravel() for a in xr.broadcast(own[series.x_axis], own))
            style: dict[str, Any] = {"color": shade, "mfc": "none", "gid": tag("runs", label)}
            axes.plot(places, values, marker, label=f"a run that ended {branch}", **style)
    x, level = series.theory("specialisation")
    x, above = x[np.isfinite(level)], level[np.isfinite(level)] >= SPECIALISED
    for index in np.flatnonzero(above[1:] & ~above[:-1])[-1:]:
        label = "the minimiser specialises"
        style = {"color": GREY, "linestyle": ":", "label": label, "gid": tag("theory", label)}
        axes.axvline(x[index : index + 2].mean(), **style)


def branches(view: View) -> Figure:
    """A column for each of up to three curves, with the test error above the train loss."""
    curves = view.curves(most=3)
    figure, grid = panels(2 * len(curves), max(len(curves), 2), height=2.4)
    cells = [(name, series) for name in ("test_error", "train_loss") for series in curves]
    for axes, (name, series) in zip(grid, cells, strict=True):
        _draw_branches(axes, series, name)
        label_x(axes, view)
        axes.set(ylabel=words(name), title=series.label)
        log_axis(axes, "y")
    legend(figure)
    return figure


def emergence(view: View) -> Figure:
    """A panel for each of up to six curves, with a colour for each target head."""
    curves = view.curves(most=6)
    figure, grid = panels(len(curves))
    for axes, series in zip(grid, curves, strict=True):
        (x, shares), runs = series.theory("target_recovery"), series.runs("target_recovery")
        targets = view.settings_at(series)["problem"]["targets"]
        for index, (target, share) in enumerate(
            zip(targets, np.atleast_2d(shares.T), strict=False)
        ):
            label, shade = f"target head {index}, scale {target['scale']:g}", COLOURS[index]
            name = f"{label} {series.label}".strip()
            axes.plot(x, share, color=shade, label=label, gid=tag("theory", name))
            if runs is not None:
                style: dict[str, Any] = {
                    "color": shade,
                    "fmt": MARKERS[index],
                    "gid": tag("runs", name),
                }
                axes.errorbar(series.x, *mean_and_error(runs.isel(target_head=index)), **style)
        label_x(axes, view)
        axes.set(ylabel=words("target_recovery"), title=series.label, ylim=(-0.02, 1.02))
    explain(figure, view, GREY)
    return figure


def _draw_heads(axes: Axes, point: Series, name: str, along: str) -> None:
    """Draw an array over the heads and one other dimension."""
    runs, usable = point.runs(name), point.data["theory_status"] == "converged"
    predicted = point.data.get(f"theory_{name}", xr.DataArray(np.nan)).where(usable)
    for head in range(point.data.sizes.get("head", 0)):
        label = f"head {head}"
        style: dict[str, Any] = {"color": COLOURS[head]}
        own = f"{label} {point.label}".strip()
        if "head" in predicted.dims and predicted.isel(head=head).notnull().any():
            y, shape = predicted.isel(head=head), "-" if along == "mode" else "_"
            axes.plot(y[along], y, shape, markersize=18, gid=tag("theory", own), **style)
            axes.plot([], [], label=label, **style)
        if runs is not None and runs.isel(head=head).notnull().any():
            shown = runs.isel({"head": head, along: slice(None, None, 1 + runs.sizes[along] // 40)})
            style |= {"fmt": MARKERS[head], "gid": tag("runs", own)}
            axes.errorbar(shown[along], *mean_and_error(shown), **style)


def heads(view: View) -> Figure:
    """A row for each of up to four points."""
    points = view.series(most=4)
    figure, grid = panels(2 * len(points), 2, height=2.3)
    for left, right, point in zip(grid[::2], grid[1::2], points, strict=True):
        _draw_heads(left, point, "overlap", "target_head")
        _draw_heads(right, point, "eigenvalues", "mode")
        left.set(xlabel="target head", ylabel="overlap m = Tr SS₀/d", title=point.label)
        targets = point.data.sizes.get("target_head", 1)
        left.set(xticks=range(targets), xlim=(-0.5, targets - 0.5))
        right.set(xlabel="mode i", ylabel="eigenvalue of S", title=point.label)
    explain(figure, view, GREY)
    return figure


def thresholds(result: xr.Dataset) -> Figure:
    """The sample ratios at which the heads specialise, and at which each target head is found."""
    found = {"the heads specialise": result["specialisation"].item()}
    found |= {f"target head {k} emerges": v for k, v in enumerate(result["emergence"].values)}
    return on_one_axis({k: v for k, v in found.items() if not np.isnan(v)}, "sample_ratio")
