"""Gives one prediction or one run the form of a study's summary, so that it has the same figures."""

import json
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr

from attnlaws._core.datasets import to_dataset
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
        table = model.theory(problem, model.theory_options(), problem.dim).table()
        return _theory(to_dataset(table, {}))
    blank = {"converged": False, "test_error": np.nan, "eigenvalues": ("mode", [np.nan])}
    return _theory(xr.Dataset(blank, {"mode": [1]}))


def as_summary(result: xr.Dataset, settings: dict[str, Any]) -> xr.Dataset:
    """Return the summary of a study with just this result. A run is drawn however it ended."""
    axes = settings.get("axes", [])
    if "seed" in settings:
        kept = [name for name, variable in result.items() if "row" not in variable.dims]
        status = "converged" if result["converged"].all() else "budget spent"
        run = result[kept].assign(status=status).expand_dims(repeat=[0])
        summary = xr.merge([run, _theory_beside(settings)], join="outer", compat="override")
    else:
        summary = _theory(result)
    defaults = MODELS[settings["model"]].training().model_dump()
    point = json.dumps(
        {"problem": settings["problem"], "training": settings.get("training", defaults)}
    )
    summary["settings"] = axes, np.full([result.sizes[axis] for axis in axes], point, object)
    summary.attrs["settings"] = json.dumps(settings | {"axes": axes, "x": next(iter(axes), None)})
    return summary
