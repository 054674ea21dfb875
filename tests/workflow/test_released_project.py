"""stored/v1-project.tar.xz is a folder as release bb92010 left it, with notes typed into MLflow."""

import tarfile
from contextlib import chdir
from pathlib import Path

from project import CHECKOUT, Project

from attnlaws import load, plot
from attnlaws._report.numbers import numbers
from attnlaws._store.layout import Store
from attnlaws._tracking.sync import Mirror

NOTES = """
    SELECT experiments.name, runs.name, value FROM tags
    JOIN runs USING (run_uuid) JOIN experiments USING (experiment_id)
    WHERE key = 'mlflow.note.content' AND runs.lifecycle_stage = 'active' ORDER BY 1, 2
"""


def test_it_opens_whole_trains_nothing_and_keeps_its_notes(tmp_path):
    with tarfile.open(CHECKOUT / "tests/stored/v1-project.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    project = Project(tmp_path, None)
    stored, notes = project.stored(), project.query(NOTES)
    opened = {path: load(path) for path in project.results.rglob("*.nc")}
    assert (len(stored), len(notes)) == (17, 16)

    project.run()
    assert stored.items() <= project.stored().items()
    assert project.stored(["weights"]).keys() <= stored.keys()
    assert not any(log.read_text() for log in project.results.glob("logs/train/*"))
    # Only the power law is measured again, for its corrected floor.
    assert len(project.stored(["runs"]).keys() - stored.keys()) == 4
    for name in ("curve", "tuned", "pooled"):
        old = opened[project.results / "studies" / name / "summary.nc"]
        assert set(old.variables) <= set(project.summary(name).variables)
        rounding = 1e-13 * (name == "curve")  # Those were stored on another processor.
        assert (abs(project.summary(name).eigenvalues - old.eigenvalues) <= rounding).all()
    assert project.query(NOTES) == notes
    project.assert_tracked_once(len(notes))
    assert len(project.query("SELECT 1 FROM experiment_tags WHERE value LIKE 'About %'")) == 4


def test_its_mlflow_is_brought_up_to_date_and_its_files_drawn_without_a_run(tmp_path):
    with tarfile.open(CHECKOUT / "tests/stored/v1-project.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    project = Project(tmp_path, None)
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
