"""Mirrors the stored files into MLflow. It can be repeated, or killed at any point, without harm.

A study is an experiment. Each of its simulations and theory points is one run, found again by its
key, and one more run holds the summary, the fit and the figures.
"""

import sys
from contextlib import suppress
from functools import cache, partial
from typing import Any

from attnlaws._core.settings import digest
from attnlaws._store import timings
from attnlaws._store.instructions import Instructions
from attnlaws._store.layout import Store
from attnlaws._store.lock import lock
from attnlaws._store.receipts import Checksums
from attnlaws._tracking import database
from attnlaws._tracking.artifacts import Links
from attnlaws._tracking.client import MlflowClient, MlflowException
from attnlaws._tracking.destination import remote_uri, sqlite_uri
from attnlaws._tracking.entries import Entry, run_entries, summary_entry
from attnlaws._tracking.experiments import Experiments, current_studies, experiment_name
from attnlaws._tracking.mlflow_internals import Inserter
from attnlaws._tracking.project import project_id
from attnlaws._tracking.rescued import RescuedTags
from attnlaws._tracking.runs import Runs, Tracker
from attnlaws._tracking.uploads import Uploads


class Mirror:
    """The one writer to a results folder's MLflow."""

    def __init__(self, store: Store) -> None:
        self.store, checksum = store, Checksums()
        self._seen: dict[str, tuple[str, int]] = {}
        with lock(store.root / ".mlflow.lock", wait=True):
            if remote_uri():
                self.client = MlflowClient(remote_uri())
                ways: Any = Uploads(self.client), None
            else:
                database.prepare(store)
                store.artifacts.mkdir(exist_ok=True)
                ways = Links(store, checksum), Inserter(store.database)
                self.client = MlflowClient(sqlite_uri(store.database))
            self._tracker = Tracker(self.client, project_id(store), ways[0], ways[1], checksum)

    def sync(self) -> list[str]:
        """Log whatever is stored and not yet logged. Return what could not be, and why."""
        self._tracker.problems, before = [], dict(self._seen)
        with lock(self.store.root / ".mlflow.lock", wait=True):
            studies = current_studies(self.store)
            names = [experiment_name(study) if study else name for name, study in studies.items()]
            self._experiments = Experiments(self.client, self._tracker.project, names)
            self._rescued = RescuedTags(self.store, names)
            self._seconds = cache(lambda: timings.durations(self.store))
            for name, study in studies.items():
                if study:
                    self._sync_study(study)
                else:
                    self._note_damage(name)
            self._rescued.save()
            if not remote_uri() and self._seen != before:
                database.remember(self.store)
        return self._tracker.problems

    def _note_damage(self, name: str) -> None:
        self._tracker.problems.append(f"the study.json of {name} is damaged; run it again")

    def _sync_study(self, study: Instructions) -> None:
        tracker = self._tracker
        try:
            name, runs = experiment_name(study), run_entries(self.store, study)
            whole = Entry("summary", "", self.store.summary(study.name))
            state = digest([study.digest, [tracker.version(e) for e in (whole, *runs.values())]])
        except ValueError:  # Its keys do not fit its axes.
            self._note_damage(study.name)
            return
        if not (entries := summary_entry(self.store, study) | runs):
            return
        experiment = self._experiments.find(study, entries, tracker.artifacts.location(name))
        # Restoring an experiment changes its time, and also restores the runs that had left it.
        if (seen := (state, experiment.last_update_time)) != self._seen.get(name):
            self._update(experiment, study, entries, state)
        self._seen[name] = seen

    def _update(
        self, experiment: Any, study: Instructions, entries: dict[str, Entry], state: str
    ) -> None:
        tracker, name, tag = self._tracker, experiment_name(study), self._experiments.state_tag
        number = experiment.experiment_id

        def full_state(of: Any) -> str:
            return f"{state} {of.last_update_time} {tracker.artifacts.state(of)}"

        if experiment.lifecycle_stage != "active":
            if any(value.startswith(state) for value in experiment.tags.values()):
                return
            self.client.restore_experiment(number)
            print(
                f"attnlaws: the deleted experiment {experiment.name!r} is restored in MLflow, "
                "as there is something new to log.",
                file=sys.stderr,
            )
        elif experiment.tags.get(tag) == full_state(experiment):
            return  # Searching takes seconds for each thousand runs.
        self.client.set_experiment_tag(number, tag, "syncing")
        for typed in self._rescued.take(name, "").items():
            with suppress(MlflowException):  # Its name may itself be damaged.
                self.client.set_experiment_tag(number, *typed)
        self._experiments.label(experiment, study)
        known = len(tracker.problems)
        Runs(tracker, experiment, entries, self._seconds).update(partial(self._rescued.take, name))
        if len(tracker.problems) == known and not tracker.no_uploads:
            self.client.set_experiment_tag(
                number, tag, full_state(self.client.get_experiment(number))
            )
