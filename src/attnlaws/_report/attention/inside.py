"""Figures that look inside the attention model: its error, its modes, its phases, its solvers."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from attnlaws._core.settings import assign
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.split import TERMS
from attnlaws._models.attention.training.settings import solver_of
from attnlaws._report.lines import explain, label_x
from attnlaws._report.numbers import tag
from attnlaws._report.style import COLOURS, GREY, MARKERS, legend, log_axis, number, panels, words
from attnlaws._report.view import NothingToDrawError, Series, View, mean_and_error

_MODES = 5


def error_split(view: View) -> Figure:
    """The four terms, stacked. Points are the running totals of the trained terms."""
    curves = view.curves(most=6)
    figure, grid = panels(len(curves))
    for axes, series in zip(grid, curves, strict=True):
        x = series.theory("mismatch")[0]
        stacked = TERMS[::-1]
        areas = axes.stackplot(
            x,
            [series.theory(term)[1] for term in stacked],
            labels=stacked,
            colors=COLOURS[3::-1],
            alpha=0.55,
        )
        for area, term in zip(areas, stacked, strict=True):
            area.set_gid(tag("theory", term))
        total: xr.DataArray | float = 0.0
        for term, shade in zip(stacked, COLOURS[3::-1], strict=True):
            if (runs := series.runs(term)) is not None:
                total = running = total + runs
                axes.errorbar(
                    series.x,
                    *mean_and_error(running),
                    fmt="o",
                    color=shade,
                    mec="black",
                    mew=0.4,
                    gid=tag("runs", f"running total up to {term}"),
                )
                axes.plot([], [], "o", color=GREY, label="training, running total")
        axes.set(title=series.label, ylabel=words("excess_error"))
        label_x(axes, view)
    legend(figure)
    return figure


def draw_modes(axes: Axes, series: Series, name: str) -> None:
    """Draw the top modes' "eigenvalues" or "mode_overlaps", and where each should appear."""
    x, critical = series.theory("critical_strength")
    line = "leading_eigenvalues" if name == "eigenvalues" and "curve_x" in series.data else name
    strengths, ratios, predicted = (
        series.theory(each)[1].reshape(x.size, -1)
        for each in ("mode_strengths", "mode_ratios", line)
    )
    strengths = strengths * np.nan_to_num(ratios, nan=1)  # As the learner sees them.
    for mode in range(min(_MODES, strengths.shape[1])):
        shade, margin = COLOURS[mode], np.log(strengths[:, mode] / critical)
        label = f"mode {mode + 1}"
        axes.plot(x, predicted[:, mode], color=shade, label=label, gid=tag("theory", label))
        if (runs := series.runs(name)) is not None:
            mean, error = mean_and_error(runs)
            axes.errorbar(
                series.x,
                mean[:, mode],
                error[:, mode],
                fmt=MARKERS[mode],
                color=shade,
                gid=tag("runs", label),
            )
        for i in np.flatnonzero((margin[:-1] <= 0) & (margin[1:] > 0))[-1:]:
            onset = np.exp(np.interp(0, margin[i : i + 2], np.log(x[i : i + 2])))
            axes.axvline(
                onset,
                color=shade,
                linestyle=":",
                linewidth=1,
                gid=tag("theory", f"{label} appears"),
            )
            axes.plot([], [], ":", color=GREY, label="predicted appearance")


def emergence(view: View) -> Figure:
    """Each top eigenvalue and its overlap; a dotted line is where the mode should appear."""
    curves = view.curves(most=3)
    figure, grid = panels(2 * len(curves), 2)
    for series, left, right in zip(curves, grid[::2], grid[1::2], strict=True):
        draw_modes(left, series, "eigenvalues")
        draw_modes(right, series, "mode_overlaps")
        left.set(ylabel="eigenvalue of S", title=series.label)
        right.set(ylabel="squared overlap with the target mode", ylim=(-0.02, 1.02))
        label_x(left, view)
        label_x(right, view)
    explain(figure, view, GREY)
    return figure


