"""What MLflow should hold for a study: a run for each result, and one for the summary."""

import math
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.settings import digest
from attnlaws._readers.results import DamagedFileError, read
from attnlaws._store.layout import Store
from attnlaws._summaries.troubles import troubles

_SERIES = {"train_loss_curve": 0, "eigenvalues": 1}  # and the step at which each starts
_AVERAGED = ("effective_rank", "outliers", "bulk_distance")
_SERIES_POINTS = 40
#: The kinds of run that stand for a whole study.
WHOLE_STUDY = ("summary", "analysis")


class Entry(NamedTuple):
    """One run of MLflow, with the name that it has in the UI."""

    kind: str
    name: str
    path: Path

    def artifacts(self) -> dict[str, Path]:
        """Return the files to attach, by their names."""
        if self.kind not in WHOLE_STUDY:
            return {"spectrum.nc": self.path}
        found = [*self.path.parent.glob("*.nc"), *self.path.parent.glob("figures/*.p[nd][gf]")]
        return {path.name: path for path in sorted(found)}


class Content(NamedTuple):
    """A run's parameters, and its metrics as (name, value, step)."""

    params: dict[str, str]
    points: list[tuple[str, float, int]]


def _places(axes: Mapping[str, list[Any]]) -> Iterator[list[str]]:
    for index in np.ndindex(*map(len, axes.values())):
        values = {axis: axes[axis][i] for axis, i in zip(axes, index, strict=True)}
        yield [f"{a}={v:.4g}" if isinstance(v, float) else f"{a}={v}" for a, v in values.items()]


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
            entries[key] = Entry(
                "theory", " ".join(["theory", *place]), store.stored("theory", key)
            )
    for keys, place in zip(study["simulations"], _places(axes), strict=True):
        for repeat, key in enumerate(keys):
            name = " ".join([*place, f"#{repeat}"])
            entries[key] = Entry("simulation", name, store.stored("simulation", key))
    return entries


def content(entry: Entry) -> Content:
    """Read what is to be logged."""
    if entry.kind == "summary":
        fit = entry.path.with_name("fit.nc")
        arrays = read(fit).arrays if fit.exists() else {}
        exponents = {k: v.ravel() for k, v in arrays.items() if "exponent" in k.split("_")}
        return Content({}, list(_points(exponents)))
    stored = read(entry.path)
    arrays, settings = stored.arrays, stored.settings
    if entry.kind == "analysis":
        settings = settings["config"]
        arrays |= {f"mean_{k}": np.asarray(arrays[k].mean()) for k in _AVERAGED if k in arrays}
    return Content(dict(_flatten(settings)), list(_points(arrays)))


def _points(arrays: Mapping[str, np.ndarray]) -> Iterator[tuple[str, float, int]]:
    for name, value in arrays.items():
        if value.dtype.kind not in "biuf":
            continue
        if name in _SERIES:
            steps = np.unique(np.geomspace(1, len(value), _SERIES_POINTS).round().astype(int)) - 1
            points = {int(i) + _SERIES[name]: float(value[i]) for i in steps}
        elif name == "test_error_snapshots":
            points = dict(zip(map(int, arrays["snapshot_step"]), map(float, value), strict=True))
        elif not value.ndim or name.startswith("held_out_") or "exponent" in name:
            points = dict(enumerate(map(float, value.ravel()[:100])))
        else:
            continue
        yield from ((name, v, step) for step, v in points.items() if math.isfinite(v))


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield settings under the dotted names that a sweep uses."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, "" if name == "problem" else f"{prefix}{name}.")
        else:
            yield _param_name(prefix + name), str(value)[:500]


def _param_name(name: str) -> str:
    """Return a name that MLflow accepts. A changed one gets a hash, so that no two become one."""
    if re.fullmatch(r"[/\w.\- :]{1,250}", name) and posixpath.normpath(name) == name:
        return name
    return re.sub(r"[^\w.\- :]", "_", name)[:240] + f"_{digest(name)[:4]}"
