"""What MLflow should hold for a study: a run for each result, and one for the summary."""

import itertools
import math
import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.results import Arrays, Result, Table
from attnlaws._core.settings import digest, dotted
from attnlaws._models.base import Model
from attnlaws._models.registry import MODELS
from attnlaws._readers.results import DamagedFileError, read
from attnlaws._store.layout import Store
from attnlaws._summaries.troubles import troubles
from attnlaws._tracking.picture import spectrum_picture

_SERIES = {"train_loss_curve": 0, "eigenvalues": 1}  # and the step at which each starts
_AVERAGED = ("effective_rank", "outliers", "bulk_distance", "relative_change", "directions")
_OF_THEORY = ("inexact", "bayes_test_error", "bayes_matrix_error")
_SERIES_POINTS, _MOST_FITS = 40, 100
#: The kinds of run that stand for a whole study.
WHOLE_STUDY = ("summary", "analysis")


class Entry(NamedTuple):
    """One run of MLflow, with the name that it has in the UI."""

    kind: str
    name: str
    path: Path
    #: Its value on each of the study's axes.
    place: Mapping[str, Any] = {}
    #: The file of a simulation's prediction.
    theory: Path | None = None

    def artifacts(self) -> dict[str, Path]:
        """Return the files to attach, by their names."""
        if self.kind not in WHOLE_STUDY:
            return {"spectrum.nc": self.path}
        patterns = ("*.nc", "summary.csv", "figures/*.p[nd][gf]", "figures/*.csv")
        found = (path for pattern in patterns for path in self.path.parent.glob(pattern))
        return {path.name: path for path in sorted(found)}


class Content(NamedTuple):
    """A run's parameters, its metrics as (name, value, step), and what else MLflow shows of it."""

    params: dict[str, str]
    points: list[tuple[str, float, int]]
    status: str = "converged"
    seconds: float = 0
    picture: bytes = b""


