"""Figures of scaling laws: fits, exponents, local slopes and the map of regimes."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from attnlaws._arrays import Real
from attnlaws._attention.theory.regimes import law_exponent
from attnlaws._report.curves import draw_curve, explain
from attnlaws._report.style import GREY, legend, log_axis, panels, words
from attnlaws._report.view import View, mean_and_error


def exponent_text(fit: xr.Dataset, prefix: str) -> str:
    """Return an exponent with its interval."""
    if not fit[f"{prefix}identified"]:
        return "not identified"
    value, low, high = (float(fit[f"{prefix}exponent{end}"]) for end in ("", "_low", "_high"))
    return f"{value:.3f} [{low:.3f}, {high:.3f}]"


def scaling(view: View) -> Figure:
    """Curves with their fitted laws, drawn over the window of the fit."""
    assert view.fit is not None
    figure, (axes,) = panels(1, width=5.8, height=3.4)
    name = view.settings["fit"]["quantity"]
    for series in view.curves(most=8):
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
    explain(figure, view)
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
    slopes.set(xlabel=words(view.x_axis), ylabel="local exponent −d log(e − e₀)/d log n")
    for axes, which in ((curves, "x"), (curves, "y"), (slopes, "x")):
        log_axis(axes, which)
    explain(figure, view)
    return figure


def regimes(view: View) -> Figure:
    """The local exponent of the excess error over samples and decay, with the regimes named."""
    parts = view.series(view.x_axis, "weight_decay", most=2)
    figure, grid = panels(len(parts), width=6.2, height=4)
    halo: Any = [withStroke(linewidth=2.5, foreground="white")]
    for axes, part in zip(grid, parts, strict=True):
        data = part.data.sortby([view.x_axis, "weight_decay"]).transpose(
            view.x_axis, "weight_decay", ...
        )
        x, decay = data[view.x_axis].values, data["weight_decay"].values
        usable = data["theory_converged"] | data["theory_competing_minima"]
        slopes = _slopes(x, data["theory_excess_error"].where(usable).values)[1]
        half = np.sqrt(decay[1:] / decay[:-1]) if decay.size > 1 else np.array([2.0])
        rows = np.concatenate(
            [decay[:1] / half[0], decay[:-1] * half[: decay.size - 1], decay[-1:] * half[-1]]
        )
        mesh = axes.pcolormesh(x, rows, slopes.T, cmap="viridis", vmin=0, vmax=2, rasterized=True)
        figure.colorbar(mesh, extend="both", label="local exponent −d log(e − e₀)/d log n")
        names = np.asarray(data.get("theory_regime", np.full(usable.shape, "")))
        for name in sorted(set(names.flat) - {"", "crossover"}):
            inside = names == name
            if decay.size > 1:
                axes.contour(x, decay, inside.T, [0.5], colors="white", linewidths=0.8)
            cells = np.argwhere(inside)
            i, j = cells[np.abs(cells - cells.mean(axis=0)).sum(axis=1).argmin()]
            axes.text(x[i], decay[j], name, ha="center", va="center", fontsize=8, path_effects=halo)
        axes.set(xlabel=words(view.x_axis), ylabel=words("weight_decay"), title=part.label)
        log_axis(axes, "x")
        log_axis(axes, "y")
    return figure
