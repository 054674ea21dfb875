"""Fits a study's scaling law along its x axis, for each combination of the other axes."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from attnlaws import _files as files
from attnlaws._quantities import Record
from attnlaws._scaling.fit import fit_curve


def fit_study(summary: xr.Dataset, output: Path) -> None:
    """Write fit.nc. Training and theory are fitted on the same points, so that they compare."""
    settings = json.loads(summary.attrs["settings"])
    others = [axis for axis in settings["axes"] if axis != settings["x"]]
    shape = tuple(summary.sizes[axis] for axis in others)
    fits = [
        _fit_line(
            summary.isel(dict(zip(others, index, strict=True))), settings["x"], settings["fit"]
        )
        for index in np.ndindex(shape)
    ]
    table: files.Table = {axis: ((axis,), summary[axis].values) for axis in others}
    for name in fits[0]:
        table[name] = (tuple(others), np.array([fit[name] for fit in fits]).reshape(shape))
    files.write(output, table, settings)


def _fit_line(line: xr.Dataset, x_axis: str, fit: dict[str, Any]) -> Record:
    x = line[x_axis].values.astype(float)
    inside, law = x > 0, math.nan
    if fit["window"] != "all":
        inside &= np.asarray(line.get("theory_regime", "")) == fit["window"]
        law = float(line["theory_law_exponent"][inside][0]) if inside.any() else law
    record: Record = {
        "law_exponent": law,
        "window_low": x[inside].min() if inside.any() else math.nan,
        "window_high": x[inside].max() if inside.any() else math.nan,
    }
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
        result = fit_curve(x[used], mean[used], fit["shape"])
        result["left_out"] = int(started[prefix] - counts[prefix][used].sum())
        record |= {prefix + name: value for name, value in result.items()}
    return record
