"""Attaches result files to MLflow's runs."""

import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Any

from attnlaws._core.settings import digest
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._store.receipts import Checksums
from attnlaws._tracking import picture
from attnlaws._tracking.destination import LOCAL_SCHEME


def picture_checksum(drawn: bytes) -> str:
    """Return what a run's tag holds of its picture."""
    return f"{zlib.crc32(drawn):08x}"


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

    def _folder(self, info: Any) -> Path:
        return self._root / str(info.artifact_uri).removeprefix(LOCAL_SCHEME)

    def has_picture(self, info: Any, checksum: str) -> bool:
        """Tell whether a run's picture is there, and as it was written."""
        path = self._folder(info) / picture.NAME
        return picture_checksum(path.read_bytes() if path.exists() else b"") == checksum

    def attach(self, info: Any, sources: dict[str, Path], drawn: bytes | None) -> None:
        """`drawn` is the run's picture, or None if the run has not changed."""
        if drawn:
            with files.replacing(self._folder(info) / picture.NAME) as temporary:
                temporary.write_bytes(drawn)
        for name, source in sources.items():
            target = self._folder(info) / name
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

    def has_picture(self, info: Any, checksum: str) -> bool:
        return True

    def attach(self, info: Any, sources: dict[str, Path], drawn: bytes | None) -> None:
        if drawn is not None:
            with tempfile.TemporaryDirectory() as folder:  # An upload takes its file's name.
                for name, source in sources.items():
                    shutil.copyfile(source, Path(folder, name))
                if drawn:
                    Path(folder, picture.NAME).write_bytes(drawn)
                self._client.log_artifacts(info.run_id, folder)
