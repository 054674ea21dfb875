"""Fits a study's scaling law along its x axis, for each combination of the other axes."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import xarray as xr

from attnlaws._core.results import Quantity, Result, Table, Variable
from attnlaws._core.stacking import Stack
from attnlaws._scaling.fit import fit_curve
from attnlaws._scaling.results import CurveFit
from attnlaws._store import files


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


def fit_study(summary: xr.Dataset, output: Path) -> None:
    """Write fit.nc. Training and theory are fitted on the same points, so that they compare."""
    settings = json.loads(summary.attrs["settings"])
    others = {axis: summary.sizes[axis] for axis in settings["axes"] if axis != settings["x"]}
    stack = Stack(others)
    for index in np.ndindex(*others.values()):
        line = summary.isel(dict(zip(others, index, strict=True)))
        stack.add(_fit_line(line, settings["x"], settings["fit"]))
    table = {axis: Variable((axis,), summary[axis].values) for axis in others}
    files.write(output, table | stack.table(), settings)


def _fit_line(line: xr.Dataset, x_axis: str, fit: dict[str, Any]) -> Table:
    x = line[x_axis].values.astype(float)
    inside, law = x > 0, math.nan
    if fit["window"] != "all":
        inside &= np.asarray(line.get("theory_regime", "")) == fit["window"]
        law = float(line["theory_law_exponent"][inside][0]) if inside.any() else law
    low, high = (x[inside].min(), x[inside].max()) if inside.any() else (math.nan, math.nan)
    table = Window(law_exponent=law, window_low=low, window_high=high).table()
    means, counts, started = {}, {}, {}
    for prefix in ("theory_", ""):
        if f"{prefix}status" in line:
            status = line[f"{prefix}status"].values.reshape(x.size, -1)
            missing = np.full(status.shape, np.nan)
            values = np.reshape(
                np.asarray(line.get(prefix + fit["quantity"], missing)), status.shape
            )
            good = (status == "converged") & inside[:, None]
            counts[prefix], started[prefix] = good.sum(axis=1), (status[inside] != "not run").sum()
            means[prefix] = np.where(good, values, 0).sum(axis=1) / np.maximum(counts[prefix], 1)
    common = np.all(
        [inside, *(mean > 0 for prefix, mean in means.items() if started[prefix])], axis=0
    )
    for prefix, mean in means.items():
        used = common & (mean > 0)
        result = WindowFit(
            fit=fit_curve(x[used], mean[used], fit["shape"]),
            left_out=int(started[prefix] - counts[prefix][used].sum()),
        )
        table |= {prefix + name: variable for name, variable in result.table().items()}
    return table
