"""Attaches result files to MLflow's runs."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from attnlaws._core.settings import digest
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._store.receipts import Checksums
from attnlaws._tracking.destination import LOCAL_SCHEME


class Links:
    """Hard links beside the local database. They cost no space, and are cheap to check each time."""

    def __init__(self, store: Store, checksum: Checksums) -> None:
        self._root, self._checksum = store.artifacts, checksum

    def location(self, experiment: str) -> str | None:
        """Any path would be stored as an absolute one. This scheme survives a move."""
        return LOCAL_SCHEME + digest(experiment)

    def state(self, experiment: str) -> str:
        """Return a digest of an experiment's artifacts as they are now."""
        links = sorted((self._root / digest(experiment)).glob("*/artifacts/*"))
        return digest([self._checksum(link) for link in links])

    def attach(self, info: Any, sources: dict[str, Path], changed: bool) -> None:
        for name, source in sources.items():
            target = self._root / info.artifact_uri.removeprefix(LOCAL_SCHEME) / name
            if self._checksum(target) != self._checksum(source):
                with files.replacing(target) as temporary:
                    try:
                        temporary.hardlink_to(source)
                    except OSError:
                        shutil.copyfile(source, temporary)


class Uploads:
    """Copies in the artifact store of the user's server."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def location(self, experiment: str) -> str | None:
        return None

    def state(self, experiment: str) -> str:
        return ""

    def attach(self, info: Any, sources: dict[str, Path], changed: bool) -> None:
        if changed:
            with tempfile.TemporaryDirectory() as folder:  # An upload takes its file's name.
                for name, source in sources.items():
                    shutil.copyfile(source, Path(folder, name))
                self._client.log_artifacts(info.run_id, folder)
