"""The only file that knows MLflow's tables, and uses names that MLflow does not document.

New runs go into the local database many to a transaction. MLflow's client takes five for each, and
builds an object for every row; benchmarks/syncing.py measures the gain. The client can neither
choose a run's id nor read a damaged database, so the repair is here too. pyproject.toml bounds
MLflow's version.
"""

import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from attnlaws._tracking import notes
from attnlaws._tracking.client import RunInfo  # First, as that turns telemetry off.
from attnlaws._tracking.destination import LOCAL_SCHEME, sqlite_uri
from attnlaws._tracking.notes import LoggedRun

# isort: split
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

_AT_ONCE = 50
_Points = Sequence[tuple[str, float, int]]
_Rows = dict[str, list[tuple[Any, ...]]]
_METRIC = ("run_uuid", "key", "value", "step", "timestamp", "is_nan")
_COLUMNS = {
    "runs": (
        *("run_uuid", "name", "experiment_id", "user_id", "status", "start_time", "end_time"),
        *("lifecycle_stage", "artifact_uri", "source_type"),
        *("source_name", "entry_point_name", "source_version"),
    ),
    "tags": ("run_uuid", "key", "value"),
    "params": ("run_uuid", "key", "value"),
    "metrics": _METRIC,
    "latest_metrics": _METRIC,
}
_LANDING = """<script>
const defaults = {
  "mlflow.workflowType_v1": '"machine_learning"',
  "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": "true",
};
for (const key in defaults) localStorage.getItem(key) ?? localStorage.setItem(key, defaults[key]);
if (!location.hash) history.replaceState(null, "", "#/experiments");
</script>"""


def server_that_opens_on_experiments() -> Any:
    """MLflow opens on its pages for generative models, and only the browser keeps another choice."""
    from mlflow.server import app, fastapi_app

    def index() -> str:
        page = Path(str(app.static_folder), "index.html").read_text(encoding="utf-8")
        return page.replace("<head>", f"<head>{_LANDING}", 1)

    app.view_functions[app.url_map.bind("").match("/")[0]] = index
    return fastapi_app.app


def create(database: Path) -> None:
    """Make an empty database. The client would put the working folder into SQL, unescaped."""
    SqlAlchemyStore(sqlite_uri(database), LOCAL_SCHEME).engine.dispose()


def _numbers(run_id: str, params: Mapping[str, str], points: _Points, now: int) -> _Rows:
    metrics = [(run_id, name, value, step, now, False) for name, value, step in points]
    return {
        "params": [(run_id, *item) for item in params.items()],
        "metrics": metrics,
        "latest_metrics": list({metric[1]: metric for metric in metrics}.values()),
    }


def _write(connection: Any, tables: _Rows) -> None:
    for table, rows in tables.items():
        if rows:
            columns, marks = ", ".join(_COLUMNS[table]), ", ".join("?" for _ in _COLUMNS[table])
            connection.exec_driver_sql(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)


class Inserter:
    """Writes to a database that has this MLflow's tables."""

    def __init__(self, database: Path) -> None:
        self._engine = SqlAlchemyStore(sqlite_uri(database), LOCAL_SCHEME).engine
        self._engine.dispose()  # MLflow may still hold a file that has since been replaced.
        self._rows: _Rows = defaultdict(list)
        self._waiting: list[Callable[[], None]] = []

    def run_ids(self) -> set[str]:
        with self._engine.begin() as connection:
            return set(connection.exec_driver_sql("SELECT run_uuid FROM runs").scalars())

    def insert(
        self,
        experiment: Any,
        run_id: str | None,
        tags: dict[str, str],
        params: dict[str, str],
        points: _Points,
        span: tuple[int, int],
        status: str,
        then: Callable[[LoggedRun], None],
    ) -> LoggedRun:
        """Queue an ended run, and return it. `then` gets it once it is written.

        Each metric's points are finite and in order.
        """
        run_id, (now, end), name = run_id or uuid.uuid4().hex, span, tags[notes.RUN_NAME]
        info = {
            "experiment_id": experiment.experiment_id,
            "user_id": "unknown",
            "status": status,
            "start_time": now,
            "end_time": end,
            "lifecycle_stage": "active",
            "artifact_uri": f"{experiment.artifact_location}/{run_id}/artifacts",
        }
        row = info | {"run_uuid": run_id, "name": name, "source_type": "UNKNOWN"}
        self._rows["runs"].append(tuple(row.get(column, "") for column in _COLUMNS["runs"]))
        self._rows["tags"] += [(run_id, *tag) for tag in tags.items()]
        for table, rows in _numbers(run_id, params, points, now).items():
            self._rows[table] += rows
        run = LoggedRun(RunInfo(run_id=run_id, run_name=name, **info), tags, params, {})
        self._waiting.append(partial(then, run))
        if len(self._waiting) >= _AT_ONCE:
            self.flush()
        return run

    def flush(self) -> None:
        """Write what is queued. If that fails, the queue is gone, and a later sync finds the gap."""
        tables, waiting = self._rows, self._waiting
        self._rows, self._waiting = defaultdict(list), []
        with self._engine.begin() as connection:
            _write(connection, tables)
        for then in waiting:
            then()

    def refill(self, run: LoggedRun, params: dict[str, str], points: _Points) -> LoggedRun:
        """Write a salvaged run's numbers afresh. Those that a user has added stay."""
        run_id, start, names = run.info.run_id, run.info.start_time, {p[0] for p in points}
        if params.keys() <= run.params.keys():  # Otherwise the others may be ours, misspelt.
            params = run.params | params
        with self._engine.begin() as connection:
            connection.exec_driver_sql("DELETE FROM params WHERE run_uuid = ?", (run_id,))
            ours = f"run_uuid = ? AND (timestamp = ? OR key IN ({', '.join('?' for _ in names)}))"
            for table in ("metrics", "latest_metrics"):
                connection.exec_driver_sql(
                    f"DELETE FROM {table} WHERE {ours}", (run_id, start, *names)
                )
            _write(connection, _numbers(run_id, params, points, start))
        return run._replace(params=params, metrics={name: value for name, value, _ in points})


