"""Mirrors the stored files into MLflow. It can be repeated, or killed at any point, without harm.

A study is an experiment. Each of its simulations and theory points is one run, found again by its
key, and one more run holds the summary, the fit and the figures.
"""

import logging
import math
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from attnlaws import _files as files
from attnlaws._quantities import Record
from attnlaws._studies.runs import digest
from attnlaws._studies.store import Store
from attnlaws._studies.tracked import MLFLOW_ENVIRONMENT, remote_uri

os.environ.update(MLFLOW_ENVIRONMENT)
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from mlflow.entities import Metric, Param, RunInfo, ViewType
from mlflow.tracking import MlflowClient

_SERIES = {"train_loss_curve": 0, "eigenvalues": 1}  # and the step at which each starts
_AVERAGED = ("effective_rank", "outliers", "bulk_distance")
_SERIES_POINTS = 40
_LOCAL_SCHEME = "mlflow-artifacts:/"
_KEY_TAG, _PROJECT_TAG = "attnlaws.key", "attnlaws.project"

logging.getLogger("mlflow").setLevel(logging.WARNING)


class _Entry(NamedTuple):
    kind: str
    name: str
    path: Path


class _Known(NamedTuple):
    info: RunInfo
    project: str


def sqlite_uri(path: Path) -> str:
    """Return the URI of a database file. It stays relative, as a full path may hold % or ?."""
    return f"sqlite:///{path.as_posix()}"


def _prepare_database(store: Store) -> None:
    """Create the database under another name first: one cut short in creation never opens again."""
    if store.database.exists():
        try:
            with closing(sqlite3.connect(store.database, timeout=60)) as connection:
                connection.execute("SELECT count(*) FROM runs").fetchone()
            return
        except sqlite3.DatabaseError as error:
            if "locked" in str(error) or "disk is full" in str(error):
                raise
            store.database.replace(store.root / f"mlflow-{uuid.uuid4().hex[:6]}.damaged")
    Path(f"{store.database}-journal").unlink(missing_ok=True)
    shutil.rmtree(store.artifacts, ignore_errors=True)  # Links for runs that no longer exist.
    with files.replacing(store.database) as temporary:
        MlflowClient(sqlite_uri(temporary)).search_experiments()


def _read_known(database: Path, experiment: str) -> dict[str, _Known]:
    """Read runs without their parameters and metrics, which MLflow's search cannot leave out."""
    query = """
        SELECT own.value, project.value, run_uuid, experiment_id, user_id, status,
            start_time, end_time, lifecycle_stage, artifact_uri
        FROM runs JOIN tags own USING (run_uuid) JOIN tags project USING (run_uuid)
        WHERE experiment_id = ? AND own.key = ? AND project.key = ?
    """
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        rows = connection.execute(query, (experiment, _KEY_TAG, _PROJECT_TAG))
        return {key: _Known(RunInfo(*info), project) for key, project, *info in rows}


