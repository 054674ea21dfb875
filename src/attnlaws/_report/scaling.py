"""Figures of scaling laws: fits, exponents, local slopes and the map of regimes."""

from dataclasses import replace
from typing import get_args

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._models.attention.theory.regimes import RegimeName, law_exponent
from attnlaws._report.attention import draw_modes
from attnlaws._report.curves import draw_curve, explain, label_x
from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels, words
from attnlaws._report.view import Series, View, mean_and_error

_LOCAL_EXPONENT = "local exponent −∂log(e − e₀)/∂log n"
_REGIME_LABELS = {
    "plateau": "plateau: 0",
    "overfitting": "overfitting",
    "balanced": "balanced: 1 − 1/(2γ) along λ ∝ √α",
    "overregularised": "overregularised: 2 − 1/γ",
    "variance": "variance: 1",
    "bias": "bias: 2",
    "crossover": "crossover",
}


def exponent_text(fit: xr.Dataset, prefix: str) -> str:
    """Return an exponent with its interval."""
    if not fit[f"{prefix}identified"]:
        return "not identified"
    value, low, high = (float(fit[f"{prefix}exponent{end}"]) for end in ("", "_low", "_high"))
    return f"{value:.3f} [{low:.3f}, {high:.3f}]"


def _draw_laws(axes: Axes, view: View, curves: list[Series]) -> None:
    assert view.fit is not None
    name = view.settings["fit"]["quantity"]
    for series in curves:
        fit = view.fit.isel(series.index)
        trained = "identified" in fit and bool(fit["points"] > 0)
        text = f"exponent: theory {exponent_text(fit, 'theory_')}"
        text += f", training {exponent_text(fit, '')}" if trained else ""
        draw_curve(axes, replace(series, label=", ".join(filter(None, [series.label, text]))), name)
        prefix = "" if trained else "theory_"
        if fit[f"{prefix}identified"]:
            x = np.geomspace(float(fit["window_low"]), float(fit["window_high"]))
            floor, amplitude, power = (
                float(fit[prefix + key]) for key in ("floor", "amplitude", "exponent")
            )
            axes.plot(
                x,
                floor + amplitude * x**-power,
                "--",
                color="black",
                linewidth=0.9,
                label="fitted law",
            )
    axes.set(xlabel=words(view.x_axis), ylabel=words(name))
    log_axis(axes, "x")
    log_axis(axes, "y")


def scaling(view: View) -> Figure:
    """Curves with their fitted laws, drawn over the window of the fit."""
    figure, (axes,) = panels(1, width=5.8, height=3.4)
    _draw_laws(axes, view, view.curves(most=8))
    explain(figure, view)
    return figure


def modes_and_law(view: View) -> Figure:
    """The modes of the first curve as they emerge, beside the scaling law that they add up to."""
    figure, (modes, laws) = panels(2, width=4.7, height=3.4)
    curves = view.curves(most=3)
    draw_modes(modes, curves[0], "eigenvalues")
    modes.set(
        ylabel="eigenvalue of S", title=", ".join(filter(None, ["Modes emerge", curves[0].label]))
    )
    label_x(modes, view)
    # The modes have taken the first colours.
    shades = ("#000000", "#999999", COLOURS[5])
    _draw_laws(
        laws, view, [replace(c, colour=shade) for c, shade in zip(curves, shades, strict=False)]
    )
    laws.set_title("The error follows a power law")
    for line in laws.get_lines():
        if line.get_label() == "fitted law":
            line.set(color=COLOURS[1], zorder=3)
    explain(figure, view, GREY)
    return figure


def exponents(view: View) -> Figure:
    """Fitted exponents with their intervals against γ, on the law of the fit's window."""
    assert view.fit is not None
    figure, (axes,) = panels(1)
    for series in view.series("target.exponent", view.x_axis):
        fit = view.fit.isel(series.index)
        for prefix, source, face in (
            ("theory_", "theory", series.colour),
            ("", "training", "white"),
        ):
            if f"{prefix}exponent" in fit:
                value = fit[f"{prefix}exponent"].values
                reach = [
                    value - fit[f"{prefix}exponent_low"].values,
                    fit[f"{prefix}exponent_high"].values - value,
                ]
                label = ", ".join(filter(None, [f"fit to {source}", series.label]))
                axes.errorbar(
                    series.x,
                    value,
                    reach,
                    fmt=series.marker,
                    color=series.colour,
                    mfc=face,
                    capsize=2,
                    label=label,
                )
    window, swept = view.settings["fit"]["window"], view.summary["target.exponent"].values
    if window != "all":
        gammas = np.linspace(swept.min(), swept.max())
        axes.plot(
            gammas,
            np.array([law_exponent(window, g) for g in gammas]),
            color=GREY,
            label=f"law of the {window} regime",
        )
    axes.set(xlabel=words("target.exponent"), ylabel="exponent p of error ∝ n⁻ᵖ")
    legend(figure)
    return figure


