"""Folders as releases left them, with notes typed into MLflow.

stored/v1-project.tar.xz is from bb92010, and stored/v1-project-with-receipts.tar.xz from 5142ca8.
"""

from contextlib import chdir
from pathlib import Path

from project import CHECKOUT, unpacked, upgraded

from attnlaws import load, plot
from attnlaws._report.numbers import numbers
from attnlaws._store.layout import Store
from attnlaws._tracking.sync import Mirror

NOTES = """
    SELECT experiments.name, value FROM tags
    JOIN runs USING (run_uuid) JOIN experiments USING (experiment_id)
    WHERE key = 'mlflow.note.content' AND runs.lifecycle_stage = 'active' ORDER BY 1, 2
"""


def test_it_opens_whole_trains_nothing_and_keeps_its_notes(tmp_path):
    project = upgraded("v1-project", tmp_path)
    stored, notes = project.stored(), project.query(NOTES)
    opened = {path: load(path) for path in project.results.rglob("*.nc")}
    assert (len(stored), len(notes)) == (17, 16)

    project.run()
    assert stored.items() <= project.stored().items()
    assert project.stored(["weights"]).keys() <= stored.keys()
    assert not any(log.read_text() for log in project.results.glob("logs/train/*"))
    for name in ("curve", "tuned", "pooled"):
        old = opened[project.results / "studies" / name / "summary.nc"]
        assert set(old.variables) <= set(project.summary(name).variables)
        rounding = 1e-13 * (name == "curve")  # Those were stored on another processor.
        assert (abs(project.summary(name).eigenvalues - old.eigenvalues) <= rounding).all()
    assert not list(project.results.rglob("*.damaged"))
    assert project.query(NOTES) == notes
    project.assert_tracked_once(len(notes))
    assert len(project.query("SELECT 1 FROM experiment_tags WHERE value LIKE 'About %'")) == 4


def test_its_mlflow_is_brought_up_to_date_and_its_files_drawn_without_a_run(tmp_path):
    project = unpacked("v1-project", tmp_path)
    notes = project.query(NOTES)
    with chdir(tmp_path):
        Path("released").symlink_to(
            "results"
        )  # MLflow keeps one connection for each relative path.
        assert Mirror(Store(Path("released"))).sync() == []
    assert project.query(NOTES) == notes
    assert project.query("SELECT 1 FROM metrics WHERE key = 'theory_test_error'")
    for path in (CHECKOUT / "tests/stored/v1").glob("*.nc"):
        assert len(list(numbers(plot(load(path))))) > 1


def test_a_folder_with_receipts_opens_whole_and_trains_nothing(tmp_path):
    project = upgraded("v1-project-with-receipts", tmp_path)
    typed = """
        SELECT value FROM tags JOIN runs USING (run_uuid)
        WHERE key = 'my note' AND lifecycle_stage = 'active' ORDER BY 1
    """
    trained, notes = project.stored(["weights", "runs"]), project.query(typed)
    opened = {path: load(path) for path in project.results.glob("[!m]*/**/*.nc")}
    assert (len(trained), len(notes)) == (15, 19)
    (project.results / "report.html").unlink()
    project.run()
    # A corrected measurement adds runs, from the weights that are there.
    assert trained.items() <= project.stored().items()
    assert project.stored(["weights"]).keys() <= trained.keys()
    assert all(set(old.variables) <= set(load(path).variables) for path, old in opened.items())
    assert not list(project.results.rglob("*.damaged"))
    assert project.query(typed) == notes
    project.assert_tracked_once(len(notes))
