"""Finds each study's experiment, also after a user has renamed either of them."""

import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from attnlaws._config.sources import read_own_keys
from attnlaws._core.settings import digest
from attnlaws._store import files
from attnlaws._store.instructions import Instructions, StudyInstructions
from attnlaws._store.layout import Store
from attnlaws._tracking import notes
from attnlaws._tracking.client import MlflowException, ViewType
from attnlaws._tracking.describing import description
from attnlaws._tracking.destination import LOCAL_SCHEME, remote_uri
from attnlaws._tracking.entries import WHOLE_STUDY, Entry, content
from attnlaws._tracking.runs import logged_runs

_OUR_LOCATION = re.compile(f"{LOCAL_SCHEME}[0-9a-f]{{20}}")


def experiment_name(study: Instructions) -> str:
    """MLflow's own Default keeps its artifacts in ./mlruns, and on a server it is everyone's."""
    name = study.prefix + study.name
    return "Default (study)" if name == "Default" else name


def current_studies(store: Store) -> dict[str, Instructions | None]:
    """Return `store.described()`, but for those that their config can be seen to have dropped."""

    @cache
    def listed(source: str) -> set[str] | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return set(read_own_keys(Path(source)).content["studies"])
        return None

    sources = found if isinstance(found := files.read_json(store.sources), dict) else {}
    current = {}
    for folder, study in store.described().items():
        source = sources.get(name := study.name if study else folder)
        names = listed(source) if source and isinstance(source, str) else None
        if names is None or name in names:
            current[folder] = study
    return current


class Experiments:
    """The experiments as they are at the start of one sync."""

    def __init__(self, client: Any, project: str, names: list[str]) -> None:
        self._client, self._project = client, project
        self.state_tag = notes.STATE_TAGS + digest(project)
        every = list(self._search())
        self._taken = {experiment.name for experiment in every}
        # A server's experiments are shared by name. Here, a namesake that we did not make is left be.
        self._free = [
            e for e in every if remote_uri() or _OUR_LOCATION.fullmatch(e.artifact_location or "")
        ]
        self._found: dict[str, Any] = {}
        marks = (
            lambda e, name: e.tags.get(notes.NAME_TAG) == name,
            lambda e, name: e.artifact_location == LOCAL_SCHEME + digest(name),
            lambda e, name: e.name == name,
        )
        for fits, name in itertools.product(marks, names):
            if name not in self._found and (fitting := [e for e in self._free if fits(e, name)]):
                # Of two, the older is the one that a user has renamed and described.
                self._claim(name, min(fitting, key=lambda e: e.creation_time or 0))

    def _search(self) -> Iterator[Any]:
        token = None
        while True:
            yield from (page := self._client.search_experiments(ViewType.ALL, page_token=token))
            if not (token := page.token):
                return

    def _claim(self, name: str, experiment: Any) -> Any:
        self._found[name] = experiment
        self._free = [other for other in self._free if other is not experiment]
        return experiment

    def _free_name(self, name: str) -> str:
        names = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
        return next(free for free in names if free not in self._taken)

    def _overlap(self, experiment: Any, study: Instructions, entries: Mapping[str, Entry]) -> float:
        """Return the share of an experiment's runs that a study has too."""
        states = [
            tag for tag in notes.upgraded(experiment.tags) if tag.startswith(notes.STATE_TAGS)
        ]
        if remote_uri() and states != [self.state_tag]:
            return 0  # Other folders log to it.
        name, given = study.name, experiment.tags.get(notes.NAME_TAG, experiment.name)
        if experiment.tags.get(notes.STUDY_TAG, name) == name and given.endswith(name):
            return 0  # A new prefix asks for an experiment of its own.
        known = logged_runs(self._client, experiment, self._project)
        runs = [run for run in known if run.is_active or experiment.lifecycle_stage != "active"]
        if isinstance(study, StudyInstructions):
            keys = [run.key for run in runs if run.kind not in WHOLE_STUDY]
            return sum(key in entries for key in keys) / max(len(keys), 1)
        settings = [content(entry).params.items() for entry in entries.values()]
        return float(any(own <= run.params.items() for own in settings for run in runs))

    def find(self, study: Instructions, entries: Mapping[str, Entry], location: str | None) -> Any:
        """Return a study's experiment. One that no study claims, with mostly its runs, is its own."""
        if (name := experiment_name(study)) in self._found:
            return self._found[name]
        shares = [self._overlap(experiment, study, entries) for experiment in self._free]
        if max(shares, default=0) >= 0.5:
            return self._claim(name, self._free[shares.index(max(shares))])
        free = name if remote_uri() else self._free_name(name)
        tags = {"mlflow.experimentKind": "custom_model_development", notes.NAME_TAG: name}
        with suppress(MlflowException):  # Another folder may have been faster.
            self._client.create_experiment(free, location, tags)
        if (found := self._client.get_experiment_by_name(free)) is None:
            raise ValueError(f"the experiment {name!r} could not be created")
        self._taken.add(free)
        return self._claim(name, found)

    def label(self, experiment: Any, study: Instructions) -> None:
        """Give an experiment its study's name and description, unless a user has typed others."""
        name, text = experiment_name(study), description(study)
        own = {notes.NAME_TAG: name, notes.STUDY_TAG: study.name}
        stored = self._client.get_experiment(experiment.experiment_id).tags
        tags = notes.upgraded(stored)
        as_we_named_it = experiment.name == tags.get(
            notes.NAME_TAG
        ) or experiment.artifact_location == LOCAL_SCHEME + digest(experiment.name)
        if as_we_named_it and name not in self._taken:
            self._client.rename_experiment(experiment.experiment_id, name)
            self._taken = self._taken - {experiment.name} | {name}
        if tags.get(notes.NOTE) in (None, text, tags.get(notes.DESCRIPTION_TAG)):
            own |= dict.fromkeys((notes.NOTE, notes.DESCRIPTION_TAG), text)
        for tag in own.items():
            if tag not in stored.items():
                self._client.set_experiment_tag(experiment.experiment_id, *tag)
        replaced = [notes.released(tag) for tag in (self.state_tag, notes.DESCRIPTION_TAG)]
        for old in notes.still_visible(stored):
            if old in replaced or not remote_uri():  # On a server, the others are other folders'.
                self._client.delete_experiment_tag(experiment.experiment_id, old)
