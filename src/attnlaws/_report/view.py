"""Reads a study's summary the way figures need it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._models.base import Model
from attnlaws._models.registry import MODELS
from attnlaws._report.style import MARKERS, SYMBOLS, colour, number


class NothingToDrawError(ValueError):
    """The results lack what a figure shows. Any other error in a figure is a fault of its code."""


@dataclass(frozen=True)
class Series:
    """A part of a summary, at fixed values of some axes."""

    model: Model
    data: xr.Dataset
    x_axis: str
    index: dict[str, int]
    label: str
    colour: Any
    marker: str

    @property
    def x(self) -> Real:
        return np.asarray(self.data[self.x_axis].values, dtype=float)

    def theory(self, name: str) -> tuple[Real, Real]:
        """Return x in rising order and a prediction; NaN where the theory has no answer."""
        if name not in (*self.model.prediction.quantities(), "leading_eigenvalues"):
            raise KeyError(f"the theory of {self.model.name} has no quantity {name!r}")
        prefix = "curve_" if "curve_x" in self.data else "theory_"
        x = self.data["curve_x"].values if prefix == "curve_" else self.x
        order = np.argsort(x)
        if prefix + name not in self.data:
            return x[order], np.full(x.size, np.nan)
        usable = self.data[f"{prefix}status"].isin(USABLE)
        return x[order], self.data[prefix + name].where(usable).values[order]

    def runs(self, name: str) -> xr.DataArray | None:
        """Return a measurement, with NaN for the runs that ended before they were meant to."""
        if name not in self.model.measurement.quantities() | self.model.comparison.quantities():
            raise KeyError(f"a simulation of {self.model.name} has no quantity {name!r}")
        # Only at a stationary point can small eigenvalues be told from vanishing ones.
        statuses = ["converged"] if name == "rank_fraction" else USABLE
        if name not in self.data or not (usable := self.data["status"].isin(statuses)).any():
            return None
        return self.data[name].where(usable)


def mean_and_error(runs: xr.DataArray) -> tuple[Real, Real]:
    """Return the mean over repeats and its standard error, leaving out NaN."""
    values = runs.transpose(..., "repeat").values
    good = np.isfinite(values)
    count = good.sum(axis=-1)
    mean = np.where(good, values, 0).sum(axis=-1) / np.where(count, count, np.nan)
    squares = np.where(good, (values - mean[..., None]) ** 2, 0).sum(axis=-1)
    return mean, np.sqrt(squares / np.maximum(count * (count - 1), 1))


def off_theory(summary: xr.Dataset) -> str:
    """Return what a figure must say if its runs were not meant to reach the theory."""
    if "theory_status" not in summary or "status" not in summary:
        return ""
    if "caveat" in summary and any(
        "AdamW" in str(text) for text in set(summary["caveat"].values.flat)
    ):
        return "The theory is of the minimiser, which AdamW does not tend to"
    spent = (summary["status"] == "budget spent").any() and summary["theory_status"].isin(
        USABLE
    ).any()
    return "The theory is of the minimiser; training stopped short of it" * bool(spent)


class View:
    """A study's summary and fit."""

    def __init__(self, summary: xr.Dataset, fit: xr.Dataset | None) -> None:
        self.summary, self.fit = summary, fit
        self.settings = json.loads(summary.attrs["settings"])
        self.model = MODELS[self.settings["model"]]
        self.x_axis: str = self.settings["x"]
        self.axes: list[str] = self.settings["axes"]
        #: What the figure must say of runs that miss the theory, unless it shows that itself.
        self.off_theory = off_theory(summary)
        #: What the figure must say if `series` has left some out.
        self.thinned = ""

    def series(self, *free: str, most: int = 24) -> list[Series]:
        """Return a part for each combination of the axes that are not free, evenly thinned."""
        fixed = [axis for axis in self.axes if axis not in free]
        shape = [self.summary.sizes[axis] for axis in fixed]
        count = int(np.prod(shape))
        chosen = np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))
        if count > most:
            self.thinned = f"{most} of {count} combinations of {', '.join(fixed)} are shown"
        parts = []
        for position, flat in enumerate(chosen):
            index = dict(
                zip(fixed, map(int, np.unravel_index(flat, shape) if shape else ()), strict=True)
            )
            data = self.summary.isel(index)
            label = ", ".join(setting(axis, data[axis].item()) for axis in fixed)
            style = colour(position, chosen.size), MARKERS[position % len(MARKERS)]
            parts.append(Series(self.model, data, free[0] if free else "", index, label, *style))
        return parts

    def settings_at(self, series: Series) -> dict[str, Any]:
        """Return the `problem` and `training` of a series' first point."""
        shape = [self.summary.sizes[axis] for axis in self.axes]
        index = [series.index.get(axis, 0) for axis in self.axes]
        text = self.summary["settings"].values.reshape(shape)[tuple(index)]
        return dict(json.loads(str(text)))

    def curves(self, most: int = 24) -> list[Series]:
        """Return the curves along the x axis."""
        return self.series(self.x_axis, most=most)


def setting(axis: str, value: Any) -> str:
    """Return a label. matplotlib would leave one that starts with an underscore out of the legend."""
    text = _setting(axis, value)
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text


def _setting(axis: str, value: Any) -> str:
    if value in ("true", "false") and axis != "case":
        return f"{axis}: {value}"
    if isinstance(value, str):
        try:
            value = float(value) if axis != "case" else value
        except ValueError:
            return f"{SYMBOLS[axis]} {value}" if axis in SYMBOLS else value
    name = SYMBOLS.get(axis, axis.removeprefix("training."))
    return value if isinstance(value, str) else f"{name} = {number(value)}"
