"""Gives one prediction or one run the form of a study's summary, so that it has the same figures."""

import json
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr

from attnlaws._core.datasets import to_dataset
from attnlaws._core.settings import assign, dotted
from attnlaws._models.registry import MODELS


def _theory(result: xr.Dataset) -> xr.Dataset:
    status = xr.where(result["converged"], "converged", "not converged")
    return result.assign(status=status).rename(
        {name: f"theory_{name}" for name in (*result, "status")}
    )


def _theory_beside(settings: dict[str, Any]) -> xr.Dataset:
    """Return a run's theory, or one that says that there is none."""
    model = MODELS[settings["model"]]
    # A table of tokens may be gone by now, and the run is still worth drawing.
    with suppress(ValueError, ArithmeticError), warnings.catch_warnings(action="ignore"):
        problem: Any = model.problem(**settings["problem"])
        training = model.training_from(settings)
        table = model.theory_beside(training).solve(problem, problem.dim).table()
        return _theory(to_dataset(table, {}))
    blank = {"converged": False, "test_error": np.nan, "eigenvalues": ("mode", [np.nan])}
    return _theory(xr.Dataset(blank, {"mode": [1]}))


def _runs(result: xr.Dataset, settings: dict[str, Any]) -> xr.Dataset:
    """Seeds become repeats. A sweep has brought its theory along."""
    result = result[[name for name, variable in result.items() if "row" not in variable.dims]]
    predicted = {n: n.removeprefix("theory_") for n in map(str, result) if n.startswith("theory_")}
    runs = result.drop_vars(predicted)
    runs["status"] = xr.where(runs["converged"], "converged", "budget spent")
    runs = runs.rename(seed="repeat") if "seed" in runs.dims else runs.expand_dims(repeat=[0])
    if predicted:
        once = result[[*predicted]].isel(seed=0, drop=True, missing_dims="ignore")
        theory = _theory(once.rename(predicted))
    else:
        theory = _theory_beside(settings)
    summary = xr.merge([runs, theory], join="outer", compat="override")
    return summary.transpose(*(axis for axis in result["converged"].dims if axis != "seed"), ...)


def _without(part: Any, long: Any) -> Any:
    if isinstance(part, list):
        return [_without(entry, long["__all__"]) for entry in part]
    return {k: v for k, v in part.items() if k not in long}


def _points(result: xr.Dataset, settings: dict[str, Any], axes: list[str]) -> np.ndarray:
    """Return each point's settings as JSON, as far as numbers and names on the axes tell them."""
    model = MODELS[settings["model"]]
    problem, training = settings["problem"], settings.get("training", model.training().model_dump())
    for part, long in model.problem.long_fields.items() if axes else ():
        problem = problem | {part: _without(problem[part], long)}
    base = {"problem": problem, "training": training}
    given, labels = dict(dotted(base)), {axis: result[axis].values.tolist() for axis in axes}
    points = np.empty([result.sizes[axis] for axis in axes], object)
    for index in np.ndindex(points.shape):
        point = base
        for axis, i in zip(axes, index, strict=True):
            value = labels[axis][i]
            if axis in given and (isinstance(given[axis], str) or not isinstance(value, str)):
                path = axis if axis.startswith("training.") else f"problem.{axis}"
                point = assign(point, path, value)
        points[index] = json.dumps(point)
    return points


def as_summary(result: xr.Dataset, settings: dict[str, Any]) -> xr.Dataset:
    """Return the summary of a study with just this result. A run is drawn however it ended."""
    axes = [axis for axis in settings.get("axes", []) if axis != "seed"]
    summary = _runs(result, settings) if "seed" in settings else _theory(result)
    summary["settings"] = axes, _points(result, settings, axes)
    numeric = [axis for axis in axes if result[axis].dtype.kind in "iuf"]
    x = next((a for a in (*MODELS[settings["model"]].x_axes, *numeric) if a in numeric), None)
    study: dict[str, Any] = {"axes": axes, "x": x, "fit": None, "figures": [], "chosen": {}}
    summary.attrs["settings"] = json.dumps(settings | study)
    return summary
