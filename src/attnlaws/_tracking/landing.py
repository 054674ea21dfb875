"""MLflow's server as a plugin of its own kind."""

from typing import Any

from attnlaws._tracking.mlflow_internals import server_that_opens_on_experiments


def create_app() -> Any:
    """Return the server, for `mlflow server --app-name attnlaws`."""
    return server_that_opens_on_experiments()
