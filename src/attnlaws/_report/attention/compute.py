"""How width and samples should share a budget of compute, which is their product."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._report.attention.courses import (
    BATCH,
    RATE,
    Family,
    Tuned,
    families,
    last_excess,
    mark_edges,
    stream_points,
    tuned,
)
from attnlaws._report.lines import explain
from attnlaws._report.numbers import tag
from attnlaws._report.style import COLOURS, GREY, colour, log_axis, panels, words
from attnlaws._report.view import View

_LEAST_BUDGETS, _MOST_FAMILIES = 3, 3
_COMPUTE = "compute, samples × width"


class WidthCurve(NamedTuple):
    """One width's excess error against compute, in rising order."""

    width: float
    compute: Real
    excess: Real


def frontier(curves: list[WidthCurve]) -> tuple[Real, Real, Real]:
    """Return budgets that double, with the best width and its excess error.

    These come from splines in logarithms. A budget is left out unless the best of its widths has a
    neighbour on each side, so no optimum lies at an edge.
    """
    from scipy.interpolate import CubicSpline, PchipInterpolator

    curves = [curve for curve in curves if curve.compute.size > 1 and curve.excess.min() > 0]
    widths, found = np.log([curve.width for curve in curves]), []
    splines = [PchipInterpolator(np.log2(c), np.log(e), extrapolate=False) for _, c, e in curves]
    powers = [round(power) for spline in splines for power in spline.x] or [0]
    for power in range(min(powers), max(powers) + 1):
        logs = np.array([spline(power) for spline in splines])
        known = np.isfinite(logs)
        if known.any() and 0 < (best := int(logs[known].argmin())) < known.sum() - 1:
            near = np.linspace(widths[known][best - 1], widths[known][best + 1], 201)
            between = CubicSpline(widths[known], logs[known])(near)
            found.append((2.0**power, np.exp(near[between.argmin()]), np.exp(between.min())))
    budgets, best_widths, errors = np.array(found).reshape(-1, 3).T
    return budgets, best_widths, errors


def _draw_power(axes: Axes, x: Real, y: Real, conjecture: float | None) -> None:
    """Draw the fitted power, and the conjectured one through the same middle."""
    slope, height = np.polyfit(np.log(x), np.log(y), 1)
    axes.plot(x, np.exp(height) * x**slope, ":", color="black", gid=tag("fit", "fitted power"))
    axes.plot([], [], ":", color="black", label="fitted power")
    title = f"{axes.get_title()}power {slope:.2f}"
    if conjecture is not None:
        line = np.exp(height) * x**conjecture * np.exp(np.log(x).mean() * (slope - conjecture))
        axes.plot(
            x, line, "--", color=COLOURS[1], label="conjecture", gid=tag("theory", "conjecture")
        )
        title += f", conjectured {conjecture:.2f}"
    axes.set_title(title.replace("-", "−"))


def _draw_width(axes: Axes, look: Family, found: list[Tuned]) -> WidthCurve:
    settings = [best.point.settings for best in found]
    width = round(settings[0]["width_ratio"] * settings[0]["dim"])
    samples = [best.point.theory("steps") * best.point.settings[BATCH] for best in found]
    curve = WidthCurve(width, width * np.array(samples), np.array([best.value for best in found]))
    look = look._replace(label=f"width {width}")
    look.line(axes, curve.compute, curve.excess, linewidth=1)
    look.dots(axes, curve.compute, (best.point.series.runs("excess_error") for best in found))
    mark_edges(axes, curve.compute, found)
    return curve


def _draw_family(errors: Axes, widths: Axes, family: Family) -> None:
    curves, by_width = [], family.by("width_ratio")
    for index, points in enumerate(by_width):
        look = Family(points, "", colour(index, max(len(by_width), 9)), "o")
        found = [tuned(alike, last_excess) for alike in look.by("sample_ratio")]
        curves.append(_draw_width(errors, look, found))
    budgets, best_widths, least = frontier(curves)
    title = f"{family.label}: " if family.label else ""
    errors.set(xlabel=_COMPUTE, ylabel=words("excess_error"), title=title)
    widths.set(xlabel=_COMPUTE, ylabel="best width", title=title)
    if budgets.size < _LEAST_BUDGETS:
        widths.set_title(f"{title}too few budgets have their best width inside the grid")
        return
    widths.plot(budgets, best_widths, "_", color=COLOURS[0], ms=9, gid=tag("theory", family.label))
    gamma = family.points[0].settings.get("target.exponent")
    _draw_power(errors, budgets, least, gamma and -(2 * gamma - 1) / (2 * gamma + 1))
    _draw_power(widths, budgets, best_widths, gamma and 1 / (2 * gamma + 1))


def compute(view: View) -> Figure:
    """Each width's error against compute, at its best rate, and the best width for each budget."""
    found = families(stream_points(view), RATE, BATCH, "sample_ratio", "width_ratio")
    if len(found) > _MOST_FAMILIES:
        view.thinned = f"The first {_MOST_FAMILIES} of {len(found)} problems are shown"
    figure, grid = panels(2 * len(found[:_MOST_FAMILIES]), 2, width=4)
    for errors, widths, family in zip(grid[::2], grid[1::2], found, strict=False):
        _draw_family(errors, widths, family)
    for axes in grid:
        log_axis(axes, "x")
        log_axis(axes, "y")
    explain(figure, view, GREY)
    return figure
