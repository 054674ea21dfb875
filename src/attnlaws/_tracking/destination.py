"""Where runs are logged. This is answered without importing MLflow."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

#: Must be in the environment before MLflow is imported or started.
MLFLOW_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
LOCAL_SCHEME = "mlflow-artifacts:/"
_PASSWORD = re.compile(r"://[^/:@]*:(.+)@")


def remote_uri() -> str:
    """Return the user's own tracking server, or nothing. It may hold a password."""
    return os.environ.get("MLFLOW_TRACKING_URI", "")


def without_password(text: str) -> str:
    """Return a text with the tracking URI's password blanked out."""
    if found := _PASSWORD.search(remote_uri()):
        return text.replace(found[1], "***").replace(unquote(found[1]), "***")
    return text


def brief(error: Exception) -> str:
    """Return an error's first line, fit to be printed."""
    return without_password((str(error).splitlines() or [type(error).__name__])[0])[:300]


def sqlite_uri(path: Path) -> str:
    """Return the URI of a database file. It stays relative, as a full path may hold % or ?."""
    return f"sqlite:///{path.as_posix()}"
