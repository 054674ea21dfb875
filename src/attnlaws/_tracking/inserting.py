"""Adds new runs to the local database, many in one transaction.

MLflow's client takes five for each, and builds an object for every row. This writes the same rows,
through MLflow's own definitions of its tables. Every later change to a run is left to the client.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from attnlaws._tracking.client import RunInfo, SqlAlchemyStore, models
from attnlaws._tracking.destination import LOCAL_SCHEME, sqlite_uri
from attnlaws._tracking.notes import RUN_NAME

_AT_ONCE = 50


class Inserter:
    """Writes to a database that has this MLflow's tables."""

    def __init__(self, database: Path) -> None:
        self._engine = SqlAlchemyStore(sqlite_uri(database), LOCAL_SCHEME).engine
        self._rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
        self._waiting: list[Callable[[], None]] = []

    def insert(
        self,
        experiment: Any,
        name: str,
        tags: Mapping[str, str],
        params: Mapping[str, str],
        points: Sequence[tuple[str, float, int]],
        span: tuple[int, int],
        status: str,
        then: Callable[[Any], None],
    ) -> Any:
        """Queue an ended run, and return its RunInfo, which `then` gets once the run is written.

        Each metric's points are finite and in order.
        """
        run_id, (now, end) = uuid.uuid4().hex, span
        info = {
            "experiment_id": experiment.experiment_id,
            "user_id": "unknown",
            "status": status,
            "start_time": now,
            "end_time": end,
            "lifecycle_stage": "active",
            "artifact_uri": f"{experiment.artifact_location}/{run_id}/artifacts",
        }
        source = dict.fromkeys(("source_name", "entry_point_name", "source_version"), "")
        metrics = [{"key": k, "value": v, "step": s, "timestamp": now} for k, v, s in points]
        tables = {
            models.SqlRun: [info | source | {"name": name, "source_type": "UNKNOWN"}],
            models.SqlTag: [{"key": k, "value": v} for k, v in {**tags, RUN_NAME: name}.items()],
            models.SqlParam: [{"key": k, "value": v} for k, v in params.items()],
            models.SqlMetric: metrics,
            models.SqlLatestMetric: list({metric["key"]: metric for metric in metrics}.values()),
        }
        for model, rows in tables.items():
            self._rows[model] += [row | {"run_uuid": run_id} for row in rows]
        self._waiting.append(partial(then, found := RunInfo(run_id=run_id, run_name=name, **info)))
        if len(self._waiting) >= _AT_ONCE:
            self.flush()
        return found

    def flush(self) -> None:
        """Write what is queued. If that fails, the queue is gone, and a later sync finds the gap."""
        tables, waiting = self._rows, self._waiting
        self._rows, self._waiting = defaultdict(list), []
        with self._engine.begin() as connection:
            for model, rows in tables.items():
                if rows:
                    connection.execute(model.__table__.insert(), rows)
        for then in waiting:
            then()