def _places(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    for index in np.ndindex(*map(len, axes.values())):
        yield {axis: axes[axis][i] for axis, i in zip(axes, index, strict=True)}


def _words(place: Mapping[str, Any]) -> list[str]:
    return [f"{a}={v:.4g}" if isinstance(v, float) else f"{a}={v}" for a, v in place.items()]


def summary_entry(store: Store, study: Mapping[str, Any]) -> dict[str, Entry]:
    """Return the entry of a study's summary by its key, or nothing if that is not current."""
    path = store.summary(study["name"])
    try:
        table, settings = read(path)
    except (FileNotFoundError, DamagedFileError):
        return {}
    if settings.get("digest") != study["digest"]:
        return {}
    entry = Entry("summary" if "axes" in study else "analysis", "summary and figures", path)
    return {digest([study["digest"], sorted(troubles(table))]): entry}


def run_entries(store: Store, study: Mapping[str, Any]) -> dict[str, Entry]:
    """Return a study's simulations and theory points by key, whether or not they are stored yet."""
    entries: dict[str, Entry] = {}
    if "axes" not in study:
        return entries
    axes = dict(study["axes"])
    for keys, grid in (
        (study["curve"], axes | {study["x"]: study["curve_x"]}),
        (study["theory"], axes),
    ):
        for key, place in zip(keys, _places(grid), strict=True):
            name = " ".join(["theory", *_words(place)])
            entries[key] = Entry("theory", name, store.stored("theory", key), place)
    for keys, theory, place in zip(
        study["simulations"], study["theory"], _places(axes), strict=True
    ):
        for repeat, key in enumerate(keys):  # Points that differ only in their theory share runs.
            name, path = " ".join([*_words(place), f"#{repeat}"]), store.stored("simulation", key)
            entries.setdefault(
                key, Entry("simulation", name, path, place, store.stored("theory", theory))
            )
    return entries


def content(entry: Entry) -> Content:
    """Read what is to be logged."""
    if entry.kind == "summary":
        fit = entry.path.with_name("fit.nc")
        return Content({}, list(_exponents(read(fit).table)) if fit.exists() else [])
    stored = read(entry.path)
    arrays, settings = stored.arrays, stored.settings
    if entry.kind == "analysis":
        arrays |= {f"mean_{k}": np.asarray(np.nanmean(arrays[k])) for k in _AVERAGED if k in arrays}
        points = [
            *_points({k: v for k, v in arrays.items() if "exponent" not in k}),
            *_exponents(stored.table),
        ]
        return Content(_params(dict(dotted(settings["config"]))), points)
    model, given = MODELS[settings["model"]], dict(dotted(settings))
    numbers = {k: v for k, v in given.items() if not k.startswith("training.")} | dict(entry.place)
    numbers = {k: np.asarray(v) for k, v in numbers.items() if type(v) in (int, float)}
    params = _params(given | {k: v for k, v in entry.place.items() if k in model.ratio_units})
    if entry.kind == "theory":
        status = _status(model, model.prediction, arrays)
        return Content(
            params, list(_points(numbers | arrays)), status, 0, spectrum_picture({}, arrays)
        )
    theory = (
        _predicted(entry.theory, entry.theory.stat().st_mtime_ns)
        if entry.theory and entry.theory.exists()
        else {}
    )
    beside = {
        f"theory_{name}": value
        for name, value in theory.items()
        if not value.ndim and theory["converged"] and (name in arrays or name in _OF_THEORY)
    }
    status, seconds = _status(model, model.measurement, arrays), float(arrays.get("seconds", 0))
    points = list(_points(numbers | arrays | beside))
    return Content(params, points, status, seconds, spectrum_picture(arrays, theory))


def _status(model: Model, kind: type[Result], arrays: Arrays) -> str:
    try:
        return model.status(kind.of(arrays))
    except TypeError:  # A study that has not been run again may hold an earlier revision's results.
        return "converged" if arrays["converged"] else "not converged"


@lru_cache(maxsize=2)
def _predicted(path: Path, _version: int) -> Arrays:
    """A damaged prediction is named where it is logged itself."""
    try:
        return read(path).arrays
    except DamagedFileError:
        return {}


def _exponents(table: Table) -> Iterator[tuple[str, float, int]]:
    """Yield each fit's exponents, under a name that says which curve it is."""
    for name, (dims, values, _) in table.items():
        if "exponent" in name.split("_") and values.dtype.kind == "f":
            for index in itertools.islice(np.ndindex(values.shape), _MOST_FITS):
                where = [
                    f"{d} {table[d].values[i] if d in table else i + 1}"
                    for d, i in zip(dims, index, strict=True)
                ]
                if math.isfinite(values[index]):
                    yield _valid_name("/".join([name, *where])), float(values[index]), 0


def _points(arrays: Mapping[str, np.ndarray]) -> Iterator[tuple[str, float, int]]:
    for name, value in arrays.items():
        if value.dtype.kind not in "biuf":
            continue
        if name in _SERIES:
            steps = np.unique(np.geomspace(1, len(value), _SERIES_POINTS).round().astype(int)) - 1
            points = {int(i) + _SERIES[name]: float(value[i]) for i in steps}
        elif name == "test_error_snapshots":
            points = dict(zip(map(int, arrays["snapshot_step"]), map(float, value), strict=True))
        elif not value.ndim or name.startswith("held_out_"):
            points = dict(enumerate(map(float, value.ravel()[:100])))
        else:
            continue
        yield from ((name, v, step) for step, v in points.items() if math.isfinite(v))


def _params(settings: Mapping[str, Any]) -> dict[str, str]:
    return {_valid_name(name): str(value)[:500] for name, value in settings.items()}


def _valid_name(name: str) -> str:
    """Return a name that MLflow accepts. A changed one gets a hash, so that no two become one."""
    if re.fullmatch(r"[/\w.\- :]{1,250}", name) and posixpath.normpath(name) == name:
        return name
    return re.sub(r"[^\w.\- :]", "_", name)[:240] + f"_{digest(name)[:4]}"
