"""Fits one curve, says when the data do not determine the fit, and compares the shapes."""

import math
from typing import Any

import numpy as np
from scipy.special import fdtrc, stdtrit

from attnlaws._core.arrays import Real
from attnlaws._core.sizes import check_size
from attnlaws._scaling.dependence import Labels, follow_each_other, inflation
from attnlaws._scaling.profile import Profile
from attnlaws._scaling.results import Band, Break, CurveFit, ShapeComparison
from attnlaws._scaling.shapes import SHAPES, Shape

LEAST_RANGE = 3.0
#: An exponent is not identified if the ends of its interval differ by more than this factor.
WIDEST_INTERVAL = 3.0
# A shape that misses by less than the first scatter is never rejected, however exact the data.
# A rejected one that misses by more than the second has no exponent worth stating.
_HARMLESS_SCATTER, _GROSS_SCATTER = 0.01, 0.05
BAND_POINTS = 60
MAX_POINTS = 1_000_000


def float_values(values: Any, name: str) -> Real:
    """Return a list of numbers as an array."""
    check_size(values, MAX_POINTS, name)
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array


def positive_values(values: Any, name: str) -> Real:
    """Return a list of positive numbers as an array, or say which entry is not one."""
    array = float_values(values, name)
    bad = np.flatnonzero(~(np.isfinite(array) & (array > 0)))
    if bad.size:
        raise ValueError(
            f"{name}[{bad[0]}] is {array[bad[0]]:g}; values must be positive and finite"
        )
    return array


def trend(x: Real, y: Real) -> float:
    """Return the slope on logarithmic axes, or 0 if the scatter could explain it."""
    if np.unique(x).size < 3:
        return 0.0
    log_x, log_y = np.log(x) - np.log(x).mean(), np.log(y) - np.log(y).mean()
    slope = float(log_x @ log_y / (log_x @ log_x))
    error = math.sqrt(np.sum((log_y - slope * log_x) ** 2) / (x.size - 2) / (log_x @ log_x))
    return slope if abs(slope) > stdtrit(x.size - 2, 0.975) * error + 1e-12 else 0.0


def hopeless(x: Real, y: Real, shape: Shape) -> str:
    """Return why no fit of this shape can give an exponent, or nothing."""
    if (distinct := np.unique(x).size) <= shape.parameters:
        return f"too few points: {distinct} distinct x for {shape.parameters} parameters"
    if x.max() < LEAST_RANGE * x.min():
        return f"narrow range: x spans a factor {x.max() / x.min():.3g}, under {LEAST_RANGE:g}"
    if not (slope := trend(x, y)):
        return "the curve is flat within its scatter"
    if shape.rises:
        return "the curve falls; use another shape than rising" if slope < 0 else ""
    return "the curve rises; try --shape rising" if slope > 0 else ""


