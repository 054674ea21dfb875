"""Figures of the pooling model."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._report.lines import against_x
from attnlaws._report.spectra import draw_outliers, histogram, spectrum_panels
from attnlaws._report.style import COLOURS, GREY, LETTERS, legend, log_axis, panels, words
from attnlaws._report.thresholds import on_one_axis
from attnlaws._report.view import NothingToDrawError, Series, View, mean_and_error
from attnlaws._rmt.product import ProductLaw


def alignment(view: View) -> Figure:
    """Both transitions: the signal leaves the population's bulk first, and the sample's later."""

    def mark_thresholds(row: list[Axes]) -> None:
        if view.x_axis == "signal":
            for series in view.curves():
                for axes, name in zip(row, ("population", "sample", "sample"), strict=True):
                    onset = series.theory(f"{name}_threshold")[1][0]
                    axes.axvline(onset, color=series.colour, linestyle=":", linewidth=1)
            row[0].plot([], [], ":", color=GREY, label="predicted threshold")

    names = ("population_alignment", "alignment", "top_eigenvalue")
    return against_x(view, names, annotate=mark_thresholds)


def spectra(view: View) -> Figure:
    """The spectrum of S on the bulk law, and the law that an endless vocabulary would give."""

    def panel(axes: Axes, point: Series) -> None:
        data, problem = point.data, view.settings_at(point)["problem"]
        if data["theory_status"].item() not in USABLE:
            raise NothingToDrawError("the theory failed at one of its points")
        x, density = (
            data[f"theory_{name}"].dropna("point").values for name in ("density_at", "density")
        )
        axes.plot(x, density, color=COLOURS[1], label="bulk law")
        plain_x, plain, _ = ProductLaw(1e-9, problem["dim"] / problem["samples"]).curve(201)
        scale = float(data["theory_weight_norm"])
        axes.plot(scale * plain_x, plain / scale, "--", color=GREY, label="plain Marchenko–Pastur")
        draw_outliers(axes, data["theory_outliers"].dropna("outlier").values)
        if (runs := point.runs("eigenvalues")) is not None:
            values = runs.values[np.isfinite(runs.values)]
            histogram(axes, values[values > 0], values.size, "simulation")
        # A hard edge diverges, so the first per cent of the range does not set the height.
        top = max(
            density[x > 0.01 * x[-1]].max(), plain[plain_x > 0.01 * plain_x[-1]].max() / scale
        )
        zeros = float(data["theory_zero_fraction"])
        title = ", ".join(filter(None, [point.label, f"{zeros:.0%} at zero" if zeros > 0 else ""]))
        axes.set(title=title, xlabel="eigenvalue of S", ylabel="density", ylim=(0, 1.1 * top))

    return spectrum_panels(view, panel)


def _margins(problem: PoolingProblem, part: Series) -> tuple[Real, Real, Real]:
    """Return values of V and N, and how far the signal lies above each of its two thresholds."""
    from attnlaws._models.pooling.theory import Spikes  # Only this figure needs SciPy.

    data = part.data.sortby(["vocabulary", "samples"]).transpose("samples", "vocabulary", ...)
    sizes, counts = data["vocabulary"].values, data["samples"].values
    if not problem.treats_words_alike:  # Without closed forms, the study's own points must do.
        limits = np.array([data[f"theory_{name}_threshold"] for name in ("population", "sample")])
        return sizes, counts, problem.signal - limits
    sizes, counts = (np.geomspace(axis[0] / 1.4, axis[-1] * 1.4, 60) for axis in (sizes, counts))
    base, limits = Spikes.of(problem), np.empty((2, counts.size, sizes.size))
    for i, j in np.ndindex(counts.size, sizes.size):
        resized = problem.model_copy(update={"samples": counts[i], "vocabulary": sizes[j]})
        found = Spikes(resized, base.weights, base.gain).thresholds()
        limits[:, i, j] = found.population, found.sample
    return sizes, counts, problem.signal - limits


def phase_diagram(view: View) -> Figure:
    """Where the signal is visible, over the sizes of the vocabulary and of the sample."""
    parts = view.series("vocabulary", "samples", most=3)
    figure, grid = panels(len(parts), width=4.4, height=3.4)
    for axes, part in zip(grid, parts, strict=True):
        sizes, counts, margins = _margins(PoolingProblem(**view.settings_at(part)["problem"]), part)
        for margin, name, shade, dashes in zip(
            margins, ("population", "sample"), COLOURS, ("--", "-"), strict=False
        ):
            if min(margin.shape) > 1 and margin.min() < 0 < margin.max():
                axes.contour(sizes, counts, margin, [0], colors=shade, linestyles=dashes)
                axes.plot([], [], dashes, color=shade, label=f"{name} transition")
        runs, source = part.runs("signal_alignment"), "simulated"
        if runs is None:
            runs, source = part.data["theory_signal_alignment"].expand_dims("repeat"), "predicted"
        values = mean_and_error(runs.transpose("samples", "vocabulary", "repeat"))[0]
        points = np.meshgrid(part.data["vocabulary"], part.data["samples"])
        dots = axes.scatter(
            *points,
            c=values,
            vmin=0,
            vmax=1,
            cmap="cividis",
            s=60,
            edgecolors="black",
            linewidths=0.4,
        )
        figure.colorbar(dots, label=f"{source} {words('alignment')}")
        axes.set_xlim(points[0].min() / 1.4, points[0].max() * 1.4)
        axes.set_ylim(points[1].min() / 1.4, points[1].max() * 1.4)
        axes.set(xlabel=words("vocabulary"), ylabel=words("samples"), title=part.label)
        log_axis(axes, "x")
        log_axis(axes, "y")
    legend(figure)
    return figure


def weights(view: View) -> Figure:
    """The mean weights on their limit and, over d, how far one sequence's weights are from it."""
    by_dim = "dim" in view.axes
    figure, row = panels(1 + by_dim)
    # The limit depends on none of these, so the first that is swept is shown at one value.
    sizes = [axis for axis in ("dim", "signal", "samples", "vocabulary") if axis in view.axes][:1]
    for series in view.series(*sizes, most=8):
        largest = series.data.isel({axis: int(series.x.argmax()) for axis in sizes})
        style = {"color": series.colour}
        row[0].plot(
            largest["position"], largest["theory_weights"], label=series.label or None, **style
        )
        if "weights" in largest:
            row[0].errorbar(
                largest["position"],
                *mean_and_error(largest["weights"]),
                fmt=series.marker,
                color=series.colour,
            )
        if by_dim and (runs := series.runs("weight_distance")) is not None:
            mean, error = mean_and_error(runs)
            row[1].errorbar(series.x, mean, error, fmt=series.marker, color=series.colour)
            row[1].plot(
                series.x,
                mean[-1] * (series.x / series.x[-1]) ** -0.5,
                ":",
                color=GREY,
                label="slope −1/2",
            )
    row[0].plot([], [], color=GREY, label="limit d → ∞")
    row[0].plot([], [], "o", color=GREY, label="simulation")
    where = "".join(f" at the largest {LETTERS[axis]}" for axis in sizes)
    row[0].set(xlabel="position t", ylabel=f"mean weight w{where}")
    if by_dim:
        row[1].set(xlabel=words("dim"), ylabel="r.m.s. distance ‖w − limit‖")
        log_axis(row[1], "x")
        log_axis(row[1], "y")
    legend(figure)
    return figure


def classification(view: View) -> Figure:
    """The alignment, and the error of a ridge classifier."""
    return against_x(view, ("alignment", "classification_error"))


def thresholds(result: xr.Dataset) -> Figure:
    """The signals at which an outlier appears."""
    found = {f"outlier in the {name}": float(result[name]) for name in ("population", "sample")}
    return on_one_axis(found, "signal")
