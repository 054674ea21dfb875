"""The marks that figures of spectra share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._report.numbers import tag
from attnlaws._report.style import COLOURS, legend, panels
from attnlaws._report.view import Series, View

TOP_MODES, _BULK = 5, 12


def histogram(axes: Axes, values: Real, total: int, label: str) -> float:
    """Draw values as a density over `total` eigenvalues, and return its height."""
    if not values.size:
        return 0.0
    bins = int(np.clip(1.6 * values.size**0.5, 12, 60))
    counts, edges = np.histogram(values, bins)
    heights = counts / (total * np.diff(edges))
    axes.stairs(
        heights, edges, fill=True, color=COLOURS[5], alpha=0.7, label=label, gid=tag("runs", label)
    )
    return float(heights.max())


def draw_outliers(axes: Axes, positions: Real) -> None:
    """Mark predicted outliers on the x axis."""
    if positions.size:
        label = "predicted outliers"
        axes.plot(
            positions,
            0 * positions,
            "^",
            color=COLOURS[1],
            clip_on=False,
            zorder=3,
            label=label,
            gid=tag("theory", label),
        )


def spectrum_panels(view: View, draw: Callable[[Axes, Series], None]) -> Figure:
    """Return a panel for each of up to 12 points."""
    points = view.series(most=12)
    figure, grid = panels(len(points), 2 if len(points) == 4 else 3, height=2.3)
    for axes, point in zip(grid, points, strict=True):
        draw(axes, point)
    legend(figure)
    return figure


def draw_modes_in_time(axes: Axes, steps: Real, modes: Real, shade: Any) -> None:
    """Draw the top few of a spectrum with shape (modes, steps), and a sample of the rest."""
    modes = modes[np.isfinite(modes).any(axis=1)]
    for mode in range(TOP_MODES, len(modes), max(len(modes) // _BULK, 1)):
        axes.plot(steps, modes[mode], color=COLOURS[7], linewidth=0.5, gid=f"mode {mode + 1}")
    for mode, values in enumerate(modes[:TOP_MODES], 1):
        axes.plot(steps, values, color=shade, linewidth=1.1, gid=f"mode {mode}")
    if len(modes) > TOP_MODES:
        axes.plot(
            [], [], color=COLOURS[7], linewidth=0.5, label=f"some modes below the top {TOP_MODES}"
        )
