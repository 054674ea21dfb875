"""Keeps the local database usable."""

import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._tracking.client import MlflowClient
from attnlaws._tracking.destination import sqlite_uri


def prepare(store: Store) -> None:
    """Create the database under another name first: one cut short in creation never opens again."""
    if store.database.exists():
        try:
            with closing(sqlite3.connect(store.database, timeout=60)) as connection:
                connection.execute("PRAGMA schema_version").fetchone()
            return
        except sqlite3.DatabaseError as error:
            if "locked" in str(error) or "disk is full" in str(error):
                raise
            store.database.replace(store.root / f"mlflow-{uuid.uuid4().hex[:6]}.damaged")
    Path(f"{store.database}-journal").unlink(missing_ok=True)
    shutil.rmtree(store.artifacts, ignore_errors=True)  # Links for runs that no longer exist.
    with files.replacing(store.database) as temporary:
        MlflowClient(sqlite_uri(temporary)).search_experiments()
