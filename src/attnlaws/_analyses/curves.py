"""Scaling laws and forecasts of one curve, with their reading."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from attnlaws._analyses import repeats
from attnlaws._analyses.settings import SHAPE_NAMES, TWO_VARIABLES
from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Reading, Result
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.fit import (
    band_positions,
    compare_shapes,
    fit_curve,
    positive_values,
    trend,
)
from attnlaws._scaling.forecast import LEAST_POINTS, forecast
from attnlaws._scaling.results import Band, CurveFit, Fit, Forecast, ShapeComparison, SurfaceFit
from attnlaws._scaling.shapes import SHAPES
from attnlaws._scaling.surface import fit_surface

_FORECAST_POINTS = 24
_FOR_REPEATS = "for seeds, name them with --runs; --by fits each apart"


class _Analysis(Result):
    y: Annotated[Real, Quantity("the data's y", ("observation",))]
    reading: Reading


class CurveAnalysis(_Analysis):
    """One curve with its fit."""

    x: Annotated[Real, Quantity("the data's x", ("observation",))]
    fit: CurveFit
    shapes: ShapeComparison
    forecast: Forecast | None = None
    disagree: Annotated[
        bool | None, Quantity("whether the law and the forecast miss each other's band at the end")
    ] = None


class ForecastAnalysis(_Analysis):
    """One curve with its forecast."""

    x: Annotated[Real, Quantity("the data's x", ("observation",))]
    forecast: Forecast


class SurfaceAnalysis(_Analysis):
    """Points of two variables with their fit."""

    x: Annotated[Real, Quantity("the data's x", ("observation", "variable"))]
    fit: SurfaceFit


def _same_length(x: Real, y: Real) -> None:
    if len(x) != y.size:
        raise ValueError(f"x has {len(x)} values but y has {y.size}")


def forecast_arrays(x: Any, y: Any, at: Any) -> ForecastAnalysis:
    """Forecast one curve."""
    x, y, at = (
        positive_values(x, "x"),
        positive_values(y, "y"),
        positive_values(np.atleast_1d(at), "at"),
    )
    _same_length(x, y)
    if not at.size:
        raise ValueError("at needs a value")
    ahead = forecast(x, y, at)
    return ForecastAnalysis(x=x, y=y, forecast=ahead, reading=_forecast_reading(ahead, x, y))


def _labels(runs: Any, count: int) -> Labels:
    if np.shape(runs) != (count,):
        raise ValueError(
            f"runs needs one label for each of the {count} points, but has shape {np.shape(runs)}"
        )
    names = np.asarray(runs)
    return np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]


def fit_arrays(
    x: Any,
    y: Any,
    shape: str,
    extrapolate_to: Any,
    runs: Any = None,
    best: bool = False,
    others: Mapping[str, Labels] | None = None,
) -> CurveAnalysis | SurfaceAnalysis:
    """Fit one curve or surface. The rows of a table, which has `others` columns, are also sorted."""
    if shape not in SHAPE_NAMES:
        raise ValueError(f"shape is {shape!r}; choose from {', '.join(SHAPE_NAMES)}")
    count = 2 if shape == TWO_VARIABLES else 1
    y, end = positive_values(y, "y"), None
    if count == 2 and (np.ndim(x) != 2 or np.shape(x)[1] != 2):
        raise ValueError(f"for {TWO_VARIABLES}, x must have shape (points, 2), not {np.shape(x)}")
    x = (
        positive_values(x, "x")
        if count == 1
        else np.transpose([positive_values(c, "x") for c in np.transpose(x)])
    )
    _same_length(x, y)
    if extrapolate_to is not None:
        end = positive_values(np.atleast_1d(extrapolate_to), "extrapolate_to")
        if end.size != count:
            raise ValueError(
                f"extrapolate_to needs {count} value{'s' * (count > 1)}, one for each x"
            )
    labels, rows, rising = (
        None if runs is None else _labels(runs, y.size),
        np.arange(y.size),
        shape == "rising",
    )
    if best:
        rising = rising or (count == 1 and trend(x, y) > 0)
        rows = repeats.best_rows(x, y, rising)
        note = f"{y.size - rows.size} rows left out because a better one has their x" * (
            rows.size < y.size
        )
    else:
        note = repeats.spread_note(x, y, others or {}, _FOR_REPEATS) if runs is None else ""
    if others is not None:  # The order of a file's rows must not matter.
        rows = rows[np.lexsort(np.column_stack([x, y])[rows].T[::-1])]
    x, y, labels = x[rows], y[rows], None if labels is None else _labels(labels[rows], rows.size)
    found = _surface(x, y, end, labels) if count == 2 else _curve(x, y, shape, end, labels)
    return found.replace(reading=found.reading + f"\nNote: {note}." * bool(note))


def _surface(x: Real, y: Real, end: Real | None, runs: Labels | None) -> SurfaceAnalysis:
    fit = fit_surface(x, y, end, runs)
    lines = [_surface_reading(fit, end is not None), _sharing(fit, named=True)]
    lines.append(
        f"Note: a random {fit.points:,} of the {y.size:,} points were fitted."
        * (fit.points < y.size)
    )
    return SurfaceAnalysis(x=x, y=y, fit=fit, reading="\n".join(filter(None, lines)))


def _curve(x: Real, y: Real, shape: str, end: Real | None, runs: Labels | None) -> CurveAnalysis:
    band_x = band_positions(x, None if end is None else end[0])
    fit, shapes = fit_curve(x, y, shape, band_x, runs), compare_shapes(x, y, SHAPES[shape].rises)
    lines = [_curve_reading(fit, shapes, shape, band_x[-1]), _sharing(fit, runs is not None)]
    ahead = disagree = None
    if end is not None and np.unique(x).size < LEAST_POINTS:
        lines.append(f"There is no forecast, as it needs {LEAST_POINTS} different x.")
    elif end is not None and end[0] <= x.max():
        lines.append(f"There is no forecast, as the data already reach {end[0]:.3g}.")
    elif end is not None:
        ahead = forecast(x, y, np.append(np.geomspace(x.max(), end[0], _FORECAST_POINTS)[:-1], end))
        lines.append(_forecast_reading(ahead, x, y))
        if disagree := bool(fit.identified and fit.values and _disagree(fit.values, ahead)):
            lines.append(
                "The fitted law and the forecast disagree. Go by the forecast, which follows the "
                "curve's end and allows for bends."
            )
    reading = "\n".join(filter(None, lines))
    return CurveAnalysis(
        x=x, y=y, fit=fit, shapes=shapes, forecast=ahead, disagree=disagree, reading=reading
    )


def _disagree(law: Band, ahead: Forecast) -> bool:
    """Under half a per cent, a difference is of no account however exact the data."""
    own, other = law.band[-1], ahead.forecast[-1]
    inside = ahead.forecast_low[-1] <= own <= ahead.forecast_high[-1]
    return abs(own / other - 1) > 0.005 and not (
        inside and law.band_low[-1] <= other <= law.band_high[-1]
    )


def _forecast_reading(ahead: Forecast, x: Real, y: Real) -> str:
    last = ahead.at.argmax()
    low, high, reach = ahead.forecast_low[last], ahead.forecast_high[last], ahead.at[last] / x.max()
    band = f"95% band {low:.4g} to {high:.4g}"
    text = f"The forecast at x = {ahead.at[last]:.3g} is {ahead.forecast[last]:.4g} ({band})."
    for whole in (1, 100):
        if y.max() <= whole < ahead.forecast[last]:
            text += f" It does not know that a share cannot pass {whole}; for one, fit {whole} − y."
    return (
        text
        + f" That is {reach:.3g} times the largest x; the band is tested to 10 times."
        * bool(reach > 10.001)
    )


def _sharing(fit: Fit, named: bool) -> str:
    if fit.widening is None or fit.widening < 1.1 or not fit.identified:
        return ""
    cause = (
        "Errors are shared within runs"
        if named
        else "Neighbouring points miss alike, as those of one run do"
    )
    return (
        f"{cause}, so the interval is {fit.widening:.2g} times as wide as for independent points."
    )


def _prediction(values: Band, where: str) -> str:
    value, low, high = values.band[-1], values.band_low[-1], values.band_high[-1]
    return (
        f"If the law goes on, at {where} it gives {value:.4g} (95% band {low:.4g} to {high:.4g})."
    )


def _curve_reading(fit: CurveFit, shapes: ShapeComparison, shape: str, end: float) -> str:
    lines = [f"Not identified: {fit.reason}."]
    if fit.identified and fit.values:
        interval = f"95% interval {fit.exponent_low:.3g} to {fit.exponent_high:.3g}"
        level = fit.floor * (fit.floor > 1e-9 * fit.values.band.min())
        floor = f", floor {level:.4g}" if shape in ("power_law", "saturating") else ""
        floor += "" if fit.ceiling is None else f", ceiling {fit.ceiling:.4g}"
        lines = [
            f"{SHAPES[shape].formula} on {fit.points} points: "
            f"p = {fit.exponent:.4g} ({interval}){floor}."
        ]
        if fit.bend:
            lines.append(
                f"Before the break at {fit.bend.break_at:.3g} "
                f"the exponent is {fit.bend.exponent_before:.3g}."
            )
        lines.append(_prediction(fit.values, f"x = {end:.3g}"))
        if fit.rejected:
            lines.append(
                "The misses are systematic: this shape is rejected, and its intervals are too narrow."
            )
    if shapes.best_shape:
        errors = zip(shapes.candidate, shapes.held_out_error, strict=True)
        misses = ", ".join(f"{name} {error:.1%}" for name, error in errors if np.isfinite(error))
        lines.append(
            f"Worst miss on the held-out largest points: {misses}. Best: {shapes.best_shape}."
        )
    return "\n".join(lines)


def _surface_reading(fit: SurfaceFit, extrapolated: bool) -> str:
    if not fit.identified:
        return f"Not identified: {fit.reason}."
    triples = zip("ab", fit.exponent, fit.exponent_low, fit.exponent_high, strict=True)
    exponents = ", ".join(
        f"{n} = {p:.3g} (95% interval {low:.3g} to {high:.3g})" for n, p, low, high in triples
    )
    lines = [
        f"floor + A·x₁^(−a) + B·x₂^(−b) on {fit.points} points: {exponents}, floor {fit.floor:.4g}."
    ]
    if extrapolated:
        lines.append(
            _prediction(fit.values, " and ".join(f"{value:.3g}" for value in fit.band_x[-1]))
        )
    if np.isfinite(fit.held_out_error):
        lines.append(f"Worst miss on the held-out largest points: {fit.held_out_error:.1%}.")
    return "\n".join(lines)
