"""The errors of a head against a study's x axis, and against its dimension."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._report.lines import against_x, draw_range
from attnlaws._report.numbers import tag
from attnlaws._report.style import GREY, legend, panels
from attnlaws._report.view import Series, View, mean_and_error
from attnlaws._scaling.extrapolation import extrapolate


def learning_curve(view: View) -> Figure:
    """The test error and the rank."""
    return against_x(view, ("test_error", "rank_fraction"))


def errors(view: View) -> Figure:
    """The test error, the matrix error and the train loss."""
    names = ("test_error", "matrix_error", "train_loss")
    return against_x(view, names, logarithmic=names[1:])


def _draw_gaps(axes: Axes, series: Series, name: str) -> None:
    if (runs := series.runs(name)) is None:
        return
    order, predicted = series.x.argsort(), series.theory(name)[1]
    dims, gaps = (
        series.x[order],
        100 * (runs.isel(dim=order).transpose("repeat", "dim") / predicted - 1),
    )
    low, high = (100 * (end / predicted - 1) for end in series.expected_range(name))
    draw_range(axes, 1 / dims, low, high, series.colour, series.label)
    style = series.style("runs", fmt=series.marker)
    axes.errorbar(1 / dims, *mean_and_error(gaps), label=series.label or None, **style)
    limit = extrapolate(dims.tolist(), [size[np.isfinite(size)] for size in gaps.values.T])
    if np.isfinite(limit.value):
        reach, style = np.array([0, 1 / dims[0]]), series.style("extrapolation")
        axes.plot(reach, limit.value + limit.slope * reach, "--", linewidth=0.9, **style)
        axes.errorbar(
            0, limit.value, limit.error, fmt=series.marker, mfc="white", capsize=2, **style
        )
        axes.plot([], [], "o--", color=GREY, mfc="white", label="extrapolation ± s.e.")
    axes.plot([], [], "o", color=GREY, label="training, mean ± s.e.")


def finite_size(view: View) -> Figure:
    """The gap between training and theory against 1/d, with its extrapolation to d = ∞."""
    figure, row = panels(3)
    dims = np.sort(view.summary["dim"].values)
    for axes, name in zip(row, ("test_error", "matrix_error", "train_loss"), strict=True):
        for series in view.series("dim"):
            _draw_gaps(axes, series, name)
        axes.set_xticks([0, *1 / dims], ["∞", *map(str, dims)], rotation=90 if dims.size > 3 else 0)
        axes.axhline(0, color=GREY, linewidth=0.7, gid=tag("theory", "no gap"))
        axes.set(
            xlabel="dimension d, spaced as 1/d",
            ylabel=f"{name.replace('_', ' ')}: training/theory − 1 (%)",
        )
    legend(figure)
    return figure
