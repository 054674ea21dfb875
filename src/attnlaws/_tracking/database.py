"""Keeps the local database usable: creates it, upgrades it, and replaces it if it is damaged."""

import os
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from importlib import metadata
from pathlib import Path

from attnlaws._store import files
from attnlaws._store.damage import set_aside
from attnlaws._store.layout import Store
from attnlaws._tracking import markers, mlflow_internals, notes
from attnlaws._tracking.client import MlflowClient
from attnlaws._tracking.destination import sqlite_uri
from attnlaws._tracking.rescued import RescuedTags

# Errors that say something about the machine, and nothing about the file.
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
)


class _DamageError(Exception):
    """Why the database cannot be used."""


def _condition(path: Path) -> tuple[int, int, str]:
    """Return SQLite's count of a file's transactions, its checksum, and MLflow's version."""
    with closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute("BEGIN")
        connection.execute("PRAGMA schema_version").fetchone()  # This keeps writers out.
        content = path.read_bytes()
    # With a write-ahead log, which a user may have turned on, SQLite does not keep the count.
    count = -1 if content[18:20] == b"\2\2" else int.from_bytes(content[24:28])
    return count, zlib.crc32(content), metadata.version("mlflow")


def remember(store: Store) -> None:
    """Note the state that a sync leaves the database in."""
    markers.write(store.root / ".mlflow.json", _condition(store.database))


def _schema(path: Path) -> int:
    with closing(sqlite3.connect(path)) as connection:
        if (verdict := connection.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
            raise _DamageError(" ".join(verdict.split())[:100])
        if not (version := connection.execute("PRAGMA schema_version").fetchone()[0]):
            raise _DamageError("it is empty")
        return int(version)


def _upgrade(store: Store) -> None:
    """Bring the tables up to this MLflow's. That is not one transaction, so it is done on a copy."""
    with files.replacing(store.database) as copy:
        shutil.copyfile(store.database, copy)
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", sqlite_uri(copy)]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            if "full" in (reason := done.stderr.strip().rpartition("\n")[2][:200]):
                raise OSError(reason)
            raise _DamageError(f"this MLflow cannot upgrade its tables ({reason})")


def _opens(store: Store) -> bool:
    """Try a copy, as MLflow changes the tables of a database that it finds incomplete."""
    trial = store.database.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        shutil.copyfile(store.database, trial)
        before = _schema(trial)
        try:
            MlflowClient(sqlite_uri(trial)).search_experiments()
        except Exception:
            return False
        return _schema(trial) == before
    finally:
        trial.unlink(missing_ok=True)


def _check(store: Store) -> None:
    try:
        count, checksum, version = now = _condition(store.database)
        last = files.read_json(store.root / ".mlflow.json")
        if last == list(now):
            return
        # Whoever writes to the database, the UI included, also raises the count.
        if (
            count >= 0
            and isinstance(last, list)
            and last[:1] == [count]
            and last[1:2] != [checksum]
        ):
            raise _DamageError("its content has changed without a transaction")
        if not _opens(store):
            if not _is_ours(store):
                raise _DamageError(f"MLflow {version} cannot open it")
            _upgrade(store)
            if not _opens(store):
                raise _DamageError(f"MLflow {version} cannot open it")
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
            raise
        raise _DamageError(error) from None
    except UnicodeDecodeError:
        raise _DamageError("its schema is not text") from None


def _is_ours(store: Store) -> bool:
    """Tell whether we have logged to the database. Format version 1 left only the project's id."""
    project = store.root / ".project.json"
    return (
        markers.is_ours(store.root / ".mlflow.json")
        or (markers.is_ours(project) and isinstance(files.read_json(project), str))
        or notes.released(notes.KEY_TAG).encode() in store.database.read_bytes()
    )


def _rebuild(store: Store, damage: _DamageError | None) -> None:
    # One that is cut short in its creation never opens again, so it gets its name last.
    with files.replacing(store.database) as fresh:
        mlflow_internals.create(fresh)
        if damage:
            rescued = RescuedTags(store)
            for experiment, tags in mlflow_internals.salvage(store.database, fresh):
                if typed := notes.typed(tags):
                    rescued.put(
                        experiment, tags.get(notes.KEY_TAG, ""), tags.get("kind", ""), typed
                    )
            rescued.save()
            set_aside(store.database, f"{store.database} is damaged: {damage}")
        for suffix in ("journal", "wal"):  # SQLite would apply either to the new database.
            if (log := Path(f"{store.database}-{suffix}")).exists():
                set_aside(log, f"{log} has lost its database")
        markers.write(store.root / ".mlflow.json", _condition(fresh))


def prepare(store: Store) -> None:
    """Make sure that the database exists and opens. Someone else's is never repaired or upgraded."""
    if not store.database.exists():
        _rebuild(store, None)
        return
    try:
        _check(store)
    except _DamageError as damage:
        if not _is_ours(store):
            raise ValueError(
                f"{store.database} is not from attnlaws, and is left as it is: {damage}. "
                "Move it away, or set MLFLOW_TRACKING_URI"
            ) from None
        _rebuild(store, damage)
