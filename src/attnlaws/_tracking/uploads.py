"""Attaches result files to the runs of the user's own server."""

import json
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from attnlaws._tracking.artifacts import Sources, content_of, names_for, picture_checksum
from attnlaws._tracking.notes import FILES_TAG, PICTURE_TAG, LoggedRun


def _written(run: LoggedRun) -> str:
    return f"{run.tags.get(FILES_TAG, '')} {run.tags.get(PICTURE_TAG, '')}"


class Uploads:
    """Copies in the server's artifact store. A tag holds the checksums of those that are ours."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def location(self, experiment: str) -> str | None:
        return None

    def state(self, experiment: Any) -> str:
        return ""

    def has_picture(self, run: LoggedRun) -> bool:
        return True

    def _download(self, run: LoggedRun, name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            return Path(self._client.download_artifacts(run.info.run_id, name, folder)).read_bytes()

    def _listed(self, run: LoggedRun, folder: str | None = None) -> list[str]:
        found = self._client.list_artifacts(run.info.run_id, folder)
        return [n for f in found for n in (self._listed(run, f.path) if f.is_dir else [f.path])]

    def _upload(self, run: LoggedRun, contents: dict[str, bytes], replaceable: str) -> None:
        taken = self._listed(run)
        with tempfile.TemporaryDirectory() as folder:  # An upload takes its file's name.
            for name, content in contents.items():
                allowed = f"{replaceable} {picture_checksum(content)}"
                free = next(
                    free
                    for free in names_for(name)
                    if free not in taken or picture_checksum(self._download(run, free)) in allowed
                )
                if (path := Path(folder, free).resolve()).is_relative_to(Path(folder).resolve()):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
            self._client.log_artifacts(run.info.run_id, folder)

    def attach(self, run: LoggedRun, sources: Sources, changed: bool = True) -> None:
        """Upload the files of a run that is new or has changed."""
        if changed:
            contents = {name: content_of(source) for name, source in sources.items()}
            self._upload(run, contents, _written(run))
            checksums = json.dumps([picture_checksum(content) for content in contents.values()])
            self._client.set_tag(run.info.run_id, FILES_TAG, checksums)

    def hand_on(self, old: LoggedRun, new: LoggedRun, own_names: Collection[str]) -> None:
        """Give a run what users attached to the one that it replaces."""
        names = [
            name for name in self._listed(old) if FILES_TAG in old.tags or name not in own_names
        ]
        found = {name: self._download(old, name) for name in names}
        if theirs := {n: c for n, c in found.items() if picture_checksum(c) not in _written(old)}:
            self._upload(new, theirs, "")