def fit_curve(
    x: Real, y: Real, shape: str, band_x: Real | None = None, runs: Labels | None = None
) -> CurveFit:
    """Fit one shape to positive values, with a prediction band at `band_x` if that is given.

    Points with one number in `runs` may share their errors. Without it, they are taken as
    independent, unless there are many and they plainly are not.
    """
    family = SHAPES[shape]
    fit = CurveFit(points=x.size, band_x=band_x, bend=Break() if family.column else None)
    fit = fit.replace(ceiling=math.nan) if family.rises else fit
    if band_x is not None:
        unknown = band_x * math.nan
        fit = fit.replace(values=Band(band=unknown, band_low=unknown, band_high=unknown))
    if reason := hopeless(x, y, family):
        return fit.replace(reason=reason)

    profile = Profile(family, x, y)
    log_x, misses = np.log(x), np.log(y) - profile.log_fit(np.log(x))
    named = runs is not None
    if not named and follow_each_other(log_x, misses):
        runs = np.zeros(x.size, np.intp)
    if runs is not None:
        profile.inflation = float(inflation(log_x, misses, profile.jacobian(log_x), runs)[0])
        fit = fit.replace(widening=profile.inflation**0.5)
    (exponent, bend, least), (low, high) = profile.best, profile.interval
    scatter = math.sqrt(least / profile.freedom)
    # Unless the user names runs, misses that follow each other may as well be the shape's fault.
    allowance = profile.inflation if named else 1.0
    rejected = scatter > _HARMLESS_SCATTER and _lack_of_fit(profile, allowance) < 0.01
    fit = fit.replace(scatter=scatter, rejected=rejected)
    if rejected and scatter > _GROSS_SCATTER:
        return fit.replace(
            reason=f"the curve has a transition that this shape misses by {scatter:.0%}"
        )
    fit, wide = fit.replace(exponent_low=low, exponent_high=high), high > WIDEST_INTERVAL * low
    if band_x is not None:
        logs = profile.log_fit(np.log(band_x)), *profile.log_band(np.log(band_x))
        band, lower, upper = np.exp(np.clip(logs, -700, 700))
        fit = fit.replace(
            values=Band(band=unknown if wide else band, band_low=lower, band_high=upper)
        )
    if wide:
        return fit.replace(reason=f"the data allow any exponent from {low:.3g} to {high:.3g}")

    end = profile.log_x.max(keepdims=True)
    level = (
        profile.log_fit(end + profile.centre)
        - family.offset(end, np.array(exponent), np.array(bend))
    )[0]
    if family.column:
        before, at = profile.log_fit(bend + profile.centre - np.array([1.0, 0.0]))
        fit = fit.replace(
            bend=Break(break_at=math.exp(bend + profile.centre), exponent_before=before - at)
        )
    return fit.replace(
        identified=True,
        exponent=exponent,
        floor=(limit := math.exp(level) * family.floor(exponent, bend)),
        ceiling=limit if family.rises else None,
        amplitude=math.exp(min(level + exponent * profile.centre, 700)) * family.amplitude(bend),
    )


def _lack_of_fit(profile: Profile, inflation: float) -> float:
    """Return the p-value of the shape against two straight lines joined by a step of any width."""
    roots = profile.counts**0.5
    log_x, log_y, distinct = profile.log_x, profile.log_y * roots, np.unique(profile.log_x)
    if distinct.size < 7:
        return 1.0
    middles = (distinct[1:] + distinct[:-1]) / 2
    middles = middles[:: 1 + middles.size // 40]
    least = math.inf
    for width in np.ptp(log_x) * np.array([1e-6, 0.02, 0.05, 0.1, 0.2, 0.5]):
        for middle in np.concatenate([middles, (middles[1:] + middles[:-1]) / 2]):
            step = np.tanh((log_x - middle) / width)
            columns = np.transpose([log_x**0, log_x, step, log_x * step]) * roots[:, None]
            least = min(least, np.sum((columns @ np.linalg.lstsq(columns, log_y)[0] - log_y) ** 2))
    extra, freedom, least = 5 - profile.shape.parameters, profile.points - 5, least + profile.within
    ratio = max(profile.best[2] - least, 0) / extra / max(least / freedom, 1e-30)
    return (
        float(fdtrc(extra, freedom, ratio / inflation)) * middles.size
    )  # The step's place was searched for.


def compare_shapes(x: Real, y: Real, rising: bool = False) -> ShapeComparison:
    """Fit each shape without the largest fifth of the x values, and return its worst miss on them."""
    distinct = np.unique(x)
    kept = np.isin(x, distinct[: distinct.size - max(distinct.size // 5, 1)])
    shapes = {name: family for name, family in SHAPES.items() if family.rises == rising}
    errors = np.full(len(shapes), np.nan)
    for index, family in enumerate(shapes.values()):
        if not hopeless(x[kept], y[kept], family):
            predicted = Profile(family, x[kept], y[kept]).log_fit(np.log(x[~kept]))
            errors[index] = np.abs(np.expm1(np.minimum(predicted - np.log(y[~kept]), 700))).max()
    best = "" if np.isnan(errors).all() else list(shapes)[np.nanargmin(errors)]
    return ShapeComparison(candidate=tuple(shapes), held_out_error=errors, best_shape=best)


def band_positions(x: Real, extrapolate_to: float | None) -> Real:
    """Return x from the data's smallest to the given end, by default ten times their largest."""
    low, high = (x.min(), x.max()) if x.size else (1.0, 1.0)
    end = 10 * high if extrapolate_to is None else extrapolate_to
    return np.append(np.geomspace(min(low, end), max(high, end), BAND_POINTS)[:-1], end)