def _slopes(x: Real, y: Real) -> tuple[Real, Real]:
    """Return −d log y/d log x between neighbours, along the first axis of y."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(x[1:] * x[:-1]), -(np.diff(np.log(y), axis=0).T / np.diff(np.log(x))).T


def local_slopes(view: View) -> Figure:
    """The excess error and its local exponent, beside the law wherever a regime has one."""
    figure, (curves, slopes) = panels(2)
    for series in view.curves():
        draw_curve(curves, series, "excess_error")
        slopes.plot(*_slopes(*series.theory("excess_error")), color=series.colour)
        if (runs := series.runs("excess_error")) is not None and series.x.size > 1:
            runs = runs.sortby(view.x_axis)
            x, local = _slopes(np.sort(series.x), runs.values)
            slopes.errorbar(
                x,
                *mean_and_error(xr.DataArray(local, dims=runs.dims)),
                fmt=series.marker,
                color=series.colour,
            )
        x, law = series.theory("law_exponent")
        if np.isfinite(law).any():
            for value in np.unique(law[np.isfinite(law)]):
                slopes.plot(
                    x,
                    np.where(law == value, law, np.nan),
                    "--",
                    color="black",
                    linewidth=0.9,
                    label="law as d → ∞",
                )
    curves.set(xlabel=words(view.x_axis), ylabel=words("excess_error"))
    slopes.set(xlabel=words(view.x_axis), ylabel=_LOCAL_EXPONENT)
    for axes, which in ((curves, "x"), (curves, "y"), (slopes, "x")):
        log_axis(axes, which)
    explain(figure, view)
    return figure


def _cell_edges(values: Real) -> Real:
    logs = np.log(values)
    half = np.diff(logs) / 2 if values.size > 1 else np.ones(1)
    return np.exp([logs[0] - half[0], *(logs[:-1] + half[: logs.size - 1]), logs[-1] + half[-1]])


def regimes(view: View) -> Figure:
    """The local exponent of the excess error over samples and decay, beside the regimes."""
    parts = view.series(view.x_axis, "weight_decay", most=2)
    figure, grid = panels(2 * len(parts), 2, width=4.6, height=3.6)
    shades = dict(zip(get_args(RegimeName), (*COLOURS[:6], "#E8E8E8"), strict=True))
    for part, left, right in zip(parts, grid[::2], grid[1::2], strict=True):
        data = part.data.sortby([view.x_axis, "weight_decay"])
        data = data.where(data["weight_decay"] > 0, drop=True).transpose(
            view.x_axis, "weight_decay", ...
        )
        x, rows = data[view.x_axis].values, _cell_edges(data["weight_decay"].values)
        usable = data["theory_status"].isin(USABLE)
        slopes = _slopes(x, data["theory_excess_error"].where(usable).values)[1]
        mesh = left.pcolormesh(x, rows, slopes.T, cmap="viridis", vmin=0, vmax=2, rasterized=True)
        figure.colorbar(mesh, extend="both", label=_LOCAL_EXPONENT)
        names = np.asarray(data.get("theory_regime", np.full(usable.shape, "")))
        colours = [[to_rgb(shades.get(name, "white")) for name in row] for row in names.T]
        right.pcolormesh(_cell_edges(x), rows, np.array(colours), rasterized=True)
        for name, shade in shades.items():
            right.plot([], [], "s", color=shade, markersize=8, label=_REGIME_LABELS[name])
        for axes in (left, right):
            axes.set(xlabel=words(view.x_axis), ylabel=words("weight_decay"), title=part.label)
            log_axis(axes, "x")
            log_axis(axes, "y")
    legend(figure)
    return figure