def _rows(connection: sqlite3.Connection, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
    """Yield the rows that can be read, going on from the other end after a damaged page."""
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
            yield from connection.execute(f'SELECT {columns} FROM "{table}" ORDER BY rowid {order}')
            return


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
        return {row[1] for row in connection.execute(f'PRAGMA table_info("{table}")')}
    return set()


def _copy(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
    for (table,) in new.execute(listing).fetchall():
        if shared := _columns(old, table) & _columns(new, table):
            columns, marks = ", ".join(f'"{c}"' for c in shared), ", ".join("?" for _ in shared)
            for row in _rows(old, table, columns):
                with suppress(sqlite3.IntegrityError):
                    new.execute(f'REPLACE INTO "{table}" ({columns}) VALUES ({marks})', row)
    while orphans := new.execute("PRAGMA foreign_key_check").fetchall():
        for table, row, *_ in orphans:
            new.execute(f'DELETE FROM "{table}" WHERE rowid = ?', [row])
    # A value may be wrong though it can be read, so our own runs are to be checked against the files.
    new.execute(
        "REPLACE INTO tags (key, value, run_uuid) SELECT ?, ?, run_uuid FROM "
        "(SELECT run_uuid FROM tags WHERE key IN (?, ?) "
        "UNION SELECT run_uuid FROM params WHERE key = ?)",
        [
            notes.CONTENT_TAG,
            notes.SALVAGED,
            notes.KEY_TAG,
            notes.released(notes.KEY_TAG),
            notes.ID_PARAM,
        ],
    )
    new.execute(
        "UPDATE experiment_tags SET value = value || ' salvaged' WHERE key LIKE ?",
        [f"%{notes.released(notes.STATE_TAGS)}%"],
    )


def salvage(damaged: Path, fresh: Path) -> list[tuple[str, dict[str, str]]]:
    """Copy every row that can be read. Return the tags of the runs and experiments that are lost.

    Each comes with its experiment's name, if that is known.
    """
    by_owner: dict[Any, dict[str, str]] = defaultdict(dict)
    with closing(sqlite3.connect(damaged)) as old, closing(sqlite3.connect(fresh)) as new, new:
        old.text_factory = lambda text: text.decode(errors="replace")
        with suppress(sqlite3.DatabaseError):  # One bad entry then spoils only itself.
            old.execute("PRAGMA writable_schema = ON")
        _copy(old, new)
        names = dict(_rows(old, "experiments", "experiment_id, name"))
        homes = dict(_rows(old, "runs", "run_uuid, experiment_id"))
        for table, column in (("tags", "run_uuid"), ("experiment_tags", "experiment_id")):
            for owner, name, value in _rows(old, table, f"{column}, key, value"):
                by_owner[owner][str(name)] = str(value)
        kept = "SELECT run_uuid FROM runs UNION SELECT experiment_id FROM experiments"
        for (owner,) in new.execute(kept):
            by_owner.pop(owner, None)
    found, by_owner = [], {owner: notes.upgraded(tags) for owner, tags in by_owner.items()}
    for owner, tags in by_owner.items():
        home = homes.get(owner, owner)
        name = by_owner.get(home, {}).get(notes.NAME_TAG, names.get(home, ""))
        if notes.KEY_TAG in tags or (isinstance(owner, int) and name):
            found.append((str(name), tags))
    return found
