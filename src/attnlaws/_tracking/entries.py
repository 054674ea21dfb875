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
from attnlaws._models.base import AnyModel
from attnlaws._models.registry import MODELS
from attnlaws._readers.results import DamagedFileError, read
from attnlaws._store.instructions import Instructions, StudyInstructions
from attnlaws._store.layout import Store
from attnlaws._store.ownership import Standing, standing
from attnlaws._summaries.troubles import troubles
from attnlaws._tracking import naming
from attnlaws._tracking.picture import spectrum_picture

_SERIES = {"train_loss_curve": 0, "eigenvalues": 1}  # and the step at which each starts
_AT_SNAPSHOTS = ("test_error_snapshots", "matrix_error_snapshots")
#: A layer's arrays have a metric for each head. By name and number of dimensions: the first one.
_BY_HEAD = {
    **dict.fromkeys([("eigenvalues", 2), ("overlap", 2), ("value_mixing", 1)], "head"),
    **dict.fromkeys([("rank_fraction", 1), ("second_moment", 1)], "head"),
    **dict.fromkeys([("overlap", 1), ("value_mixing", 2), ("target_recovery", 1)], "target"),
}
_AVERAGED = ("effective_rank", "outliers", "bulk_distance", "relative_change", "directions")
_OF_THEORY = ("inexact", "bayes_test_error", "bayes_matrix_error")
#: MLflow lists metrics in the order in which they were logged, and these are read first.
_HEADLINES = ("test_error", "alignment", "classification_error", "matrix_error", "train_loss")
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
    released_name: str = ""

    def artifacts(self, download: str = "") -> dict[str, Path]:
        """Return the files to attach, by their names. `download` is that of a single result."""
        if self.kind not in WHOLE_STUDY:
            return {download: self.path}
        patterns = ("fit.nc", "summary.csv", "figures/*.p[nd][gf]", "figures/*.csv")
        found = (path for pattern in patterns for path in self.path.parent.glob(pattern))
        # Users keep files of their own there, which must not go to a shared server.
        ours = [path for path in found if standing(path) is Standing.OURS]
        return {path.name: path for path in sorted([self.path, *ours])}


class Content(NamedTuple):
    """A run's parameters, its metrics as (name, value, step), and what else MLflow shows of it."""

    params: dict[str, str]
    points: list[tuple[str, float, int]]
    status: str = "converged"
    seconds: float = 0
    picture: bytes = b""
    #: The name under which a single result is attached.
    download: str = ""


