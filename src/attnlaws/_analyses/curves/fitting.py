"""The scaling law of one curve or surface."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from attnlaws._analyses.curves import repeats
from attnlaws._analyses.curves.arguments import check_same_length, one_or_more, run_numbers
from attnlaws._analyses.curves.early_rows import late_start
from attnlaws._analyses.curves.fit_readings import (
    GOES_ON,
    curve_reading,
    sharing_reading,
    surface_reading,
)
from attnlaws._analyses.curves.forecasting import plain_forecast
from attnlaws._analyses.curves.results import CurveAnalysis, ForecastAnalysis, SurfaceAnalysis
from attnlaws._analyses.curves.settings import SHAPE_NAMES, TWO_VARIABLES
from attnlaws._core.arrays import Real
from attnlaws._core.sizes import check_size
from attnlaws._core.validation import brief
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.fit import (
    MAX_POINTS,
    band_positions,
    compare_shapes,
    fit_curve,
    positive_values,
    trend,
)
from attnlaws._scaling.forecast import LEAST_POINTS
from attnlaws._scaling.results import Band, Forecast
from attnlaws._scaling.shapes import SHAPES
from attnlaws._scaling.surface import fit_surface

_FORECAST_POINTS = 24
_FOR_REPEATS = "for seeds, name them with --runs; --by fits each apart"


def fit_arrays(
    x: Any,
    y: Any,
    shape: str,
    extrapolate_to: Any,
    runs: Any = None,
    best: bool = False,
    others: Mapping[str, Labels] | None = None,
    name: str = "x",
) -> CurveAnalysis | SurfaceAnalysis:
    """Fit one curve or surface. The rows of a table, which has `others` columns, are also sorted."""
    if shape not in SHAPE_NAMES:
        raise ValueError(f"shape is {brief(shape)}; choose from {', '.join(SHAPE_NAMES)}")
    count = 2 if shape == TWO_VARIABLES else 1
    y, end = positive_values(y, "y"), None
    check_size(x, count * MAX_POINTS, "x")
    if count == 2 and (np.ndim(x) != 2 or np.shape(x)[1] != 2):
        raise ValueError(f"for {TWO_VARIABLES}, x must have shape (points, 2), not {np.shape(x)}")
    x = (
        positive_values(x, "x")
        if count == 1
        else np.transpose([positive_values(c, "x") for c in np.transpose(x)])
    )
    check_same_length(x, y)
    if extrapolate_to is not None:
        end = one_or_more(extrapolate_to, "extrapolate_to")
        if end.size != count:
            raise ValueError(
                f"extrapolate_to needs {'1 value' if count == 1 else '2 values'}, one for each x"
            )
    labels, rows, rising = (
        None if runs is None else run_numbers(runs, y.size),
        np.arange(y.size),
        shape == "rising",
    )
    if best:
        rising = rising or (count == 1 and trend(x, y) > 0)
        rows = repeats.best_rows(x, y, rising)
        gone = y.size - rows.size
        note = f"{gone} rows left out because a better one has their x" if gone else ""
    else:
        note = repeats.spread_note(x, y, others or {}, _FOR_REPEATS) if runs is None else ""
    if others is not None:  # The order of a file's rows must not matter.
        rows = rows[np.lexsort(np.column_stack([x, y])[rows].T[::-1])]
    x, y, labels = (
        x[rows],
        y[rows],
        None if labels is None else run_numbers(labels[rows], rows.size),
    )
    found: CurveAnalysis | SurfaceAnalysis
    if count == 2:
        found = _surface(x, y, end, labels)
    else:
        found = fit_shape(x, y, shape, None if end is None else end[0], labels, name, GOES_ON)
        found = found if end is None else _with_forecast(found, end[0])
    return found.replace(reading=f"{found.reading}\nNote: {note}.") if note else found


def _surface(x: Real, y: Real, end: Real | None, runs: Labels | None) -> SurfaceAnalysis:
    fit = fit_surface(x, y, end, runs)
    lines = [surface_reading(fit, end is not None), sharing_reading(fit, named=True)]
    if fit.points < y.size:
        lines.append(f"Note: a random {fit.points:,} of the {y.size:,} points were fitted.")
    return SurfaceAnalysis(x=x, y=y, fit=fit, reading="\n".join(filter(None, lines)))


def fit_shape(
    x: Real, y: Real, shape: str, end: float | None, runs: Labels | None, name: str, outlook: str
) -> CurveAnalysis:
    """Fit one curve, whose x is called `name`. `outlook` leads in the law's value at `end`, if any."""
    band_x = band_positions(x, end)
    fit, shapes = fit_curve(x, y, shape, band_x, runs), compare_shapes(x, y, SHAPES[shape].rises)
    start, advice = late_start(x, y, fit, shape, name)
    lines = [
        curve_reading(fit, shapes, shape, outlook),
        sharing_reading(fit, runs is not None),
        advice,
    ]
    reading = "\n".join(filter(None, lines))
    return CurveAnalysis(x=x, y=y, fit=fit, shapes=shapes, late_start=start, reading=reading)


def why_no_forecast(x: Real, end: float) -> str:
    """Return why a curve cannot be carried on to `end`, or nothing."""
    if np.unique(x).size < LEAST_POINTS:
        return f"There is no forecast, as it needs {LEAST_POINTS} different x."
    return f"There is no forecast, as the data already reach {end:.3g}." if end <= x.max() else ""


def _with_forecast(found: CurveAnalysis, end: float) -> CurveAnalysis:
    if reason := why_no_forecast(found.x, end):
        return found.replace(reading=f"{found.reading}\n{reason}")
    at = np.append(np.geomspace(found.x.max(), end, _FORECAST_POINTS)[:-1], end)
    return joined(found, plain_forecast(found.x, found.y, at))


def joined(found: CurveAnalysis, ahead: ForecastAnalysis, comparable: bool = True) -> CurveAnalysis:
    """Add a forecast to a fit, and say if they disagree although they are `comparable`."""
    lines, law = [found.reading, ahead.reading], found.fit.values
    if apart := bool(
        comparable and found.fit.identified and law and _disagree(law, ahead.forecast)
    ):
        lines.append(
            "The fitted law and the forecast disagree. Go by the forecast, which follows the "
            "curve's end and allows for bends."
        )
    return found.replace(
        forecast=ahead.forecast, schedule=ahead.schedule, disagree=apart, reading="\n".join(lines)
    )


def _disagree(law: Band, ahead: Forecast) -> bool:
    """Under half a per cent, a difference is of no account however exact the data."""
    own, other = law.band[-1], ahead.forecast[-1]
    inside = ahead.forecast_low[-1] <= own <= ahead.forecast_high[-1]
    return abs(own / other - 1) > 0.005 and not (
        inside and law.band_low[-1] <= other <= law.band_high[-1]
    )
