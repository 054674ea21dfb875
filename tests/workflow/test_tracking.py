"""The MLflow mirror: its names, its database, and what users type into it."""

import os
import re
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

from project import SMALL, SMALL_RESULTS, Project

from attnlaws._store.layout import Store
from attnlaws._tracking.sync import Mirror

NOTE = (
    "SELECT value FROM tags JOIN runs USING (run_uuid) WHERE lifecycle_stage = 'active' AND key = "
)


def type_into(project):
    """Give the first run and its experiment a note, and the run a tag and a name."""
    from mlflow.tracking import MlflowClient

    # MLflow keeps one connection for each URI, so this works on a copy with a name of its own.
    copy = shutil.copy(project.results / "mlflow.db", project.folder.parent / "typed.db")
    client = MlflowClient(f"sqlite:///{copy}")
    (run,) = client.search_runs(["1"], "run_name LIKE '0.2 #0 %'")
    for tag in {"mlflow.note.content": "größer?", "mine": "1", "mlflow.runName": "best"}.items():
        client.set_tag(run.info.run_id, *tag)
    client.set_experiment_tag("1", "mlflow.note.content", "my study")
    shutil.copy(copy, project.results / "mlflow.db")


def assert_typed(project):
    assert project.query(NOTE + "'mlflow.note.content'") == [("größer?",)]
    assert project.query(NOTE + "'mine'") == [("1",)]
    assert ("best",) in project.query("SELECT name FROM runs WHERE lifecycle_stage = 'active'")
    assert project.query("SELECT 1 FROM experiment_tags WHERE value = 'my study'")
    project.assert_tracked_once()


def spoil_metrics(project):
    ((page, size),) = project.query(
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'metrics'"
    )
    with (project.results / "mlflow.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * 64)


def test_notes_survive_a_recomputation_and_a_rebuild(finished):
    type_into(finished)
    finished.run("--forcerun", "train")
    assert_typed(finished)
    spoil_metrics(finished)
    assert "mlflow.db is damaged" in finished.run()
    assert_typed(finished)
    assert (finished.results / "mlflow.db.damaged").exists()


def test_notes_survive_a_rebuild_with_a_renamed_experiment_or_a_changed_study(finished):
    for change in ("UPDATE experiments SET name = 'mine' WHERE name = 'small'", ""):
        with closing(sqlite3.connect(finished.results / "mlflow.db")) as database, database:
            database.execute(change)
            database.execute("REPLACE INTO tags SELECT 'mine', run_uuid, run_uuid FROM runs")
        typed = finished.query(NOTE + "'mine'")
        spoil_metrics(finished)
        finished.configure(SMALL if change else SMALL + "    description: Another summary.")
        assert "mlflow.db is damaged" in finished.run()
        assert sorted(finished.query(NOTE + "'mine'")) == sorted(typed)


def test_a_flipped_value_in_the_database_is_noticed(finished):
    database = finished.results / "mlflow.db"
    database.write_bytes(database.read_bytes().replace(b"seq2lab", b"seq2lac"))
    assert "mlflow.db is damaged" in finished.run()
    assert finished.query("SELECT DISTINCT value FROM params WHERE key = 'task'") == [("seq2lab",)]


def test_an_older_schema_is_upgraded_with_its_runs(finished):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    type_into(finished)
    older = shutil.copy(finished.results / "mlflow.db", finished.folder.parent / "older.db")
    command.downgrade(_get_alembic_config(f"sqlite:///{older}"), "-1")
    shutil.copy(older, finished.results / "mlflow.db")
    runs, version = (finished.query(f"SELECT * FROM {t}") for t in ("runs", "alembic_version"))
    assert "Warning" not in finished.run()
    assert finished.query("SELECT * FROM alembic_version") != version
    assert [row[0] for row in finished.query("SELECT * FROM runs")] == [row[0] for row in runs]
    assert_typed(finished)


def test_one_damaged_file_does_not_block_the_sync(reference, tmp_path):
    with chdir(tmp_path):
        store = Store(Path(tmp_path.name))  # A relative path that no other test has.
        shutil.copytree(reference.results, store.root, ignore=shutil.ignore_patterns("ml*"))
        damaged = next(store.root.glob("runs/*.nc"))
        damaged.write_bytes(damaged.read_bytes().replace(b"seq2lab", b"seq2lac"))
        (problem,) = Mirror(store).sync()
        assert f"{damaged.name} is damaged" in problem
        with closing(sqlite3.connect(store.database)) as connection:
            assert connection.execute("SELECT count(*) FROM runs").fetchone() == (
                SMALL_RESULTS - 1,
            )


def rows_without_ids_and_times(database):
    """Return every table of a database, with each run's id replaced by its name."""
    with closing(sqlite3.connect(database)) as connection:
        names = connection.execute("SELECT run_uuid, name FROM runs").fetchall()
        text = "\n".join(connection.iterdump())
    for run_id, name in names:
        text = text.replace(run_id, name)
    lines = re.sub(r"(?<=,)\d{13}(?=[,)])", "TIME", text).splitlines()
    return sorted(line for line in lines if line.startswith("INSERT") and "state." not in line)


def test_inserted_runs_have_the_rows_that_mlflow_s_client_writes(reference, tmp_path):
    with chdir(tmp_path):
        found = []
        for way in ("inserted", "through_client"):
            store = Store(Path(way))
            shutil.copytree(reference.results, store.root, ignore=shutil.ignore_patterns("ml*"))
            mirror = Mirror(store)
            mirror._tracker.project = "same"
            if way == "through_client":
                mirror._tracker.inserter = None
            assert mirror.sync() == []
            found.append(rows_without_ids_and_times(store.database))
    assert sum(row.startswith('INSERT INTO "runs"') for row in found[0]) == SMALL_RESULTS
    assert found[0] == found[1]


ODD_NAMES = """
studies:
  Default:
    model: curve
    problem: {path: losses.csv, x: n, y: loss, where: {size (M): 7, "size [M]": 8}}
"""


def test_odd_names_of_columns_studies_and_folders(tmp_path):
    project = Project(tmp_path / "a'q\"", ODD_NAMES)
    (project.folder / "default").mkdir()
    rows = [f"{n},{n**-0.5},7,8" for n in (1, 3, 10, 30, 100)]
    (project.folder / "losses.csv").write_text("\n".join(["n,loss,size (M),size [M]", *rows]))
    assert "Warning" not in project.run()
    project.assert_tracked_once(1)
    assert project.query("SELECT value FROM params WHERE key LIKE 'where.%' ORDER BY 1") == [
        ("7",),
        ("8",),
    ]
    assert not (project.folder / "mlruns").exists()
    assert list(project.results.glob("mlartifacts/*/*/artifacts/fit.png"))
    assert os.fsencode(tmp_path) not in (project.results / "mlflow.db").read_bytes()
