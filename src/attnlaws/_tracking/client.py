"""Imports MLflow, with its telemetry off. The other modules take its public names from here."""

import logging
import os

from attnlaws._tracking.destination import MLFLOW_ENVIRONMENT

os.environ.update(MLFLOW_ENVIRONMENT)
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from mlflow.entities import Metric, Param, RunInfo, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.tracking import MlflowClient

logging.getLogger("mlflow").setLevel(logging.ERROR)  # Its warnings can quote the whole URI.

__all__ = [
    "Metric",
    "MlflowClient",
    "MlflowException",
    "Param",
    "RunInfo",
    "RunTag",
    "ViewType",
]
