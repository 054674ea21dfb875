"""Whether MLflow is up to date, answered without importing it."""

import os
from typing import Any

from attnlaws._files import read_json, write_json
from attnlaws._studies.runs import digest
from attnlaws._studies.store import Store

#: Must be in the environment before MLflow is imported or started.
MLFLOW_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def remote_uri() -> str | None:
    """Return the user's own tracking server, if there is one."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def fingerprint(store: Store) -> str:
    """Return a digest of the studies and of where they are logged. The URI may hold a password."""
    return digest(
        [
            remote_uri(),
            [(s["digest"], read_json(store.stamp(s["name"]))) for s in store.descriptions()],
        ]
    )


def _database_size(store: Store) -> int:
    return store.database.stat().st_size if store.database.exists() else 0


def mark_tracked(store: Store, synced: str) -> None:
    """Record that the state with this fingerprint has been synced."""
    write_json(
        store.tracked, {"fingerprint": synced, "size": 0 if remote_uri() else _database_size(store)}
    )


def is_tracked(store: Store) -> bool:
    """Tell whether the last sync covered today's studies, and its database is still all there."""
    last: dict[str, Any] = read_json(store.tracked) or {}
    whole = remote_uri() or (
        store.artifacts.is_dir() and _database_size(store) >= last.get("size", 0)
    )
    return bool(whole) and last.get("fingerprint") == fingerprint(store)
