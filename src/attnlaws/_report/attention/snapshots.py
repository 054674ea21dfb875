"""The spectrum and the test error in the course of training."""

from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._report.attention.courses import Family
from attnlaws._report.lines import draw_range
from attnlaws._report.numbers import tag
from attnlaws._report.spectra import TOP_MODES, draw_modes_in_time
from attnlaws._report.style import GREY, legend, log_axis, panels, words
from attnlaws._report.view import NothingToDrawError, Series, View


def _mean_way(series: Series, name: str) -> tuple[Real, Real] | None:
    """Return steps and the mean over the runs. A run that has ended keeps its last value."""
    if (steps := series.runs("snapshot_step")) is None or (runs := series.runs(name)) is None:
        return None
    if not (grid := np.unique(steps.values[np.isfinite(steps.values) & (steps.values > 0)])).size:
        return None
    ways = [
        [np.interp(grid, own[kept], line[kept]) for line in values.reshape(own.size, -1).T]
        for own, values in zip(steps.values, runs.values, strict=True)
        if (kept := np.isfinite(own)).any()
    ]
    return grid, np.mean(ways, axis=0)


def _draw_ends(errors: Axes, spectrum: Axes | None, point: Series, steps: Real) -> None:
    """Draw the theory of the minimiser, where it has one."""
    dashed: dict[str, Any] = {"linestyle": "--", "linewidth": 0.9}
    data = point.data
    if data["theory_status"].item() not in USABLE:
        return
    errors.axhline(float(data["theory_test_error"]), **point.style("theory"), **dashed)
    ends = (float(data.get(f"theory_test_error_{end}", np.nan)) for end in ("low", "high"))
    low, high = (np.full(2, end) for end in ends)
    draw_range(errors, steps[[0, -1]], low, high, point.colour, point.label)
    errors.plot([], [], color=GREY, label="theory of the minimiser", **dashed)
    if spectrum is not None:
        for mode, value in enumerate(data["theory_eigenvalues"].values[:TOP_MODES], 1):
            spectrum.axhline(value, 0.7, color=GREY, gid=tag("theory", f"mode {mode}"), **dashed)


def _draw_runs(view: View, errors: Axes, spectrum: Axes | None, point: Series) -> None:
    """Draw the way of runs on a stored set, whose theory knows only the end."""
    if not (way := _mean_way(point, "test_error_snapshots")):
        return
    errors.plot(way[0], way[1][0], label=point.label or None, **point.style("runs"))
    if spectrum is not None and (modes := _mean_way(point, "eigenvalues_snapshots")):
        draw_modes_in_time(spectrum, *modes, point.colour)
    if not view.report.ends_elsewhere(view.training_at(point)):
        _draw_ends(errors, spectrum, point, way[0])


def _draw_stream(errors: Axes, spectrum: Axes | None, point: Series) -> None:
    """Draw the theory of a run as lines, as far as it goes before diverging, and the runs as points."""
    look, data = Family([], point.label, point.colour, point.marker), point.data
    steps = data["theory_snapshot_step"].values
    look.line(errors, steps, data["theory_test_error_snapshots"].values)
    errors.plot([], [], color=GREY, label="the theory")
    if (runs := point.runs("test_error_snapshots")) is not None:
        look.dots_along(errors, steps, runs)
        errors.plot([], [], "o", color=GREY, label="training, mean ± s.e.")
    if spectrum is None:
        return
    draw_modes_in_time(spectrum, steps, data["theory_eigenvalues_snapshots"].values.T, point.colour)
    if (runs := point.runs("eigenvalues_snapshots")) is not None:
        for mode in range(min(TOP_MODES, runs.sizes["mode"])):
            look._replace(label=f"mode {mode + 1}").dots_along(
                spectrum, steps, runs.isel(mode=mode)
            )


def _is_predicted(point: Series) -> bool:
    return bool(np.isfinite(point.data.get("theory_snapshot_step", np.nan)).any())


def snapshots(view: View) -> Figure:
    """The test error of up to eight points, and the spectra of the first five."""
    points = [
        point
        for point in view.series(most=8)
        if _is_predicted(point) or _mean_way(point, "test_error_snapshots")
    ]
    if not points:
        raise NothingToDrawError("no run has snapshots")
    figure, (errors, *grid) = panels(1 + len(points[:5]), 2 if len(points) == 3 else 3)
    view.off_theory = ""
    for point, axes in zip_longest(points, grid):
        if _is_predicted(point):
            _draw_stream(errors, axes, point)
        else:
            _draw_runs(view, errors, axes, point)
        if axes is not None:
            axes.set(xlabel="step", ylabel="spectrum of S", title=point.label)
    errors.set(xlabel="step", ylabel=words("test_error"))
    for axes in (errors, *grid):
        log_axis(axes, "x")
    legend(figure)
    return figure
