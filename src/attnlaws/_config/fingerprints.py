"""Tells a user's file by its content, and reads a large one again only after it was touched."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from attnlaws._core.settings import digest
from attnlaws._store.files import read_json, write_json

#: In bytes. A smaller file is read every time.
SMALLEST_REMEMBERED = 10_000_000


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _wait_for_next_tick(status: os.stat_result) -> None:
    """A write within the same tick of the file system's clock would leave ctime as it is."""
    tick = 0.02 if status.st_ctime_ns % 10**9 else 2.0
    time.sleep(min(tick, max(0, status.st_ctime + tick - time.time())))


def _remembered(path: Path, status: os.stat_result) -> str:
    """Tools that copy can set mtime back, but not ctime, which every write moves."""
    version = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    name = digest([status.st_dev, status.st_ino, path.name])
    entry = user_cache_path("attnlaws") / "fingerprints" / f"{name}.json"
    with suppress(OSError):
        match read_json(entry):
            case [str(known), check] if check == digest([known, version]):
                return known
    _wait_for_next_tick(status)
    found = _sha256(path)
    with suppress(OSError):  # Without a cache, the file is read again next time.
        write_json(entry, [found, digest([found, version])])
    return found


def fingerprint(path: Path) -> str | None:
    """Return the SHA-256 of a file, or None if it cannot be read."""
    try:
        status = path.stat()
        return _sha256(path) if status.st_size < SMALLEST_REMEMBERED else _remembered(path, status)
    except OSError:  # The study's own job says so, and the others go on.
        return None