def phase_diagram(view: View) -> Figure:
    """Thresholds over the target's rank, and the trained matrix error on both sides of them."""
    from attnlaws._models.attention.theory import thresholds

    parts = view.series("sample_ratio", "target.rank_ratio", most=3)
    figure, grid = panels(len(parts), width=4.4, height=3.4)
    ranks = np.linspace(0.01, max(1, float(view.summary["target.rank_ratio"].max())), 60)
    for axes, part in zip(grid, parts, strict=True):
        given = view.settings_at(part)["problem"] | {"parametrization": "factorized"}
        if given["inputs"]["kind"] != "isotropic":
            raise NothingToDrawError("recovery thresholds are known only for isotropic inputs")
        problems = [AttentionProblem(**assign(given, "target.rank_ratio", rank)) for rank in ranks]
        lines = {
            "recovery, factorized": [thresholds.recovery(p) for p in problems],
            "recovery, direct": [
                thresholds.recovery(p.replace(parametrization="direct", width_ratio=1))
                for p in problems
            ],
            "recovery, Bayes-optimal": [thresholds.bayes_recovery(p) for p in problems],
            "interpolation, factorized": [thresholds.interpolation(p) for p in problems],
        }
        for (label, values), shade, dashes in zip(
            lines.items(), COLOURS, ("-", "-.", "--", ":"), strict=False
        ):
            axes.plot(ranks, values, dashes, color=shade, label=label, gid=tag("theory", label))
        if (runs := part.runs("matrix_error")) is not None:
            errors = mean_and_error(runs.transpose("sample_ratio", "target.rank_ratio", "repeat"))[
                0
            ]
            grid_x, grid_y = np.meshgrid(part.data["target.rank_ratio"], part.x)
            dots = axes.scatter(
                grid_x,
                grid_y,
                c=errors,
                norm=LogNorm(),
                cmap="cividis",
                s=45,
                edgecolors="black",
                linewidths=0.4,
                zorder=3,
                gid=tag("runs", "matrix error"),
            )
            axes.plot([], [], "o", color=GREY, markersize=6, label="trained heads")
            bar = figure.colorbar(
                dots, label=f"trained {words('matrix_error')}", format=lambda v, _: number(v)
            )
            bar.ax.minorticks_off()
        axes.set(xlabel=words("target.rank_ratio"), ylabel=words("sample_ratio"), title=part.label)
        axes.set_ylim(bottom=0)
    legend(figure)
    return figure


def _draw_messages(axes: Axes, point: Series) -> None:
    predicted = point.data["theory_matrix_error_curve"].dropna("step")
    runs = point.data["matrix_error_curve"].sel(step=predicted["step"])
    axes.plot(predicted["step"], predicted, color=GREY, label="state evolution", gid=tag("theory"))
    axes.errorbar(predicted["step"], *mean_and_error(runs), fmt=point.marker, **point.style("runs"))
    axes.set(xlabel="iteration of undamped message passing", ylabel=words("matrix_error"))
    log_axis(axes, "y")


def solvers(view: View) -> Figure:
    """The objective along each solver's way, their spectra, and message passing against theory."""
    points = [(p, p.runs("train_loss_curve"), p.runs("eigenvalues")) for p in view.series(most=8)]
    trained = [(p, way, end) for p, way, end in points if way is not None and end is not None]
    if not trained:
        raise NothingToDrawError("no run has converged")
    evolving = [
        point
        for point, *_ in trained
        if solver_of(view.training_at(point)).follows_state_evolution
        and "theory_matrix_error_curve" in point.data
    ]
    figure, (descent, spectrum, *messages) = panels(3 if evolving else 2)
    # Runs are compared with the best one on the same data and problem.
    methods = [axis for axis in view.axes if axis == "case" or axis.startswith("training.")]
    best = view.summary["train_loss"].min(methods).isel(repeat=0)
    for i, (point, way, end) in enumerate(trained):
        style = point.style("runs", label=point.label or None)
        gap = way.isel(repeat=0) / best.isel(point.index, missing_dims="ignore") - 1
        descent.plot(gap["step"][1:], gap[1:].clip(min=1e-7), **style)
        spectrum.plot(end["mode"], end.isel(repeat=0), point.marker, markevery=(i, 4), **style)
    for point in evolving:
        _draw_messages(messages[0], point)
    descent.set(xlabel="step", ylabel="train loss/best − 1, first data set")
    spectrum.set(xlabel="mode i", ylabel="eigenvalue of S, first data set")
    log_axis(descent, "x")
    log_axis(descent, "y")
    legend(figure)
    return figure
