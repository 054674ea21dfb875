"""Brings the runs of one experiment up to date."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from attnlaws._core.settings import digest
from attnlaws._models.registry import MODELS
from attnlaws._readers.results import DamagedFileError
from attnlaws._store.receipts import Checksums
from attnlaws._tracking import naming, notes, picture
from attnlaws._tracking.artifacts import Links, Sources, picture_checksum
from attnlaws._tracking.client import Metric, MlflowException, Param, RunTag, ViewType
from attnlaws._tracking.destination import brief, remote_uri
from attnlaws._tracking.entries import WHOLE_STUDY, Content, Entry, content
from attnlaws._tracking.mlflow_internals import Inserter
from attnlaws._tracking.notes import LoggedRun
from attnlaws._tracking.uploads import Uploads

#: Raise this when runs are to be logged with more, or otherwise.
_REVISION = 3
_NOT_SETTINGS = {
    notes.ID_PARAM,
    "weights",
    *(unit for model in MODELS.values() for unit in model.ratio_units),
}


@dataclass
class Tracker:
    """Where runs are logged, and what has gone wrong so far."""

    client: Any
    project: str
    artifacts: Links | Uploads
    inserter: Inserter | None
    checksum: Checksums
    problems: list[str] = field(default_factory=list)
    no_uploads: bool = False

    def version(self, entry: Entry) -> str:
        """Return a digest of all that a run is logged from."""
        own = [(name, self.checksum(path)) for name, path in entry.artifacts().items()]
        theory = entry.theory and self.checksum(entry.theory)
        return digest([own, entry.place, entry.name, theory, _REVISION])

    def with_files(self, step: Callable[[], None]) -> bool:
        """A server may name a store that this machine cannot write to. The numbers still go there."""
        if self.no_uploads:
            return False
        try:
            step()
        except Exception as error:  # Each kind of store has errors of its own.
            if not remote_uri():
                raise
            self.no_uploads = True
            self.problems.append(
                f"runs are logged without their files, as the upload failed: {brief(error)}"
            )
        return not self.no_uploads


def logged_runs(client: Any, experiment: Any, project: str) -> Iterator[LoggedRun]:
    """Yield this folder's runs in an experiment, the deleted ones too."""
    token = None
    while True:
        page = client.search_runs([experiment.experiment_id], "", ViewType.ALL, 2000, None, token)
        for info, data in ((found.info, found.data) for found in page):
            run = LoggedRun(info, notes.upgraded(data.tags), data.params, data.metrics)
            if run.is_ours and (not remote_uri() or run.project == project):
                yield run
        if not (token := page.token):
            return


