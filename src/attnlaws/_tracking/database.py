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
from attnlaws._tracking import notes
from attnlaws._tracking.client import MlflowClient, SqlAlchemyStore
from attnlaws._tracking.destination import LOCAL_SCHEME, sqlite_uri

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
    return int.from_bytes(content[24:28]), zlib.crc32(content), metadata.version("mlflow")


def remember(store: Store) -> None:
    """Note the state that a sync leaves the database in."""
    files.write_json(store.root / ".mlflow.json", _condition(store.database))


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
        if isinstance(last, list) and last[:1] == [count] and last[1:2] != [checksum]:
            raise _DamageError("its content has changed without a transaction")
        if not _opens(store):
            _upgrade(store)
            if not _opens(store):
                raise _DamageError(f"MLflow {version} cannot open it")
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
            raise
        raise _DamageError(error) from None
    except UnicodeDecodeError:
        raise _DamageError("its schema is not text") from None


def prepare(store: Store) -> None:
    """Make sure that the database exists and opens."""
    if store.database.exists():
        try:
            _check(store)
            return
        except _DamageError as cause:
            notes.salvage(store)
            set_aside(store.database, f"{store.database} is damaged: {cause}")
    Path(f"{store.database}-journal").unlink(missing_ok=True)
    (store.root / ".mlflow.json").unlink(missing_ok=True)
    shutil.rmtree(store.artifacts, ignore_errors=True)  # Links for runs that no longer exist.
    # One that is cut short in its creation never opens again, so it gets its name last.
    with files.replacing(store.database) as temporary:
        # By default the working folder's path would go into an SQL statement, unescaped.
        SqlAlchemyStore(sqlite_uri(temporary), LOCAL_SCHEME)