class Mirror:
    """The one writer to a results folder's MLflow."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._lock = FileLock(store.root / ".mlflow.lock")
        self._seen: dict[str, set[str]] = {}

    def prepare(self) -> None:
        """Make sure that the local database exists and opens."""
        with self._lock:
            _prepare_database(self.store)
            self.store.artifacts.mkdir(exist_ok=True)

    def sync(self) -> None:
        """Log whatever is stored and not yet logged."""
        store = self.store
        with self._lock:
            if not remote_uri():
                self.prepare()
            self.client = MlflowClient(remote_uri() or sqlite_uri(store.database))
            self.project = files.read_json(store.root / ".project.json") or uuid.uuid4().hex
            files.write_json(store.root / ".project.json", self.project)
            for study in store.descriptions():
                entries = _entries(store, study)
                ready = {key for key, entry in entries.items() if files.is_whole(entry.path)}
                if ready != self._seen.get(study["name"]):
                    self._sync_study(study["name"], entries, ready)
                    self._seen[study["name"]] = ready

    def _experiment(self, name: str) -> str:
        found = self.client.get_experiment_by_name(name)
        if found is None:
            # Any path would be stored as an absolute one. This scheme survives a move.
            location = None if remote_uri() else _LOCAL_SCHEME + digest(name)
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return str(self.client.create_experiment(name, location, kind))
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def _known(self, experiment: str) -> dict[str, _Known]:
        if not remote_uri():
            with suppress(sqlite3.OperationalError):  # A later MLflow may change its tables.
                return _read_known(self.store.database, experiment)
        known, token = {}, None
        while True:
            page = self.client.search_runs([experiment], "", ViewType.ALL, 2000, page_token=token)
            for run in page:
                if key := run.data.tags.get(_KEY_TAG):
                    known[key] = _Known(run.info, run.data.tags.get(_PROJECT_TAG, ""))
            if not (token := page.token):
                return known

    def _sync_study(self, name: str, entries: dict[str, _Entry], ready: set[str]) -> None:
        experiment = self._experiment(name)
        known = self._known(experiment)
        for key, (info, project) in known.items():
            # Runs that left the study are hidden, never another folder's on a shared server.
            if key not in entries and info.lifecycle_stage == "active" and project == self.project:
                self.client.delete_run(info.run_id)
            elif key in entries and info.lifecycle_stage != "active":
                self.client.restore_run(info.run_id)
        for key, entry in entries.items():
            if key not in ready:
                continue
            if key in known:
                info = known[key].info
            else:
                tags = {_KEY_TAG: key, _PROJECT_TAG: self.project, "kind": entry.kind}
                info = self.client.create_run(experiment, tags=tags, run_name=entry.name[:250]).info
            if info.status != "FINISHED":
                self._log(info, entry)
            if info.status != "FINISHED" or not remote_uri():
                self._attach(info, entry)
            if info.status != "FINISHED":
                self.client.set_terminated(info.run_id)  # Last, so that it vouches for the rest.

    def _log(self, info: RunInfo, entry: _Entry) -> None:
        settings: Record
        if entry.kind == "summary":
            record, settings = _fit_metrics(entry.path.with_name("fit.nc")), {}
        else:
            record, settings = files.read(entry.path)
        if entry.kind == "analysis":
            settings = settings["config"]
            record |= {f"mean_{name}": record[name].mean() for name in _AVERAGED if name in record}
        # With the run's own start time, logging a point again after a crash adds nothing.
        metrics = [
            Metric(name, value, info.start_time, step) for name, value, step in _points(record)
        ]
        params = [Param(name, str(value)[:500]) for name, value in _flatten(settings)]
        self.client.log_batch(info.run_id, metrics, params)

    def _attach(self, info: RunInfo, entry: _Entry) -> None:
        sources = [entry.path]
        if whole_study := entry.kind in ("summary", "analysis"):
            folder = entry.path.parent
            sources = [*folder.glob("*.nc"), *folder.glob("figures/*.p[nd][gf]")]
        for source in sources:
            name = source.name if whole_study else "spectrum.nc"
            if remote_uri():
                self.client.log_artifact(info.run_id, source)
                continue
            target = self.store.artifacts / info.artifact_uri.removeprefix(_LOCAL_SCHEME) / name
            if not target.exists() or target.stat().st_size != source.stat().st_size:
                with files.replacing(target) as temporary:
                    try:
                        temporary.hardlink_to(source)
                    except OSError:
                        shutil.copyfile(source, temporary)


def _entries(store: Store, study: Mapping[str, Any]) -> dict[str, _Entry]:
    """Return a study's results by key, with the name that each has in the UI."""

    def places(axes: Mapping[str, list[Any]]) -> Iterator[list[str]]:
        for index in np.ndindex(*map(len, axes.values())):
            values = {axis: axes[axis][i] for axis, i in zip(axes, index, strict=True)}
            yield [
                f"{a}={v:.4g}" if isinstance(v, float) else f"{a}={v}" for a, v in values.items()
            ]

    entries: dict[str, _Entry] = {}
    if store.is_current(study["name"], study["digest"]):
        troubles = sorted(files.read_json(store.stamp(study["name"]))["troubles"].values())
        path = store.study(study["name"]) / "summary.nc"
        kind = "summary" if "axes" in study else "analysis"
        entries[digest([study["digest"], troubles])] = _Entry(kind, "summary and figures", path)
    if "axes" not in study:
        return entries
    axes = dict(study["axes"])
    for keys, grid in (
        (study["curve"], axes | {study["x"]: study["curve_x"]}),
        (study["theory"], axes),
    ):
        for key, place in zip(keys, places(grid), strict=True):
            entries[key] = _Entry("theory", " ".join(["theory", *place]), store.theory(key))
    for keys, place in zip(study["simulations"], places(axes), strict=True):
        for repeat, key in enumerate(keys):
            entries[key] = _Entry(
                "simulation", " ".join([*place, f"#{repeat}"]), store.simulation(key)
            )
    return entries


def _fit_metrics(path: Path) -> Record:
    """Return the fitted exponents; with several curves, each is a series over the curves."""
    record = files.read(path)[0] if path.exists() else {}
    return {
        name: np.ravel(value)[:100]
        for name, value in record.items()
        if "exponent" in name.split("_")
    }


def _points(record: Record) -> Iterator[tuple[str, float, int]]:
    for name, value in record.items():
        if isinstance(value, int | float):
            points = {0: float(value)}
        elif name in _SERIES:
            steps = np.unique(np.geomspace(1, len(value), _SERIES_POINTS).round().astype(int)) - 1
            points = {int(i) + _SERIES[name]: float(value[i]) for i in steps}
        elif name.startswith("held_out_") or "exponent" in name:
            points = dict(enumerate(map(float, np.ravel(value)[:100])))
        else:
            continue
        yield from ((name, v, step) for step, v in points.items() if math.isfinite(v))


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield settings under the dotted names that a sweep uses."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, "" if name == "problem" else f"{prefix}{name}.")
        else:
            yield prefix + name, value