class Runs:
    """One update of an experiment. `seconds` gives the durations that results do not hold."""

    def __init__(
        self,
        tracker: Tracker,
        experiment: Any,
        entries: Mapping[str, Entry],
        seconds: Callable[[], Mapping[str, float]],
    ) -> None:
        self._tracker, self._client = tracker, tracker.client
        self._experiment, self._entries, self._seconds = experiment, entries, seconds
        self._names = {name for e in entries.values() for name in (e.name, e.released_name)}
        self._known = list(logged_runs(self._client, experiment, tracker.project))

    def update(self, rescued: Callable[[str, str], dict[str, str]]) -> None:
        """Log each entry. `rescued` gives the tags that were saved for a key and kind."""
        # Of several runs with one key, the last in this order is the present one.
        self._known.sort(
            key=lambda r: (notes.LEFT_TAG not in r.tags, r.is_active, r.info.start_time or 0)
        )
        by_key, staying = {self._key(run): run for run in self._known}, {}
        wholes = [key for key, entry in self._entries.items() if entry.kind in WHOLE_STUDY]
        same_study = any(key in by_key and by_key[key].is_active for key in wholes)
        try:
            for key, entry in self._entries.items():
                run = by_key.get(key)
                if run and not run.is_active and not self._restore(run, same_study):
                    continue
                try:
                    staying[key] = self._mirror(key, entry, run)
                except FileNotFoundError:
                    continue  # It is still to be computed, or has failed.
                except DamagedFileError as error:
                    self._tracker.problems.append(str(error))
        finally:
            if self._tracker.inserter:
                self._tracker.inserter.flush()
        for key, run in staying.items():
            for tag in rescued(key, run.kind).items():
                with suppress(MlflowException):  # A salvaged name may itself be damaged.
                    self._client.set_tag(run.info.run_id, *tag)
        present = _PresentRuns(staying)
        for run in filter(lambda run: run.is_active, self._known):
            if (key := self._key(run)) in staying:
                if staying[key].info.run_id != run.info.run_id:
                    self._retire(run, [staying[key]])
            elif wholes and key not in self._entries:  # Only once those that replace it are there.
                self._retire(run, present.successors(run))

    def _key(self, run: LoggedRun) -> str:
        """In a salvaged run, either place of the key may be the damaged one."""
        if run.key not in self._entries and run.tags.get(notes.CONTENT_TAG) == notes.SALVAGED:
            return run.tags.get(notes.KEY_TAG, run.key)
        return run.key

    def _identity(self, key: str, entry: Entry) -> dict[str, str]:
        project = [self._tracker.project] if remote_uri() else []
        return {notes.ID_PARAM: " ".join([entry.kind, key, *project])}

    def _restore(self, run: LoggedRun, same_study: bool) -> bool:
        """Bring back a run that left its study and has returned. What a user deleted stays so."""
        if notes.LEFT_TAG not in run.tags and notes.ID_PARAM in run.params:
            return False
        self._client.restore_run(run.info.run_id)
        if notes.LEFT_TAG in run.tags or not same_study:
            return True
        # Earlier releases left no mark. But they deleted no run of the study as it is now.
        identity = self._identity(run.key, self._entries[run.key])
        self._client.log_param(run.info.run_id, *identity.popitem())
        self._client.delete_run(run.info.run_id)
        return False

    def _is_renamed(self, run: LoggedRun) -> bool:
        """Earlier releases did not note a run's name, or left it behind when cases swapped theirs."""
        name, noted = run.info.run_name, run.tags.get(notes.NAME_TAG)
        trusted = noted and notes.ID_PARAM in run.params
        return bool(name != noted and (trusted or name not in self._names))

    def _is_outdated(self, run: LoggedRun, entry: Entry, logged: Content) -> bool:
        """Tell whether a run holds a number that is no longer right. MLflow cannot take one back."""
        last = {name: value for name, value, _ in logged.points}
        if any(
            run.metrics.get(name, last[name]) != last[name] for name in last.keys() - {"seconds"}
        ):
            return True
        predicted = {name for name in run.metrics if name.startswith("theory_")}
        if entry.theory and entry.theory.exists() and predicted - last.keys():
            return True
        if notes.ID_PARAM in run.params or "theory_test_error" not in predicted:
            return False
        # Earlier releases logged a new prediction beside the old one.
        return len(self._client.get_metric_history(run.info.run_id, "theory_test_error")) > 1

    def _mirror(self, key: str, entry: Entry, run: LoggedRun | None) -> LoggedRun:
        """Bring one run up to date, or log one in its place."""
        tracker = self._tracker
        own = {notes.KEY_TAG: key, "kind": entry.kind, notes.NAME_TAG: entry.name}
        own[notes.CONTENT_TAG] = tracker.version(entry)
        own |= {notes.CASE_TAG: entry.place["case"][:500]} if "case" in entry.place else {}
        if run and notes.LEFT_TAG in run.tags:
            self._client.delete_tag(run.info.run_id, notes.LEFT_TAG)
        # A run keeps the name of its file when its study gets another axis.
        download = run.tags.get(notes.DOWNLOAD_TAG, "") if run else ""
        if (
            run
            and (download or entry.kind in WHOLE_STUDY)
            and run.info.status in ("FINISHED", "FAILED")
            and own.items() <= run.tags.items()
            and notes.STATUS_TAG in run.tags
            and tracker.artifacts.has_picture(run)
        ):
            tracker.artifacts.attach(run, entry.artifacts(download), changed=False)
            return run
        logged = content(entry)
        params, points = logged.params | self._identity(key, entry), logged.points
        if download := download or logged.download:
            own[notes.DOWNLOAD_TAG] = download
        sources: Sources = {
            **entry.artifacts(download),
            **({picture.NAME: logged.picture} if logged.picture else {}),
        }
        length = round(1000 * (logged.seconds or self._seconds().get(key, 0)))
        ending = "FAILED" if logged.status == "not converged" else "FINISHED"
        own |= {
            notes.STATUS_TAG: logged.status,
            notes.PICTURE_TAG: picture_checksum(logged.picture),
        }
        own[notes.PROJECT_TAG] = tracker.project
        renamed = run is not None and self._is_renamed(run)
        if run and tracker.inserter and run.tags.get(notes.CONTENT_TAG) == notes.SALVAGED:
            run = tracker.inserter.refill(run, params, points)
        if run is None or self._is_outdated(run, entry, logged):
            own[notes.RUN_NAME] = own[notes.NAME_TAG]
            start = round(1000 * entry.path.stat().st_mtime) - length
            if tracker.inserter:
                lost = self._abandoned.pop(key, None)
                lost = lost or self._abandoned.pop(tracker.checksum(entry.path), None)
                span, attach = (
                    (start, start + length),
                    partial(tracker.artifacts.attach, sources=sources),
                )
                return tracker.inserter.insert(
                    self._experiment, lost, own, params, points, span, ending, attach
                )
            made = self._client.create_run(self._experiment.experiment_id, start, own)
            run = LoggedRun(made.info, own, {}, {})
        elif not renamed:
            own[notes.RUN_NAME] = own[notes.NAME_TAG]
        if not tracker.with_files(partial(tracker.artifacts.attach, run, sources)):
            own[notes.CONTENT_TAG] = ""
        if notes.CASE_TAG in run.tags.keys() - own.keys():
            self._client.delete_tag(run.info.run_id, notes.CASE_TAG)
        # With the run's own start time, logging a point again after a crash adds nothing.
        start, whole = run.info.start_time, run.metrics if run.info.status != "RUNNING" else {}
        self._client.log_batch(
            run.info.run_id,
            [Metric(name, value, start, step) for name, value, step in points if name not in whole],
            [Param(*item) for item in params.items() if item[0] not in run.params],
            [RunTag(*tag) for tag in own.items()],
        )
        for old in notes.still_visible(run.tags):
            self._client.delete_tag(run.info.run_id, old)
        # Last, so that it marks the rest as done.
        self._client.set_terminated(run.info.run_id, ending, start + length)
        return run._replace(tags=run.tags | own, params=params | run.params, metrics={})

    @cached_property
    def _abandoned(self) -> dict[str | int | None, str]:
        """A run that takes up a lost run's id has its folder, with what users attached."""
        artifacts, inserter = self._tracker.artifacts, self._tracker.inserter
        if not (inserter and isinstance(artifacts, Links)):
            return {}
        return artifacts.abandoned(self._experiment, inserter.run_ids())

    def _retire(self, run: LoggedRun, successors: list[LoggedRun]) -> None:
        """Move a run to the deleted ones, and copy what a user gave it to those that replace it."""
        theirs = notes.typed(run.tags)
        theirs.pop(notes.RUN_NAME, None)
        theirs |= {notes.RUN_NAME: run.info.run_name} if self._is_renamed(run) else {}
        # One that a user has restored was handed on before, and its successor may have newer notes.
        for new in () if notes.LEFT_TAG in run.tags else successors:
            if theirs:
                self._client.log_batch(new.info.run_id, tags=[RunTag(*t) for t in theirs.items()])
            own_names = {
                *self._entries[self._key(new)].artifacts(naming.RELEASED_DOWNLOAD),
                picture.NAME,
            }
            self._tracker.with_files(partial(self._tracker.artifacts.hand_on, run, new, own_names))
        self._client.set_tag(run.info.run_id, notes.LEFT_TAG, "true")
        self._client.delete_run(run.info.run_id)


class _PresentRuns:
    """A study's present runs, to be looked up by an earlier run's settings."""

    def __init__(self, runs: Mapping[str, LoggedRun]) -> None:
        self._runs = runs.values()
        self._indexes: dict[tuple[str, ...], dict[Any, list[LoggedRun]]] = {}

    def successors(self, run: LoggedRun) -> list[LoggedRun]:
        """Return the runs that are now computed for the same settings."""
        names = () if run.kind in WHOLE_STUDY else tuple(sorted(run.params.keys() - _NOT_SETTINGS))

        def settings(of: LoggedRun) -> Any:
            return of.kind, *map(of.params.get, names)

        if names not in self._indexes:
            index = self._indexes[names] = {}
            for present in self._runs:
                index.setdefault(settings(present), []).append(present)
        return self._indexes[names].get(settings(run), [])
