"""Attaches result files to the runs of the local database.

Each run's folder has a record of the checksums that we wrote there. No other file is ever replaced.
"""

import os
import shutil
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from attnlaws._core.settings import digest
from attnlaws._store import files
from attnlaws._store.damage import is_replacement, set_aside
from attnlaws._store.layout import Store
from attnlaws._store.receipts import Checksums
from attnlaws._tracking import picture
from attnlaws._tracking.destination import LOCAL_SCHEME
from attnlaws._tracking.naming import RELEASED_DOWNLOAD
from attnlaws._tracking.notes import PICTURE_TAG, LoggedRun

#: The files to attach, by their names. A picture is given by its content.
Sources = Mapping[str, Path | bytes]
_RECORD = ".attnlaws.json"


def picture_checksum(drawn: bytes) -> str:
    """Return what a run's tag holds of its picture."""
    return f"{zlib.crc32(drawn):08x}"


def content_of(source: Path | bytes) -> bytes:
    return source if isinstance(source, bytes) else source.read_bytes()


def names_for(name: str) -> Iterator[str]:
    """Yield a file's name, and then those that it takes while other files have the earlier ones."""
    path = PurePosixPath(name)
    yield name
    yield from (str(path.with_stem(f"{path.stem} ({n})")) for n in count(2))


def _is_damaged_copy(path: Path, whole: bytes) -> bool:
    """Tell whether a file is ours, cut short or with a few bytes changed."""
    if len(found := path.read_bytes()) > len(whole) or is_replacement(path):
        return False
    one, other = (np.frombuffer(content[: len(found)], np.uint8) for content in (found, whole))
    return bool(np.count_nonzero(one != other) <= len(found) // 100)


def _place(source: Path | bytes, target: Path) -> None:
    with files.replacing(target) as temporary:
        if isinstance(source, bytes):
            temporary.write_bytes(source)
            return
        try:
            temporary.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, temporary)


class Links:
    """Hard links beside the local database. They cost no space, and are cheap to check each time."""

    def __init__(self, store: Store, checksum: Checksums) -> None:
        self._root, self._checksum = store.artifacts, checksum

    def location(self, experiment: str) -> str | None:
        """Any path would be stored as an absolute one. This scheme survives a move."""
        return LOCAL_SCHEME + digest(experiment)

    def _folder(self, uri: str) -> Path:
        return self._root / uri.removeprefix(LOCAL_SCHEME).lstrip("/")

    def state(self, experiment: Any) -> str:
        """Return a digest of an experiment's artifacts as they are now."""
        links = sorted(self._folder(experiment.artifact_location).glob("*/artifacts/*"))
        return digest([self._checksum(link) for link in links if link.is_file()])

    def _record(self, folder: Path) -> tuple[str, list[int]]:
        match files.read_json(folder.with_name(_RECORD)):
            case [str(key), list(written)]:
                return key, written
        return "", []

    def abandoned(self, experiment: Any, in_use: Collection[str]) -> dict[str | int | None, str]:
        """Return the ids of runs that have a folder, and were lost with their database.

        Each is found by its key, or, without a record, by the checksum of its result.
        """
        found: dict[str | int | None, str] = {}
        folders = self._folder(experiment.artifact_location).glob(f"{32 * '[0-9a-f]'}/artifacts")
        lost = [folder for folder in folders if folder.parent.name not in in_use]
        for folder in sorted(lost, key=lambda folder: folder.stat().st_mtime_ns):
            results = (folder / name for name in (RELEASED_DOWNLOAD, "summary.nc"))
            if mark := self._record(folder)[0] or next(
                map(self._checksum, filter(Path.is_file, results)), None
            ):
                found[mark] = folder.parent.name
        return found

    def has_picture(self, run: LoggedRun) -> bool:
        """Tell whether a run's picture is there, and as it was written."""
        checksum, folder = run.tags.get(PICTURE_TAG), self._folder(run.info.artifact_uri)
        return checksum == picture_checksum(b"") or any(
            path.is_file() and picture_checksum(path.read_bytes()) == checksum
            for path in folder.glob(picture.NAME.replace(".", "*."))
        )

    def _is_ours(self, path: Path, run: LoggedRun, written: list[int]) -> bool:
        checksum = self._checksum(path)
        return checksum in written or f"{checksum:08x}" == run.tags.get(PICTURE_TAG)

    def attach(self, run: LoggedRun, sources: Sources, changed: bool = True) -> None:
        """Put each file there, unless it is there already. `changed` matters only to uploads."""
        folder = self._folder(run.info.artifact_uri)
        written = self._record(folder)[1] if (used := folder.exists()) else []
        wanted = {
            name: zlib.crc32(source) if isinstance(source, bytes) else self._checksum(source)
            for name, source in sources.items()
        }
        if new := [checksum for checksum in wanted.values() if checksum not in written]:
            files.write_json(folder.with_name(_RECORD), [run.key, written + new])
        folder.mkdir(parents=True, exist_ok=True)
        for name, source in sources.items():
            if not used and isinstance(source, Path):
                with suppress(OSError):  # A link is made in one step, and replaces nothing.
                    (folder / name).hardlink_to(source)
                    continue
            for target in (folder / free for free in names_for(name)):
                if target.is_file():
                    if self._checksum(target) == wanted[name]:
                        break
                    if not self._is_ours(target, run, written):
                        if not _is_damaged_copy(target, content_of(source)):
                            continue
                        set_aside(target, f"{target} is damaged: it is not as it was written")
                elif os.path.lexists(target):
                    continue
                _place(source, target)
                break

    def hand_on(self, old: LoggedRun, new: LoggedRun, own_names: Collection[str]) -> None:
        """Give a run what users attached to the one that it replaces."""
        source, target = (self._folder(run.info.artifact_uri) for run in (old, new))
        written = self._record(source)[1]
        for path in sorted(filter(Path.is_file, source.rglob("*"))):
            name = path.relative_to(source).as_posix()
            # Without a record, what has one of our names stays with the old run.
            if self._is_ours(path, old, written) or (not written and name in own_names):
                continue
            for free in (target / free for free in names_for(name)):
                if not free.exists():
                    with suppress(
                        FileExistsError, NotADirectoryError
                    ):  # A file has its folder's name.
                        _place(path, free)
                    break
                if free.is_file() and self._checksum(free) == self._checksum(path):
                    break
