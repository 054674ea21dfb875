"""What users typed into runs that were lost with a damaged database."""

import re
from collections.abc import Collection
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._tracking.entries import WHOLE_STUDY

# Before the key of a study's summary, which changes with the study.
_WHOLE = "summary:"
_Tags = dict[str, dict[str, dict[str, str]]]
_KEY = re.compile(f"({_WHOLE})?[0-9a-f]{{20}}|")


def _read(path: Path) -> _Tags:
    """Return nothing for a file that is not ours."""
    try:
        found = TypeAdapter(_Tags).validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return {}
    return found if any(_KEY.fullmatch(key) for runs in found.values() for key in runs) else {}


class RescuedTags:
    """Typed tags that wait for their run in a new database. An experiment's own have no key."""

    def __init__(self, store: Store, experiments: Collection[str] = ()) -> None:
        usual, spare = store.root / "mlflow-notes.json", store.root / ".mlflow-notes.json"
        taken = spare.exists() or (usual.exists() and not _read(usual))
        self._path, self._experiments = spare if taken else usual, experiments
        self._tags, self._before = _read(self._path), _read(self._path)

    def put(self, experiment: str, key: str, kind: str, tags: dict[str, str]) -> None:
        self._tags.setdefault(experiment, {})[_WHOLE + key if kind in WHOLE_STUDY else key] = tags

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
        if self._tags == self._before:
            return
        if waiting := {name: tags for name, tags in self._tags.items() if tags}:
            files.write_json(self._path, waiting)
        else:
            self._path.unlink(missing_ok=True)
