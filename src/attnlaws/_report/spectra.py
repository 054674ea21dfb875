"""Measured spectra as histograms, under the predicted density."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._models.attention.heads import HEADS
from attnlaws._report.style import COLOURS, legend, panels
from attnlaws._report.view import Series, View, mean_and_error


def histogram(axes: Axes, values: Real, total: int, label: str) -> float:
    """Draw values as a density over `total` eigenvalues, and return its height."""
    if not values.size:
        return 0.0
    bins = int(np.clip(1.6 * values.size**0.5, 12, 60))
    counts, edges = np.histogram(values, bins)
    heights = counts / (total * np.diff(edges))
    axes.stairs(heights, edges, fill=True, color=COLOURS[5], alpha=0.7, label=label)
    return float(heights.max())


def draw_outliers(axes: Axes, positions: Real) -> None:
    """Mark predicted outliers on the x axis."""
    if positions.size:
        label = "predicted outliers"
        axes.plot(
            positions, 0 * positions, "^", color=COLOURS[1], clip_on=False, zorder=3, label=label
        )


def spectrum_panels(view: View, draw: Callable[[Axes, Series], None]) -> Figure:
    """Return a panel for each of up to 12 points."""
    points = view.series(most=12)
    figure, grid = panels(len(points), 2 if len(points) == 4 else 3, height=2.3)
    for axes, point in zip(grid, points, strict=True):
        draw(axes, point)
    legend(figure)
    return figure


def attention_spectra(view: View) -> Figure:
    """Singular values of a tied W, and otherwise the spectrum of S."""
    return spectrum_panels(view, partial(_attention_panel, view))


def _attention_panel(view: View, axes: Axes, point: Series) -> None:
    data, zeros, height = point.data, [], 0.0
    problem = view.settings_at(point)["problem"]
    head = HEADS[problem.get("head", "tied")]
    direct = not head.students[problem["parametrization"]].low_rank
    rooted = head.symmetric and not direct

    def scaled(eigenvalues: Real) -> Real:
        return np.sqrt(np.maximum(eigenvalues, 0)) if rooted else eigenvalues

    if data["theory_status"].item() in USABLE:
        x = scaled(data["theory_density_at"].dropna("point").values)
        density = data["theory_density"].values[: x.size] * (2 * x if rooted else 1)
        axes.plot(x, density, color=COLOURS[1], label="theory")
        draw_outliers(axes, scaled(data["theory_outliers"].dropna("outlier").values))
        zeros.append(f"{1 - float(data['theory_rank_fraction']):.0%} predicted")
        height = float(density.max())
    if (eigenvalues := point.runs("eigenvalues")) is not None:
        dims, sizes = eigenvalues.notnull().sum("mode"), abs(eigenvalues)
        # A run that is not stationary has no rank, and shows all that is not zero to rounding.
        ranks = (sizes > 1e-6 * sizes.fillna(0).max("mode")).sum("mode") / dims.where(dims > 0)
        if (found := point.runs("rank_fraction")) is not None:
            ranks = found.fillna(ranks)
        ranks = ranks.where(ranks.isnull() | (not direct), 1)
        kept = eigenvalues.where(data["mode"] <= (ranks * dims).round()).values
        bars = histogram(axes, scaled(kept[np.isfinite(kept)]), int(dims.sum()), "training")
        zeros.append(f"{1 - mean_and_error(ranks)[0]:.0%} trained")
        height = max(height, bars)
    title = point.label.split(", ") if len(point.label) > 44 else [point.label] * bool(point.label)
    title += [f"at zero: {', '.join(zeros)}"] * (not direct)
    axes.set(title="\n".join(title), ylabel="density", ylim=(0, 1.08 * height or 1))
    plain = "eigenvalue of S" if head.symmetric else "singular value of S"
    axes.set_xlabel("singular value √eig(S)" if rooted else plain)
