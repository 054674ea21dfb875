"""The spectrum and the test error in the course of training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels, words
from attnlaws._report.view import NothingToDrawError, Series, View

_MODES, _BULK = 5, 12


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


def draw_modes_in_time(axes: Axes, steps: Real, modes: Real, shade: Any) -> None:
    """Draw the top few of a spectrum with shape (modes, steps), and a sample of the rest."""
    modes = modes[np.isfinite(modes).any(axis=1)]
    for mode in range(_MODES, len(modes), max(len(modes) // _BULK, 1)):
        axes.plot(steps, modes[mode], color=COLOURS[7], linewidth=0.5, gid=f"mode {mode + 1}")
    for mode, values in enumerate(modes[:_MODES], 1):
        axes.plot(steps, values, color=shade, linewidth=1.1, gid=f"mode {mode}")
    axes.plot([], [], color=COLOURS[7], linewidth=0.5, label=f"some modes below the top {_MODES}")


def snapshots(view: View) -> Figure:
    """The test error of up to eight points, and the spectra of the first five."""
    points = [p for p in view.series(most=8) if _mean_way(p, "test_error_snapshots")]
    if not points:
        raise NothingToDrawError("no run has snapshots")
    figure, (errors, *grid) = panels(1 + len(points[:5]), 2 if len(points) == 3 else 3)
    view.off_theory = ""
    # AdamW does not tend to the minimiser.
    solved = [p.label for p in points if view.settings_at(p)["training"]["solver"] != "adamw"]
    for point in points:
        if way := _mean_way(point, "test_error_snapshots"):
            errors.plot(way[0], way[1][0], color=point.colour, label=point.label or None)
        predicted = float(point.data["theory_test_error"])
        if point.label in solved and np.isfinite(predicted):
            errors.axhline(predicted, color=point.colour, linestyle="--", linewidth=0.9)
    errors.plot([], [], "--", color=GREY, linewidth=0.9, label="theory of the minimiser")
    errors.set(xlabel="step", ylabel=words("test_error"))
    for axes, point in zip(grid, points, strict=False):
        if way := _mean_way(point, "eigenvalues_snapshots"):
            draw_modes_in_time(axes, *way, point.colour)
        for predicted in point.data["theory_eigenvalues"].values[
            : _MODES * (point.label in solved)
        ]:
            axes.plot(
                [0.7, 1],
                [predicted] * 2,
                "--",
                color=GREY,
                linewidth=0.9,
                transform=axes.get_yaxis_transform(),
            )
        axes.set(xlabel="step", ylabel="spectrum of S", title=point.label)
    for axes in (errors, *grid):
        log_axis(axes, "x")
    legend(figure)
    return figure
