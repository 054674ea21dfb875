"""Figures of scaling laws: fits, exponents, local slopes and the map of regimes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._models.attention.theory.regimes import law_exponent
from attnlaws._report.attention.inside import draw_modes
from attnlaws._report.cells import draw_cells, draw_named_cells, label_grid
from attnlaws._report.lines import draw_curve, explain, label_x
from attnlaws._report.numbers import tag
from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels, words
from attnlaws._report.view import NothingToDrawError, Series, View, mean_and_error

_LOCAL_EXPONENT = "local exponent −∂log(e − e₀)/∂log n"
_REGIME_LABELS = {
    "plateau": "plateau: exponent 0",
    "overfitting": "overfitting",
    "balanced": "balanced: 1 − 1/(2γ) along λ ∝ √α",
    "overregularised": "overregularised: 2 − 1/γ",
    "variance": "variance: exponent 1",
    "bias": "bias: exponent 2",
    "crossover": "crossover",
}


def _exponents_text(fit: xr.Dataset, label: str) -> str:
    """Return a curve's exponents beside the law, where its window has one."""
    parts = []
    if "identified" in fit and fit["points"] > 0:
        value, low, high = (float(fit[f"exponent{end}"]) for end in ("", "_low", "_high"))
        known = f"{value:.3f} [{low:.3f}, {high:.3f}]"
        parts.append(f"trained {known if fit['identified'] else 'not identified'}")
    known = f"{float(fit['theory_exponent']):.3f}"
    parts.append(f"theory {known if fit['theory_identified'] else 'not identified'}")
    if np.isfinite(law := float(fit["law_exponent"])):
        parts.append(f"law {law:.3f}")
    start = f"Exponent at {label}" if label else "Exponent"
    return f"{start}: {', '.join(parts)}"


def _draw_fit(axes: Axes, fit: xr.Dataset, series: Series) -> None:
    """Draw the fit to training, or else to the theory, and the law through its middle."""
    prefix = "" if "identified" in fit and fit["points"] > 0 else "theory_"
    if not fit[f"{prefix}identified"]:
        return
    x = np.geomspace(float(fit["window_low"]), float(fit["window_high"]))
    middle = np.sqrt(x[0] * x[-1])
    floor, amplitude, power = (float(fit[prefix + k]) for k in ("floor", "amplitude", "exponent"))
    lines = {
        "fitted power": (power, ":", "black"),
        "paper's law": (float(fit["law_exponent"]), "--", COLOURS[1]),
    }
    for label, (slope, dashes, shade) in lines.items():
        if np.isfinite(slope):
            y = floor + amplitude * middle**-power * (x / middle) ** -slope
            axes.plot(
                x, y, dashes, color=shade, linewidth=1, label=label, gid=tag(label, series.label)
            )


def _draw_laws(axes: Axes, view: View, curves: list[Series]) -> None:
    assert view.fit is not None
    name, texts = view.settings["fit"]["quantity"], []
    for series in curves:
        draw_curve(axes, series, name)
        _draw_fit(axes, fit := view.fit.isel(series.index), series)
        texts.append(_exponents_text(fit, series.label))
    axes.set_title("\n".join(texts), loc="left", fontsize="small")
    axes.set(xlabel=words(view.x_axis), ylabel=words(name))
    log_axis(axes, "x")
    log_axis(axes, "y")


def _with_colours(curves: list[Series], shades: Sequence[str]) -> list[Series]:
    return [replace(c, colour=shade) for c, shade in zip(curves, shades, strict=False)]


def scaling(view: View) -> Figure:
    """Curves with their fitted laws, drawn over the window of the fit."""
    curves = _with_colours(view.curves(most=7), (COLOURS[0], *COLOURS[2:]))  # One is the law's.
    figure, (axes,) = panels(1, width=5.8, height=3.2 + 0.13 * len(curves))
    _draw_laws(axes, view, curves)
    explain(figure, view)
    return figure


def modes_and_law(view: View) -> Figure:
    """The modes of the first curve as they emerge, beside the scaling law that they add up to."""
    figure, (modes, laws) = panels(2, width=5, height=3.5)
    curves = view.curves(most=3)
    draw_modes(modes, curves[0], "eigenvalues")
    modes.set(ylabel="eigenvalue of S", title=curves[0].label)
    label_x(modes, view)
    # The modes have taken the first colours. They are named in their panel, to keep the legend short.
    named = [line for line in modes.lines if str(line.get_label()).startswith("mode")]
    modes.legend(handles=named, loc="upper left", frameon=True, framealpha=1, edgecolor="white")
    for line in named:
        line.set_label(None)
    _draw_laws(laws, view, _with_colours(curves, ("#000000", "#999999", COLOURS[5])))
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
            if f"{prefix}exponent" in fit and fit[f"{prefix}exponent"].notnull().any():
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
        slopes.plot(*_slopes(*series.theory("excess_error")), **series.style("theory"))
        if (runs := series.runs("excess_error")) is not None and series.x.size > 1:
            runs = runs.sortby(view.x_axis)
            x, local = _slopes(np.sort(series.x), runs.values)
            slopes.errorbar(
                x,
                *mean_and_error(xr.DataArray(local, dims=runs.dims)),
                fmt=series.marker,
                **series.style("runs"),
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


def regimes(view: View) -> Figure:
    """The local exponent of the excess error over samples and decay, beside the regimes."""
    x_axis, parts = view.x_axis, view.series(view.x_axis, "weight_decay", most=2)
    if view.summary.sizes[x_axis] < 2:
        raise NothingToDrawError(f"a slope needs two values of {x_axis}")
    figure, grid = panels(2 * len(parts), 2, width=4.6, height=3.6)
    shades = dict(zip(_REGIME_LABELS.values(), (*COLOURS[:6], "#E8E8E8"), strict=True))
    for part, left, right in zip(parts, grid[::2], grid[1::2], strict=True):
        data = part.data.sortby(x_axis).sel(weight_decay=part.data["weight_decay"] > 0)
        errors = data["theory_excess_error"].where(data["theory_status"].isin(USABLE))
        errors = errors.transpose("weight_decay", x_axis)
        x, values = _slopes(data[x_axis].values, errors.values.T)
        slopes = xr.DataArray(values.T, {"weight_decay": data["weight_decay"].values, x_axis: x})
        mesh = draw_cells(left, slopes, vmin=0, vmax=2, gid=tag("theory", "local exponent"))
        figure.colorbar(mesh, extend="both", label=_LOCAL_EXPONENT)
        if "theory_regime" in data:
            names = data["theory_regime"].transpose(*errors.dims)
            labels = [[_REGIME_LABELS.get(name, "") for name in row] for row in names.values]
            draw_named_cells(right, names.copy(data=np.array(labels)), shades, "theory")
        for axes, cells in ((left, slopes), (right, errors)):
            label_grid(axes, cells)
            axes.set_title(part.label)
    legend(figure)
    return figure
