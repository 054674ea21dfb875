"""Mirrors the stored files into MLflow. It can be repeated, or killed at any point, without harm.

A study is an experiment. Each of its simulations and theory points is one run, found again by its
key, and one more run holds the summary, the fit and the figures.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from attnlaws._core.settings import digest
from attnlaws._models.registry import MODELS
from attnlaws._readers.results import DamagedFileError
from attnlaws._store import timings
from attnlaws._store.layout import Store
from attnlaws._store.lock import lock
from attnlaws._store.receipts import Checksums
from attnlaws._tracking import database, notes
from attnlaws._tracking.artifacts import Links, Uploads, picture_checksum
from attnlaws._tracking.client import Metric, MlflowClient, MlflowException, Param, RunTag, ViewType
from attnlaws._tracking.describing import description
from attnlaws._tracking.destination import brief, remote_uri, sqlite_uri
from attnlaws._tracking.entries import WHOLE_STUDY, Entry, content, run_entries, summary_entry
from attnlaws._tracking.inserting import Inserter
from attnlaws._tracking.project import project_id

#: Raise this when runs are to be logged with more, or otherwise.
_REVISION = 1
_NOT_SETTINGS = {"weights", *(unit for model in MODELS.values() for unit in model.ratio_units)}


class _Known(NamedTuple):
    """A run that MLflow has."""

    info: Any
    tags: dict[str, str]
    params: dict[str, str]
    metrics: dict[str, float]


def _experiment_name(study: Mapping[str, Any]) -> str:
    """MLflow's own Default keeps its artifacts in ./mlruns, and on a server it is everyone's."""
    name = f"{study.get('prefix', '')}{study['name']}"
    return "Default (study)" if name == "Default" else name


class Mirror:
    """The one writer to a results folder's MLflow."""

    def __init__(self, store: Store) -> None:
        self.store, self._checksum = store, Checksums()
        self._seen: dict[str, str] = {}
        self._problems: list[str] = []
        self._no_uploads = False
        with lock(store.root / ".mlflow.lock", wait=True):
            if not remote_uri():
                database.prepare(store)
                store.artifacts.mkdir(exist_ok=True)
            self.client = MlflowClient(remote_uri() or sqlite_uri(store.database))
            self._artifacts = Uploads(self.client) if remote_uri() else Links(store, self._checksum)
            self._inserter = None if remote_uri() else Inserter(store.database)
            self._project = project_id(store)

    def sync(self) -> list[str]:
        """Log whatever is stored and not yet logged. Return what could not be, and why."""
        self._problems, before = [], dict(self._seen)
        with lock(self.store.root / ".mlflow.lock", wait=True):
            studies = self.store.descriptions()
            names = {_experiment_name(study) for study in studies if "name" in study}
            self._salvaged = notes.Salvaged(self.store, names)
            self._seconds = cache(lambda: timings.durations(self.store))
            for study in studies:
                self._sync_study(study)
            self._salvaged.save()
            if not remote_uri() and self._seen != before:
                database.remember(self.store)
        return self._problems

    def _version(self, entry: Entry) -> str:
        own = [(name, self._checksum(path)) for name, path in entry.artifacts().items()]
        return digest([own, entry.place, entry.theory and self._checksum(entry.theory), _REVISION])

    def _sync_study(self, study: Mapping[str, Any]) -> None:
        try:
            name, runs = _experiment_name(study), run_entries(self.store, study)
            whole = Entry("summary", "", self.store.summary(study["name"]))
            state = digest([study["digest"], [self._version(e) for e in (whole, *runs.values())]])
        except (LookupError, TypeError, ValueError):
            self._problems.append(f"the study.json of {study.get('name')} is damaged; run it again")
            return
        if state == self._seen.get(name):
            return
        experiment, tag = self._experiment(name), f"attnlaws.state.{digest(self._project)}"
        # Searching takes seconds for each thousand runs, so an unchanged study is skipped.
        if experiment.tags.get(tag) != state + self._artifacts.state(name):
            self.client.set_experiment_tag(experiment.experiment_id, tag, "syncing")
            self._describe(experiment.experiment_id, description(study))
            known = len(self._problems)
            self._update(experiment, runs, summary_entry(self.store, study))
            if len(self._problems) == known and not self._no_uploads:
                done = state + self._artifacts.state(name)
                self.client.set_experiment_tag(experiment.experiment_id, tag, done)
        self._seen[name] = state

    def _experiment(self, name: str) -> Any:
        if self.client.get_experiment_by_name(name) is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}
            with suppress(MlflowException):  # Another folder may have been faster.
                self.client.create_experiment(name, self._artifacts.location(name), tags)
        if (found := self.client.get_experiment_by_name(name)) is None:
            raise ValueError(f"the experiment {name!r} could not be created")
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        for tag in self._salvaged.take(name, "").items():
            with suppress(MlflowException):  # Its name may itself be damaged.
                self.client.set_experiment_tag(found.experiment_id, *tag)
        return found

    def _describe(self, experiment: str, text: str) -> None:
        """A description that a user has typed stays."""
        tags = self.client.get_experiment(experiment).tags
        if tags.get(notes.NOTE) in (None, text, tags.get(notes.DESCRIPTION_TAG)):
            for name in (notes.NOTE, notes.DESCRIPTION_TAG):
                self.client.set_experiment_tag(experiment, name, text)

    def _search(self, experiment: str) -> Iterator[_Known]:
        token = None
        while True:
            page = self.client.search_runs([experiment], "", ViewType.ALL, 2000, page_token=token)
            yield from (_Known(r.info, r.data.tags, r.data.params, r.data.metrics) for r in page)
            if not (token := page.token):
                return

    def _update(self, experiment: Any, runs: dict[str, Entry], summary: dict[str, Entry]) -> None:
        known = {
            run.tags[notes.KEY_TAG]: run
            for run in self._search(experiment.experiment_id)
            if notes.KEY_TAG in run.tags
            and (not remote_uri() or run.tags.get(notes.PROJECT_TAG) == self._project)
        }
        entries, staying = summary | runs, {}
        try:
            for key, entry in entries.items():
                try:
                    staying[key] = self._mirror(experiment, key, entry, known.get(key))
                except FileNotFoundError:
                    continue  # It is still to be computed, or has failed.
                except DamagedFileError as error:
                    self._problems.append(str(error))
        finally:
            if self._inserter:
                self._inserter.flush()
        for key, run in staying.items():
            self._set_tags(run, self._salvaged.take(experiment.name, key, entries[key].kind))
        for key, run in known.items():
            # Runs that left the study are hidden, once those that replace them are there.
            if summary and key not in entries and run.info.lifecycle_stage == "active":
                self._hand_on(run, list(staying.values()))
                self.client.delete_run(run.info.run_id)

    def _mirror(self, experiment: Any, key: str, entry: Entry, run: _Known | None) -> _Known:
        """Bring one run up to date."""
        version, name = self._version(entry), entry.name[:250]
        if run and run.info.lifecycle_stage != "active":
            self.client.restore_run(run.info.run_id)
        finished = run is not None and run.info.status in ("FINISHED", "FAILED")
        current = run and finished and run.tags.get(notes.CONTENT_TAG) == version
        if (
            run
            and current
            and self._artifacts.has_picture(run.info, run.tags.get(notes.PICTURE_TAG, ""))
        ):
            self._artifacts.attach(run.info, entry.artifacts(), None)
            return run
        params, points, status, seconds, drawn = content(entry)
        length = round(1000 * (seconds or self._seconds().get(key, 0)))
        ending = "FAILED" if status == "not converged" else "FINISHED"
        own = {notes.NAME_TAG: name, notes.CONTENT_TAG: version, notes.STATUS_TAG: status}
        own[notes.PICTURE_TAG] = picture_checksum(drawn)
        own |= {notes.CASE_TAG: entry.place["case"][:500]} if "case" in entry.place else {}
        if run is None:
            tags = {notes.KEY_TAG: key, notes.PROJECT_TAG: self._project, "kind": entry.kind}
            start = round(1000 * entry.path.stat().st_mtime) - length
            if self._inserter:
                span, attach = (
                    (start, start + length),
                    partial(self._artifacts.attach, sources=entry.artifacts(), drawn=drawn),
                )
                info = self._inserter.insert(
                    experiment, name, tags | own, params, points, span, ending, attach
                )
                return _Known(info, tags | own, params, {})
            info = self.client.create_run(experiment.experiment_id, start, tags, name).info
            run = _Known(info, tags, {}, {})
        # With the run's own start time, logging a point again after a crash adds nothing.
        moment = run.info.start_time
        if finished:  # It was computed again, so log the results that have changed.
            last = {metric: value for metric, value, _ in points}
            changed = {m for m in last if m != "seconds" and run.metrics.get(m) != last[m]}
            points, moment = [p for p in points if p[0] in changed], int(1000 * time.time())
        own |= {} if self._attach(run, entry, drawn) else {notes.CONTENT_TAG: ""}
        self.client.log_batch(
            run.info.run_id,
            [Metric(metric, value, moment, step) for metric, value, step in points],
            [Param(*item) for item in params.items() if item[0] not in run.params],
            [RunTag(*tag) for tag in own.items()],
        )
        # Last, so that it vouches for the rest.
        self.client.set_terminated(run.info.run_id, ending, run.info.start_time + length)
        return run._replace(
            tags=run.tags | {notes.NAME_TAG: name}, params=params | run.params, metrics={}
        )

    def _attach(self, run: _Known, entry: Entry, drawn: bytes) -> bool:
        """A server may name a store that this machine cannot write to. The numbers still go there."""
        if self._no_uploads:
            return False
        try:
            self._artifacts.attach(run.info, entry.artifacts(), drawn)
        except Exception as error:  # Each kind of store has errors of its own.
            if not remote_uri():
                raise
            self._no_uploads = True
            self._problems.append(
                f"runs are logged without their files, as the upload failed: {brief(error)}"
            )
        return not self._no_uploads

    def _set_tags(self, run: _Known, tags: dict[str, str]) -> None:
        for tag in tags.items():
            with suppress(MlflowException):  # A salvaged name may itself be damaged.
                self.client.set_tag(run.info.run_id, *tag)

    def _hand_on(self, leaving: _Known, staying: list[_Known]) -> None:
        """Copy what a user typed to the run that is now computed for the same settings."""
        kind = leaving.tags.get("kind")
        settings = {k: v for k, v in leaving.params.items() if k not in _NOT_SETTINGS}.items()
        # A run of format version 1 does not say how we named it, so it may have been renamed too.
        for run in (
            staying if notes.typed(leaving.tags) or notes.NAME_TAG not in leaving.tags else ()
        ):
            if run.tags.get("kind") == kind and (
                kind in WHOLE_STUDY or settings <= run.params.items()
            ):
                own = notes.typed({notes.NAME_TAG: run.tags[notes.NAME_TAG]} | leaving.tags)
                self.client.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in own.items()])
