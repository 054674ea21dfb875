"""What users type into MLflow: notes, tags and names of runs."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any

from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._tracking.entries import WHOLE_STUDY

KEY_TAG, PROJECT_TAG = "attnlaws.key", "attnlaws.project"
#: The checksum of the files that a run was logged from, and the name that we gave it.
CONTENT_TAG, NAME_TAG = "attnlaws.content", "attnlaws.name"
#: A result's status, its case, its picture's checksum, and the description that we gave an experiment.
STATUS_TAG, CASE_TAG, PICTURE_TAG = "attnlaws.status", "attnlaws.case_name", "attnlaws.picture"
DESCRIPTION_TAG = "attnlaws.description"
RUN_NAME, NOTE = "mlflow.runName", "mlflow.note.content"
# Before the key of a study's summary, which changes with the study.
_WHOLE = "summary:"


def typed(tags: Mapping[str, str]) -> dict[str, str]:
    """Return the tags of a run that a user has set. A note is one of them, and so is a new name."""
    own = {
        name: value
        for name, value in tags.items()
        if (name == NOTE and value != tags.get(DESCRIPTION_TAG))
        or not name.startswith(("attnlaws.", "mlflow."))
    }
    own.pop("kind", None)
    if RUN_NAME in tags and tags.get(NAME_TAG, tags[RUN_NAME]) != tags[RUN_NAME]:
        own[RUN_NAME] = tags[RUN_NAME]
    return own


def _rows(connection: sqlite3.Connection, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
    """Yield the rows that can be read, going on from the other end after a damaged page."""
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            yield from connection.execute(f"SELECT {columns} FROM {table} ORDER BY rowid {order}")
            return


def salvage(store: Store) -> None:
    """Keep what users typed into a database that is to be replaced.

    MLflow refuses such a database as a whole, so this alone reads its tables directly.
    """
    by_run: dict[str, dict[str, str]] = defaultdict(dict)
    with closing(sqlite3.connect(store.database)) as connection:
        connection.text_factory = lambda text: text.decode(errors="replace")
        with suppress(sqlite3.DatabaseError):  # One bad entry then spoils only itself.
            connection.execute("PRAGMA writable_schema = ON")
        names = dict(_rows(connection, "experiments", "experiment_id, name"))
        homes = dict(_rows(connection, "runs", "run_uuid, experiment_id"))
        for run, name, value in _rows(connection, "tags", "run_uuid, key, value"):
            by_run[run][str(name)] = str(value)
        for home, name, value in _rows(connection, "experiment_tags", "experiment_id, key, value"):
            by_run[home][str(name)] = str(value)
    kept = Salvaged(store)
    for run, tags in by_run.items():
        if (own := typed(tags)) and (run in names or KEY_TAG in tags):
            key = _WHOLE * (tags.get("kind") in WHOLE_STUDY) + tags.get(KEY_TAG, "")
            kept.put(str(names.get(homes.get(run, run), "")), key, own)
    kept.save()


class Salvaged:
    """Typed tags that wait for their run in a new database. An experiment's own have no key."""

    def __init__(self, store: Store, experiments: Collection[str] = ()) -> None:
        self._path, self._experiments = store.root / "mlflow-notes.json", experiments
        self._tags: dict[str, dict[str, dict[str, str]]] = files.read_json(self._path) or {}

    def put(self, experiment: str, key: str, tags: dict[str, str]) -> None:
        self._tags.setdefault(experiment, {})[key] = tags

    def take(self, experiment: str, key: str, kind: str = "") -> dict[str, str]:
        """Return the tags for a run, also those whose experiment was renamed or could not be read."""
        found, own = dict[str, str](), self._tags.get(experiment, {})
        for name, tags in self._tags.items():
            if key and name not in self._experiments:
                found |= tags.pop(key, {}) | tags.pop(_WHOLE + key, {})
        for earlier in [name for name in own if name.startswith(_WHOLE) and kind in WHOLE_STUDY]:
            found |= own.pop(earlier)
        return found | own.pop(key, {})

    def save(self) -> None:
        if waiting := {name: tags for name, tags in self._tags.items() if tags}:
            files.write_json(self._path, waiting)
        else:
            self._path.unlink(missing_ok=True)
