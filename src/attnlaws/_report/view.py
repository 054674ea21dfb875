"""Reads a study's summary the way figures need it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from attnlaws._core.arrays import Real
from attnlaws._core.results import BUDGET_SPENT, USABLE
from attnlaws._models.base import AnyModel
from attnlaws._models.registry import MODELS
from attnlaws._readers.upgrade import upgraded_point
from attnlaws._report.numbers import tag
from attnlaws._report.registry import REPORTS
from attnlaws._report.style import LETTERS, MARKERS, colour, number


class NothingToDrawError(ValueError):
    """The results lack what a figure shows. Any other error in a figure is a fault of its code."""


@dataclass(frozen=True)
class Series:
    """A part of a summary, at fixed values of some axes."""

    model: AnyModel
    data: xr.Dataset
    x_axis: str
    index: dict[str, int]
    label: str
    colour: Any
    marker: str
    #: The axis along which the summary may have a finer theory.
    study_x: str | None

    def style(self, source: str, **more: Any) -> dict[str, Any]:
        """Return the colour of its marks, and their name in the figure's CSV."""
        return {"color": self.colour, "gid": tag(source, self.label), **more}

    @property
    def x(self) -> Real:
        return np.asarray(self.data[self.x_axis].values, dtype=float)

    def theory(self, name: str) -> tuple[Real, Real]:
        """Return x in rising order and a prediction; NaN where the theory has no answer."""
        if name not in (*self.model.prediction.quantities(), "leading_eigenvalues"):
            raise KeyError(f"the theory of {self.model.name} has no quantity {name!r}")
        return self._predicted(name)

    def expected_range(self, name: str) -> tuple[Real, Real]:
        """Return the ends of a prediction's range at the same x; NaN if it has none."""
        return self._predicted(f"{name}_low")[1], self._predicted(f"{name}_high")[1]

    def _predicted(self, name: str) -> tuple[Real, Real]:
        finer = "curve_x" in self.data and self.x_axis == self.study_x
        prefix = "curve_" if finer else "theory_"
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


def _training(model: AnyModel, stored: dict[str, Any]) -> Any:
    return model.training(**{k: stored[k] for k in stored.keys() & model.training.model_fields})


def off_theory(summary: xr.Dataset) -> str:
    """Return what a figure must say if its runs were not meant to reach the theory."""
    if not {"theory_status", "status", "settings"} <= set(summary.variables):
        return ""
    model, notes = MODELS[json.loads(summary.attrs["settings"])["model"]], set()
    spent = (summary["status"] == BUDGET_SPENT) & summary["theory_status"].isin(USABLE)
    ran = summary["status"].isin(USABLE) & summary["theory_status"].isin(USABLE)
    texts = summary["settings"].broadcast_like(ran).transpose(*ran.dims).values
    points = set(zip(texts[ran.values], spent.values[ran.values], strict=True))
    for stored, stopped in {(json.dumps(json.loads(text)["training"]), s) for text, s in points}:
        training = _training(model, json.loads(stored))
        if model.theory_beside(training).follows_training:
            continue
        if REPORTS[model.name].ends_elsewhere(training):
            notes.add(f"The theory is of the minimiser, which {training.solver} does not tend to")
        elif stopped:
            notes.add("The theory is of the minimiser; training stopped short of it")
    return "\n".join(sorted(notes))


class View:
    """A study's summary and fit."""

    def __init__(self, summary: xr.Dataset, fit: xr.Dataset | None) -> None:
        self.summary, self.fit = summary, fit
        self.settings = json.loads(summary.attrs["settings"])
        self.model = MODELS[self.settings["model"]]
        self.report = REPORTS[self.model.name]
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
            along = free[0] if free else ""
            parts.append(Series(self.model, data, along, index, label, *style, self.x_axis))
        return parts

    def training_at(self, series: Series) -> Any:
        """Return the validated training settings of a series' first point."""
        return _training(self.model, self.settings_at(series)["training"])

    def settings_at(self, series: Series) -> dict[str, Any]:
        """Return the `problem` and `training` of a series' first point."""
        shape = [self.summary.sizes[axis] for axis in self.axes]
        index = [series.index.get(axis, 0) for axis in self.axes]
        text = self.summary["settings"].values.reshape(shape)[tuple(index)]
        return upgraded_point(self.model.name, json.loads(str(text)))

    def curves(self, most: int = 24) -> list[Series]:
        """Return the curves along the x axis."""
        return self.series(self.x_axis, most=most)


def setting(axis: str, value: Any) -> str:
    """Return a label. matplotlib would leave one that starts with an underscore out of the legend."""
    text = _setting(axis, value)
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def _setting(axis: str, value: Any) -> str:
    if value in ("true", "false") and axis != "case":
        return f"{axis}: {value}"
    if isinstance(value, str):
        try:
            value = float(value) if axis != "case" else value
        except ValueError:
            return f"{LETTERS[axis]} {value}" if axis in LETTERS else value
    name = LETTERS.get(axis, axis.removeprefix("training."))
    return value if isinstance(value, str) else f"{name} = {number(value)}"
