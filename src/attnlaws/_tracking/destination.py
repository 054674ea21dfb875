"""Where runs are logged. This is answered without importing MLflow."""

import os
from pathlib import Path

#: Must be in the environment before MLflow is imported or started.
MLFLOW_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def remote_uri() -> str:
    """Return the user's own tracking server, or nothing. It may hold a password."""
    return os.environ.get("MLFLOW_TRACKING_URI", "")


def sqlite_uri(path: Path) -> str:
    """Return the URI of a database file. It stays relative, as a full path may hold % or ?."""
    return f"sqlite:///{path.as_posix()}"
