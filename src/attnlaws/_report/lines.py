"""Quantities against the x axis: theory as lines, simulation as points with error bars."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._report.numbers import tag
from attnlaws._report.style import (
    COLOURS,
    GREY,
    RANGE,
    add_notes,
    fitting_scale,
    legend,
    log_axis,
    mark_doubts,
    panels,
    words,
)
from attnlaws._report.view import Series, View, mean_and_error

#: For each flag of a prediction, the label and the shape of its crosses.
_DOUBTS = {"competing_minima": ("competing minima", "+"), "inexact": ("theory inexact", "x")}


def draw_range(
    axes: Axes, x: Real, low: Real, high: Real, shade: Any, series: str, joined: bool = True
) -> None:
    """Draw where the mean of many runs should lie at the problem's own size, as far as it is known."""
    if not (known := np.isfinite(low) & np.isfinite(high)).any():
        return
    style = {"color": shade, "alpha": 0.18, "gid": tag(RANGE, series)}
    beside = np.pad(known, 1)
    alone = known & ~(beside[:-2] | beside[2:]) if joined else known
    if (known & ~alone).any():
        axes.fill_between(x, low, high, known & ~alone, linewidth=0, **style)
    if alone.any():
        axes.vlines(x[alone], low[alone], high[alone], linewidth=14, **style)
    axes.plot([], [], color=GREY, alpha=0.18, linewidth=7, solid_capstyle="butt", label=RANGE)


def draw_curve(axes: Axes, series: Series, name: str) -> None:
    """Draw one quantity of one series, and mark the points that need care."""
    x, y = series.theory(name)
    marker = "_" if x.size == 1 else ""
    axes.plot(x, y, **series.style("theory"), label=series.label or None, marker=marker)
    draw_range(axes, x, *series.expected_range(name), series.colour, series.label)
    exact = name.startswith("population_")  # The caveats concern only the sample covariance.
    for flag, marks in _DOUBTS.items():
        if not exact and flag in series.model.prediction.quantities():
            mark_doubts(axes, x, y, series.theory(flag)[1] == 1, *marks)
    if (runs := series.runs(name)) is not None:
        style = series.style("runs")
        axes.errorbar(series.x, *mean_and_error(runs), fmt=series.marker, elinewidth=0.9, **style)


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    """Compare two curves where both are known."""
    known = np.isfinite(one + other)
    return bool(known.any()) and np.allclose(one[known], other[known], 0.01)


def _draw_bayes(axes: Axes, curves: list[Series], name: str) -> None:
    """Draw each distinct Bayes limit of a quantity; in grey if several curves share it."""
    if f"bayes_{name}" not in curves[0].model.prediction.quantities():
        return
    lines = [series.theory(f"bayes_{name}") for series in curves]
    for index, (x, y) in enumerate(lines):
        same = [i for i, line in enumerate(lines) if _agree(line[1], y)]
        if (y > 0).any() and same[0] == index:
            shade = GREY if len(same) > 1 else curves[index].colour
            series = f"Bayes limit {curves[index].label}".strip()
            axes.plot(x, np.where(y > 0, y, np.nan), ":", color=shade, gid=tag("theory", series))
            axes.plot([], [], ":", color=GREY, label="Bayes limit")


def label_x(axes: Axes, view: View) -> None:
    """Label the x axis, and make it logarithmic if its values are spaced that way."""
    axes.set_xlabel(words(view.x_axis))
    fitting_scale(axes, view.summary[view.x_axis].values)


def explain(figure: Figure, view: View, shade: str | None = None) -> None:
    """Add the legend, with what lines and points mean, as far as there are any."""
    axes, summary = figure.axes[0], view.summary
    shade = shade or (COLOURS[0] if len(view.axes) <= 1 else GREY)
    if summary["theory_status"].isin(USABLE).any():
        axes.plot([], [], color=shade, label="the theory")
    if "status" in summary:
        lost = ~summary["status"].isin((*USABLE, "not run")).values
        # Cases that differ only in their theory share their runs.
        count = np.unique(summary["key"].values[lost]).size if "key" in summary else lost.sum()
        if count:
            add_notes(figure, f"Runs left out, as they failed or did not converge: {count:,}")
        if summary["status"].isin(USABLE).any():
            counts = np.unique((summary["status"] != "not run").sum("repeat"))
            most = f"up to {counts[-1]}" if count or np.count_nonzero(counts) > 1 else counts[-1]
            label = f"{view.report.runs_are}, mean ± s.e. of {most}"
            axes.plot([], [], "o", color=shade, label=label)
    legend(figure)


def against_x(
    view: View,
    names: tuple[str, ...],
    logarithmic: tuple[str, ...] = (),
    annotate: Callable[[list[Axes]], None] | None = None,
) -> Figure:
    """Return a panel for each quantity."""
    figure, row = panels(len(names))
    for axes, name in zip(row, names, strict=True):
        for series in view.curves():
            draw_curve(axes, series, name)
        _draw_bayes(axes, view.curves(), name)
        label_x(axes, view)
        axes.set_ylabel(words(name))
        if name in logarithmic:
            log_axis(axes, "y")
        else:
            axes.set_ylim(np.array([-0.015, 1.03]) * axes.get_ylim()[1])
    if annotate:
        annotate(row)
    explain(figure, view)
    return figure
