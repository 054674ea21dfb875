"""Quantities against the x axis: theory as lines, simulation as points with error bars."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.results import USABLE
from attnlaws._report.style import (
    COLOURS,
    GREY,
    NOTES,
    fitting_scale,
    legend,
    log_axis,
    mark_doubts,
    panels,
    words,
)
from attnlaws._report.view import Series, View, mean_and_error
from attnlaws._scaling.extrapolation import extrapolate


def draw_curve(axes: Axes, series: Series, name: str) -> None:
    """Draw one quantity of one series, and mark the points that need care."""
    x, y = series.theory(name)
    axes.plot(
        x, y, color=series.colour, label=series.label or None, marker="_" if x.size == 1 else ""
    )
    exact = name.startswith("population_")  # The caveats concern only the sample covariance.
    for flag, label in (("competing_minima", "competing minima"), ("inexact", "theory inexact")):
        if not exact and flag in series.model.prediction.quantities():
            mark_doubts(axes, x, y, series.theory(flag)[1] == 1, label)
    if (runs := series.runs(name)) is not None:
        axes.errorbar(
            series.x, *mean_and_error(runs), fmt=series.marker, color=series.colour, elinewidth=0.9
        )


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
            axes.plot(
                x,
                np.where(y > 0, y, np.nan),
                ":",
                color=shade,
                gid=f"Bayes limit {curves[index].label}",
            )
            axes.plot([], [], ":", color=GREY, label="Bayes limit")


def label_x(axes: Axes, view: View) -> None:
    """Label the x axis, and make it logarithmic if its values are spaced that way."""
    axes.set_xlabel(words(view.x_axis))
    fitting_scale(axes, view.summary[view.x_axis].values)


def explain(figure: Figure, view: View, shade: str | None = None) -> None:
    """Add the legend, with what lines and points mean."""
    axes, summary = figure.axes[0], view.summary
    shade = shade or (COLOURS[0] if len(view.axes) <= 1 else GREY)
    if shade == GREY or not set(axes.get_legend_handles_labels()[1]) - NOTES:
        axes.plot([], [], color=shade, label="theory")
    if "repeat" in summary.dims:
        simulated = "training" if view.settings["model"] == "attention" else "simulation"
        counts = np.unique((summary["status"] != "not run").sum("repeat"))
        most = f"up to {counts[-1]}" if np.count_nonzero(counts) > 1 else counts[-1]
        label = f"{simulated}, mean ± s.e. of {most}"
        lost = int((~summary["status"].isin((*USABLE, "not run"))).sum())
        axes.plot([], [], "o", color=shade, label=label + (f" ({lost} left out)" if lost else ""))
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
            axes.set_ylim(bottom=-0.015 * axes.get_ylim()[1])
    if annotate:
        annotate(row)
    explain(figure, view)
    return figure


def finite_size(view: View) -> Figure:
    """The gap between training and theory against 1/d, with its extrapolation to d = ∞."""
    figure, row = panels(3)
    for axes, name in zip(row, ("test_error", "matrix_error", "train_loss"), strict=True):
        for series in view.series("dim"):
            if (runs := series.runs(name)) is None:
                continue
            gaps = 100 * (runs / series.data[f"theory_{name}"] - 1)
            style = {"color": series.colour, "fmt": series.marker}
            axes.errorbar(1 / series.x, *mean_and_error(gaps), label=series.label or None, **style)
            sizes = [size[np.isfinite(size)] for size in gaps.transpose("dim", "repeat").values]
            limit, ends = extrapolate(series.x.tolist(), sizes), np.array([0, 1 / series.x.min()])
            axes.plot(
                ends, limit.value + limit.slope * ends, "--", color=series.colour, linewidth=0.9
            )
            axes.errorbar(0, limit.value, limit.error, mfc="white", capsize=2, **style)
        dims = np.sort(view.summary["dim"].values)
        axes.set_xticks([0, *1 / dims], ["∞", *map(str, dims)], rotation=90 * (dims.size > 3))
        axes.axhline(0, color=GREY, linewidth=0.7)
        axes.set(
            xlabel="dimension d, spaced as 1/d",
            ylabel=f"{name.replace('_', ' ')}: training/theory − 1 (%)",
        )
    row[0].plot([], [], "o--", color=GREY, mfc="white", label="extrapolation ± s.e.")
    legend(figure)
    return figure