def _places(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    for index in np.ndindex(*map(len, axes.values())):
        yield {axis: axes[axis][i] for axis, i in zip(axes, index, strict=True)}


def summary_entry(store: Store, study: Instructions) -> dict[str, Entry]:
    """Return the entry of a study's summary by its key, or nothing if that is not current."""
    path = store.summary(study.name)
    try:
        table, settings = read(path)
    except (FileNotFoundError, DamagedFileError):
        return {}
    if settings.get("digest") != study.digest:
        return {}
    entry = Entry(
        "summary" if isinstance(study, StudyInstructions) else "analysis",
        "summary and figures",
        path,
    )
    return {digest([study.digest, sorted(troubles(table))]): entry}


def run_entries(store: Store, study: Instructions) -> dict[str, Entry]:
    """Return a study's simulations and theory points by key, whether or not they are stored yet."""
    entries: dict[str, Entry] = {}
    if not isinstance(study, StudyInstructions):
        return entries
    axes, grids = dict(study.axes), list(study.theory_grids())
    texts = naming.labels({axis: [v for grid, _ in grids for v in grid[axis]] for axis in axes})

    def entry(kind: str, key: str, place: dict[str, Any], mark: str, theory: Path | None) -> Entry:
        name, released = naming.run_name(place, mark, texts), naming.released_name(place, mark)
        return Entry(kind, name, store.stored(kind, key), place, theory, released)

    for grid, keys in grids:
        for key, place in zip(keys, _places(grid), strict=True):
            entries[key] = entry("theory", key, place, "theory", None)
    for keys, theory, place in zip(study.simulations, study.theory, _places(axes), strict=True):
        for repeat, key in enumerate(keys):
            if key not in entries:  # Points that differ only in their theory share runs.
                predicted = store.stored("theory", theory)
                entries[key] = entry("simulation", key, place, f"#{repeat}", predicted)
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
    model, given = MODELS[settings["model"]], _by_entry(dict(dotted(settings)))
    numbers = {k: v for k, v in given.items() if not k.startswith("training.")} | dict(entry.place)
    numbers = {k: np.asarray(v) for k, v in numbers.items() if type(v) in (int, float)}
    params = _params(given | {k: v for k, v in entry.place.items() if k in model.ratio_units})
    download = naming.download_name(entry.kind, entry.place, settings.get("seed"), entry.path.stem)
    if entry.kind == "theory":
        status = _status(model, model.prediction_in(arrays), arrays)
        points = _in_order(arrays, numbers)
        return Content(params, points, status, 0, spectrum_picture({}, arrays), download)
    theory = (
        _predicted(entry.theory, entry.theory.stat().st_mtime_ns)
        if entry.theory and entry.theory.exists()
        else {}
    )
    beside = {
        f"theory_{name}": value
        for name, value in theory.items()
        if (not value.ndim or name in _AT_SNAPSHOTS)
        and theory["converged"]
        and (name in arrays or name in _OF_THEORY)
    }
    status, seconds = _status(model, model.measurement, arrays), float(arrays.get("seconds", 0))
    points = _in_order(arrays | beside, numbers)
    return Content(params, points, status, seconds, spectrum_picture(arrays, theory), download)


def _by_entry(settings: dict[str, Any]) -> dict[str, Any]:
    """Give each part in a list its own settings, as in `targets.0.scale`."""
    return dict(
        dotted(
            {
                name: {str(index): part for index, part in enumerate(value)}
                if isinstance(value, list) and value and isinstance(value[0], dict)
                else value
                for name, value in settings.items()
            }
        )
    )


def _in_order(results: Arrays, settings: Arrays) -> list[tuple[str, float, int]]:
    """Return the main results first and the settings last, with each prediction after its result."""
    names = [
        n for name in (*_HEADLINES, *results) for n in (name, f"theory_{name}") if n in results
    ]
    ordered = {name: results[name] for name in names}
    return list(_points(ordered | {k: v for k, v in settings.items() if k not in ordered}))


def _status(model: AnyModel, kind: type[Result], arrays: Arrays) -> str:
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


@lru_cache(maxsize=1024)
def _thinned(length: int) -> list[int]:
    return (np.unique(np.geomspace(1, length, _SERIES_POINTS).round().astype(int)) - 1).tolist()


def _points(arrays: Mapping[str, np.ndarray]) -> Iterator[tuple[str, float, int]]:
    for name, value in arrays.items():
        if value.dtype.kind not in "biuf":
            continue
        if value.ndim and (part := _BY_HEAD.get((name.partition("/")[0], value.ndim))):
            yield from _points({f"{name}/{part} {i}": value[i, ...] for i in range(len(value))})
            continue
        if (first := _SERIES.get(name.partition("/")[0])) is not None:
            points = {i + first: float(value[i]) for i in _thinned(len(value))}
        elif name.removeprefix("theory_") in _AT_SNAPSHOTS:
            points = dict(zip(map(int, arrays["snapshot_step"]), map(float, value), strict=True))
        elif not value.ndim:
            points = {0: float(value)}
        elif name.startswith("held_out_"):
            points = dict(enumerate(map(float, value.ravel()[:100])))
        else:
            continue
        yield from ((name, v, step) for step, v in points.items() if math.isfinite(v))


def _params(settings: Mapping[str, Any]) -> dict[str, str]:
    return {_valid_name(name): str(value)[:500] for name, value in settings.items()}


@lru_cache(maxsize=1024)
def _valid_name(name: str) -> str:
    """Return a name that MLflow accepts. A changed one gets a hash, so that no two become one."""
    if re.fullmatch(r"[/\w.\- :]{1,250}", name) and posixpath.normpath(name) == name:
        return name
    return re.sub(r"[^\w.\- :]", "_", name)[:240] + f"_{digest(name)[:4]}"
