"""Mirrors the stored files into MLflow. It can be repeated, or killed at any point, without harm.

A study is an experiment. Each of its simulations and theory points is one run, found again by its
key, and one more run holds the summary, the fit and the figures.
"""

import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from attnlaws._core.settings import digest
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._store.receipts import Checksums
from attnlaws._tracking import database, notes
from attnlaws._tracking.client import Metric, MlflowClient, Param, RunTag, ViewType
from attnlaws._tracking.destination import remote_uri, sqlite_uri
from attnlaws._tracking.entries import WHOLE_STUDY, Entry, content, run_entries, summary_entry

_LOCAL_SCHEME = "mlflow-artifacts:/"


class _Known(NamedTuple):
    """A run that MLflow has."""

    info: Any
    tags: dict[str, str]
    params: dict[str, str]
    metrics: dict[str, float]


class Mirror:
    """The one writer to a results folder's MLflow."""

    def __init__(self, store: Store) -> None:
        self.store, self._checksum = store, Checksums()
        self._lock = FileLock(store.root / ".mlflow.lock")
        self._seen: dict[str, str] = {}
        self.client: Any = None

    def connect(self) -> None:
        """Open the server, or the local database after making sure that it works."""
        store = self.store
        with self._lock:
            if not remote_uri():
                database.prepare(store)
                store.artifacts.mkdir(exist_ok=True)
            self.client = MlflowClient(remote_uri() or sqlite_uri(store.database))
            self.project = files.read_json(store.root / ".project.json") or uuid.uuid4().hex
            files.write_json(store.root / ".project.json", self.project)

    def sync(self) -> None:
        """Log whatever is stored and not yet logged."""
        with self._lock:
            if self.client is None:
                self.connect()
            for study in self.store.descriptions():
                self._sync_study(study)

    def _version(self, entry: Entry) -> str:
        return digest([(name, self._checksum(path)) for name, path in entry.artifacts().items()])

    def _links(self, name: str) -> str:
        links = sorted((self.store.artifacts / digest(name)).glob("*/artifacts/*"))
        return "" if remote_uri() else digest([self._checksum(link) for link in links])

    def _sync_study(self, study: Mapping[str, Any]) -> None:
        name, runs = study["name"], run_entries(self.store, study)
        whole = Entry("summary", "", self.store.summary(name))
        state = digest([study["digest"], [self._version(e) for e in (whole, *runs.values())]])
        if state == self._seen.get(name):
            return
        experiment, tag = self._experiment(name), f"attnlaws.state.{self.project}"
        # Searching takes seconds for each thousand runs, so an unchanged study is skipped.
        if experiment.tags.get(tag) != state + self._links(name):
            self.client.set_experiment_tag(experiment.experiment_id, tag, "syncing")
            self._update(experiment.experiment_id, runs, summary_entry(self.store, study))
            self.client.set_experiment_tag(experiment.experiment_id, tag, state + self._links(name))
        self._seen[name] = state

    def _experiment(self, name: str) -> Any:
        if (found := self.client.get_experiment_by_name(name)) is None:
            # Any path would be stored as an absolute one. This scheme survives a move.
            location = None if remote_uri() else _LOCAL_SCHEME + digest(name)
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return self.client.get_experiment(self.client.create_experiment(name, location, kind))
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return found

    def _search(self, experiment: str) -> Iterator[_Known]:
        token = None
        while True:
            page = self.client.search_runs([experiment], "", ViewType.ALL, 2000, page_token=token)
            yield from (_Known(r.info, r.data.tags, r.data.params, r.data.metrics) for r in page)
            if not (token := page.token):
                return

    def _update(self, experiment: str, runs: dict[str, Entry], summary: dict[str, Entry]) -> None:
        known = {
            run.tags[notes.KEY_TAG]: run
            for run in self._search(experiment)
            if notes.KEY_TAG in run.tags
            and (not remote_uri() or run.tags.get(notes.PROJECT_TAG) == self.project)
        }
        entries, staying = summary | runs, []
        for key, entry in entries.items():
            if entry.path.exists():
                staying.append(self._mirror(experiment, key, entry, known.get(key)))
        for key, run in known.items():
            # Runs that left the study are hidden, once those that replace them are there.
            if summary and key not in entries and run.info.lifecycle_stage == "active":
                self._hand_on(run, staying)
                self.client.delete_run(run.info.run_id)

    def _mirror(self, experiment: str, key: str, entry: Entry, run: _Known | None) -> _Known:
        """Bring one run up to date."""
        version, name = self._version(entry), entry.name[:250]
        if run and run.info.lifecycle_stage != "active":
            self.client.restore_run(run.info.run_id)
        if run and run.tags.get(notes.CONTENT_TAG) == version and run.info.status == "FINISHED":
            if not remote_uri():
                self._attach(run.info, entry)
            return run
        params, points = content(entry)
        if run is None:
            tags = {notes.KEY_TAG: key, notes.PROJECT_TAG: self.project, "kind": entry.kind}
            info = self.client.create_run(experiment, tags=tags, run_name=name).info
            run = _Known(info, tags, {}, {})
        # With the run's own start time, logging a point again after a crash adds nothing.
        finished, moment = run.info.status == "FINISHED", run.info.start_time
        if finished:  # It was computed again, so log the results that have changed.
            last = {metric: value for metric, value, _ in points}
            changed = {m for m in last if m != "seconds" and run.metrics.get(m) != last[m]}
            points = [point for point in points if point[0] in changed]
            moment = int(1000 * time.time())
        self._attach(run.info, entry)
        self.client.log_batch(
            run.info.run_id,
            [Metric(metric, value, moment, step) for metric, value, step in points],
            [Param(*item) for item in params.items() if item[0] not in run.params],
            [RunTag(notes.NAME_TAG, name), RunTag(notes.CONTENT_TAG, version)],
        )
        if not finished:
            self.client.set_terminated(run.info.run_id)  # Last, so that it vouches for the rest.
        return run._replace(params=params | run.params, metrics={})

    def _hand_on(self, leaving: _Known, staying: list[_Known]) -> None:
        """Copy what a user typed to the run that is now computed for the same settings."""
        kind = leaving.tags.get("kind")
        settings = {k: v for k, v in leaving.params.items() if k != "weights"}.items()
        if own := notes.typed(leaving.tags):
            for run in staying:
                if run.tags.get("kind") == kind and (
                    kind in WHOLE_STUDY or settings <= run.params.items()
                ):
                    self.client.log_batch(
                        run.info.run_id, tags=[RunTag(*tag) for tag in own.items()]
                    )

    def _attach(self, info: Any, entry: Entry) -> None:
        for name, source in entry.artifacts().items():
            if remote_uri():
                self.client.log_artifact(info.run_id, source)
                continue
            target: Path = (
                self.store.artifacts / info.artifact_uri.removeprefix(_LOCAL_SCHEME) / name
            )
            if self._checksum(target) != self._checksum(source):
                with files.replacing(target) as temporary:
                    try:
                        temporary.hardlink_to(source)
                    except OSError:
                        shutil.copyfile(source, temporary)
