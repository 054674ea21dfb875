"""Fits a study's scaling law along its x axis, for each combination of the other axes."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from attnlaws._core.arrays import Mask, Real
from attnlaws._core.datasets import to_dataset
from attnlaws._core.results import BUDGET_SPENT, Quantity, Result, Table, Variable
from attnlaws._core.stacking import Stack
from attnlaws._models.attention.theory.regimes import is_emerging, law_exponent
from attnlaws._scaling.fit import fit_curve
from attnlaws._scaling.results import CurveFit
from attnlaws._store import ledger

_LEAST_SEEDS = 3


class Window(Result):
    """The part of a curve that is fitted."""

    law_exponent: Annotated[float, Quantity("exponent that the regime has as d → ∞")]
    window_low: Annotated[float, Quantity("smallest x in the fit")]
    window_high: Annotated[float, Quantity("largest x in the fit")]


class WindowFit(Result):
    """The fit to training or to the theory."""

    fit: CurveFit
    left_out: Annotated[
        int, Quantity("runs in the window that failed, did not converge or were not positive")
    ]
    exponent_uncertainty: Annotated[
        float | None, Quantity("standard error from the scatter between seeds")
    ] = None


def fit_study(summary: xr.Dataset, output: Path) -> None:
    """Write fit.nc."""
    ledger.write_result(output, *_fit(summary))


def fit_summary(summary: xr.Dataset) -> xr.Dataset:
    """Return what fit.nc holds."""
    return to_dataset(*_fit(summary))


def _fit(summary: xr.Dataset) -> tuple[Table, dict[str, Any]]:
    """Training and theory are fitted on the same points, so that they compare."""
    settings = json.loads(summary.attrs["settings"])
    others = {axis: summary.sizes[axis] for axis in settings["axes"] if axis != settings["x"]}
    stack = Stack(others)
    for index in np.ndindex(*others.values()):
        line = summary.isel(dict(zip(others, index, strict=True)))
        stack.add(_fit_line(line, settings["x"], settings["fit"]))
    table = {axis: Variable((axis,), summary[axis].values) for axis in others}
    return table | stack.table(), settings


def _window(line: xr.Dataset, name: str) -> tuple[Mask, float]:
    """Return the points of a window, and its law. Both come from the theory's modes alone."""
    inside = np.full(line["settings"].size, name == "all")
    if name == "all" or "theory_regime" not in line:
        return inside, math.nan
    regimes, law = line["theory_regime"].values, math.nan
    for i in np.flatnonzero(regimes != ""):
        problem = json.loads(str(line["settings"].values[i]))["problem"]
        count, rank = line["theory_recovered_modes"][i], line["theory_rank_fraction"][i]
        emerging = is_emerging(float(count), float(rank) * problem["dim"], problem["dim"])
        inside[i] = emerging if name == "emerging" else regimes[i] == name
        if inside[i] and math.isnan(law):
            law = law_exponent(name, problem["target"].get("exponent", math.nan)) or math.nan
    return inside, law


def _converged(line: xr.Dataset, name: str, prefix: str) -> Real:
    """Return a quantity with shape (x, repeats), and NaN where it did not converge."""
    status = line[f"{prefix}status"].values.reshape(line["settings"].size, -1)
    good = np.isin(status, ("converged", BUDGET_SPENT))
    if prefix + name not in line:
        return np.full(good.shape, np.nan)
    return np.where(good, line[prefix + name].values.reshape(good.shape), np.nan)


def _means(runs: Real) -> Real:
    return np.asarray(np.nansum(runs, axis=1) / np.maximum(np.isfinite(runs).sum(axis=1), 1))


def _fit_line(line: xr.Dataset, x_axis: str, fit: dict[str, Any]) -> Table:
    x, (inside, law) = line[x_axis].values.astype(float), _window(line, fit["window"])
    inside &= x > 0
    low, high = (x[inside].min(), x[inside].max()) if inside.any() else (math.nan, math.nan)
    table = Window(law_exponent=law, window_low=low, window_high=high).table()
    prefixes = [prefix for prefix in ("theory_", "") if f"{prefix}status" in line]
    started = {p: int((line[f"{p}status"].values[inside] != "not run").sum()) for p in prefixes}
    values = {prefix: _converged(line, fit["quantity"], prefix) for prefix in prefixes}
    common = np.all([inside, *(_means(values[p]) > 0 for p in prefixes if started[p])], axis=0)
    for prefix, runs in values.items():
        used = common & (_means(runs) > 0)
        result = WindowFit(
            fit=fit_curve(x[used], _means(runs[used]), fit["shape"]),
            left_out=started[prefix] - int(np.isfinite(runs[used]).sum()),
        )
        if not prefix:
            result = _with_seed_interval(result, x[used], runs[used], fit["shape"])
        if fit["shape"] == "power_law" and "theory_error_floor" in line and used.any():
            result = _without_impossible_floor(
                result, line.isel({x_axis: used}), fit["quantity"], prefix
            )
        table |= {prefix + name: variable for name, variable in result.table().items()}
    return table


def _with_seed_interval(result: WindowFit, x: Real, runs: Real, shape: str) -> WindowFit:
    """A seed's points share their data, so whole seeds are left out in turn: a jackknife."""
    runs = runs[:, np.isfinite(runs).any(axis=0)]
    if (seeds := runs.shape[1]) < _LEAST_SEEDS or not result.fit.identified:
        return result.replace(exponent_uncertainty=math.nan)
    means = [_means(np.delete(runs, seed, axis=1)) for seed in range(seeds)]
    exponents = np.array([fit_curve(x[y > 0], y[y > 0], shape).exponent for y in means])
    if math.isnan(error := float(exponents.std() * (seeds - 1) ** 0.5)):
        fit = CurveFit(points=x.size, reason="it is lost when one seed is left out")
    else:
        exponent, reach = result.fit.exponent, error * stdtrit(seeds - 1, 0.975)
        fit = result.fit.replace(exponent_low=exponent - reach, exponent_high=exponent + reach)
    return result.replace(fit=fit, exponent_uncertainty=error)


def _without_impossible_floor(
    result: WindowFit, line: xr.Dataset, name: str, prefix: str
) -> WindowFit:
    """No number of samples beats the irreducible error, so a law with a lower floor is rejected."""
    if name != "test_error" or not result.fit.identified:
        return result
    floors = _converged(line, "error_floor", prefix)
    least = float(_means(floors).min()) - 3 * float(np.nanstd(floors)) / floors.shape[1] ** 0.5
    if result.fit.floor >= 0.99 * least:
        return result
    reason = (
        f"this shape puts the floor under the irreducible error, {np.nanmean(floors):.3g}; "
        "fit excess_error with the shape plain"
    )
    return result.replace(fit=CurveFit(points=result.fit.points, reason=reason, rejected=True))
