"""No command deletes or replaces a file that attnlaws did not write, or that it was given to read."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from project import SMALL, Project, unpacked, upgraded

from attnlaws import load
from attnlaws._cli import main
from attnlaws._config.plan import make_plan
from attnlaws._config.sources import read_own_keys
from attnlaws._schedule import room
from attnlaws._schedule.unused import note_source
from attnlaws._schedule.workload import Workload
from attnlaws._store.layout import Store

TABLE = "size,loss\n" + "".join(f"{4**k},{1 + 2.0**-k}\n" for k in range(8))
FIT = ("--x", "size", "--y", "loss")
HASH = "0123456789abcdef0123"
#: Ordinary names, and some that only look like ours.
NAMES = (
    *("notes.md", "best_model.pt", "mine.png", "mine.pdf", "mine.csv", "mine.nc", "mine.json"),
    *("exp1/log.txt", ".draft.tmp", f"{HASH}.nc", f"{HASH}.json", f"{HASH[:12]}.data/mine.npz"),
)
OWN = "  own: {model: curve, problem: {path: %s, x: %s, y: %s, shape: plain}}\n"


def plant(project, planted):
    """Put strangers in every folder that has none yet. Snakemake's metadata are its own affair."""
    known = {parent for path in planted for parent in path.parents}
    for folder in sorted(set(project.folder.glob("**/")) - known):
        if ".snakemake" not in folder.parts:
            for path in (folder / name for name in NAMES):
                path.parent.mkdir(exist_ok=True)
                path.write_text(planted.setdefault(path, f"Mine: {path}"))


def lost(planted):
    return [
        path for path, text in planted.items() if not path.is_file() or path.read_text() != text
    ]


def workload(project):
    return Workload(
        make_plan(read_own_keys(project.folder / "config.yaml")), Store(project.results)
    )


def test_strangers_in_every_folder_survive_every_command(tmp_path):
    config = SMALL.replace("repeats: 2", "repeats: 1\n    fit: {shape: plain}")
    project, planted = Project(tmp_path, config + OWN % ("log.csv", "size", "loss")), {}
    (tmp_path / "log.csv").write_text(planted.setdefault(tmp_path / "log.csv", TABLE))
    folders = "runs theory weights failures batches .plans .work/weights logs mlartifacts analyses"
    for folder in (*folders.split(), "studies/small/figures", "studies/notes"):
        (project.results / folder).mkdir(parents=True)
    plant(project, planted)
    project.here("init")
    project.run()
    assert not lost(planted)
    assert not list(project.results.glob("mlartifacts/*/*/artifacts/mine*"))

    rng = np.random.default_rng(0)
    np.save(tmp_path / "tokens.npy", rng.normal(size=(200, 4, 6)))
    budgets = [(n, c) for c in (1e4, 1e6, 1e8) for n in np.sqrt(c) * np.geomspace(0.1, 10, 5)]
    rows = "".join(f"{n},{c},{1 + n**-0.5 + (c / n) ** -0.5}\n" for n, c in budgets)
    (tmp_path / "grid.csv").write_text("size,flops,loss\n" + rows)
    analyses = (
        ("fit", "log.csv", *FIT),
        ("fit", "log.csv", *FIT, "--output", "."),
        ("allocate", "grid.csv", "--size", "size", "--compute", "flops", "--y", "loss"),
        ("embeddings", "tokens.npy"),
        (
            "checkpoint",
            f"results/{next(iter(project.stored(['runs']).keys() - relative(planted)))}",
        ),
    )
    for _ in range(2):
        for command in analyses:
            project.here(*command)
        plant(project, planted)

    # Everything is repaired at once, while a figure and the fit are dropped.
    for pattern in ("mlflow.db", "studies/own/summary.nc", "studies/own/figures/fit.png"):
        (project.results / pattern).write_bytes(b"damaged")
    ours = project.stored().keys() - relative(planted)
    (project.results / min(ours)).write_bytes(b"damaged")
    changed = SMALL.replace("repeats: 2", "repeats: 1").replace("learning_curve", "errors")
    project.configure(changed + OWN % ("log.csv", "size", "loss"))
    project.run()
    assert not lost(planted)
    assert not list(project.results.glob("studies/small/figures/learning_curve.*"))
    assert not (project.results / "studies/small/fit.nc").exists()

    plant(project, planted)
    project.configure("studies:\n" + OWN.replace("own:", "other:") % ("log.csv", "size", "loss"))
    project.here("status")
    assert "Mine" not in project.here("clean")
    project.here("clean", "--delete")
    assert not lost(planted)
    assert project.stored().keys() <= relative(planted)
    assert not list(project.results.glob("studies/*/summary.nc"))
    assert "Every stored result is in use" in project.here("clean")


def relative(planted):
    return {Path(*path.parts[-2:]) for path in planted}


def test_a_run_is_refused_wherever_a_stranger_has_the_name_of_an_output(reference, tmp_path):
    written = [path for path in reference.results.rglob("*") if path.is_file()]
    names = [path.relative_to(reference.results).as_posix() for path in written]
    # What has a hash for a name is checked when it is read, and MLflow looks after its own.
    plain = [name for name in names if not re.search(r"[0-9a-f]{12}|(^|/)\.|^ml", name)]
    assert {"report.html", "studies/small/summary.csv", "logs/track.log"} <= set(plain)
    for index, name in enumerate(plain):
        project = Project(tmp_path / str(index))
        (path := project.results / name).parent.mkdir(parents=True)
        path.write_text("Mine.")
        with pytest.raises(ValueError, match=f"replace .*{name}, which attnlaws did not write"):
            room.refuse_if_taken(workload(project))
    assert "did not write" in project.run(ok=False)
    assert path.read_text() == "Mine."


def test_a_study_cannot_read_its_own_output(tmp_path):
    project = Project(tmp_path, "studies:\n" + OWN % ("results/studies/own/summary.csv", "x", "y"))
    with chdir(tmp_path), pytest.raises(ValueError, match="which the study own reads"):
        room.refuse_if_taken(workload(project))


def test_a_dropped_figure_stays_if_it_was_edited_or_is_read(finished):
    stem = finished.results / "studies/small/figures/learning_curve"
    stem.with_suffix(".png").write_text("Edited.")
    reader = OWN % (f'"{stem}.csv"', "x", "y")
    finished.configure(SMALL.replace("learning_curve", "errors") + reader)
    room.make_room(workload(finished), ["small"])
    assert [path.suffix for path in sorted(stem.parent.glob("learning*"))] == [".csv", ".png"]


@pytest.mark.parametrize("name", ["fit.csv", "fit.png", "summary.nc"])
@pytest.mark.parametrize("is_input", [True, False])
def test_a_command_refuses_to_write_over_a_users_file(name, is_input, tmp_path):
    for path in (tmp_path / name, tmp_path / "log.csv"):
        path.write_text(TABLE)
    with chdir(tmp_path):
        words = ["fit", name if is_input else "log.csv", *FIT, "--output", tmp_path]
        result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 1
    assert (
        f"{name}, which {'is the input' if is_input else 'attnlaws did not write'}" in result.stderr
    )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        (name, "log.csv"), TABLE
    )


def test_a_command_spares_its_own_output_once_that_is_edited_or_is_its_input(tmp_path):
    (tmp_path / "log.csv").write_text(TABLE)
    Project(tmp_path, None).here("fit", "log.csv", *FIT, "--output", "out")
    (tmp_path / "link.csv").symlink_to("out/fit.csv")
    with chdir(tmp_path):
        again = CliRunner().invoke(main, ["fit", "link.csv", *FIT, "--output", "out"])
        assert "fit.csv, which is the input" in again.stderr
        load("out/summary.nc").assign(mine=1).to_netcdf("out/summary.nc")
        again = CliRunner().invoke(main, ["fit", "log.csv", *FIT, "--output", "out"])
        assert "edited" in again.stderr
        assert load("out/summary.nc").mine == 1


def test_clean_spares_copies_edits_and_what_a_study_reads(finished):
    run = finished.results / next(iter(finished.stored(["runs"])))
    copy = shutil.copy(run, run.with_name("best.nc"))
    load(run).assign(mine=1).to_netcdf(run)
    finished.configure(
        "studies:\n" + OWN % ("results/studies/small/summary.csv", "sample_ratio", "test_error")
    )
    finished.here("clean", "--delete")
    assert {finished.results / path for path in finished.stored()} == {run, copy}
    assert (finished.results / "studies/small/summary.csv").exists()


@pytest.mark.parametrize("archive", ["v1-project", "v1-project-with-receipts"])
def test_a_folder_of_an_earlier_release_is_cleaned_of_its_own_results(archive, tmp_path):
    project, planted = upgraded(archive, tmp_path), {}
    plant(project, planted)
    studies = sorted(path.parent.name for path in project.results.glob("studies/*/study.json"))
    with chdir(tmp_path):
        room.refuse_if_taken(work := workload(project))
        # The first release did not record where a study came from, so a run has to.
        note_source(work.store, "config.yaml", studies)
    project.configure("studies:\n" + OWN.replace("own:", "new:") % ("losses.csv", "n", "loss"))
    project.here("clean", "--delete")
    assert not lost(planted)
    swept = ("runs", "theory", "weights", "batches", ".plans", "studies")
    left = {
        path for name in swept for path in (project.results / name).rglob("*") if path.is_file()
    }
    assert left <= planted.keys()


def test_a_command_runs_again_where_an_earlier_release_wrote(tmp_path):
    project = unpacked("v1-project-with-receipts", tmp_path)
    folder = project.results / "analyses/curve-losses.csv"
    before = (folder / "fit.csv").read_bytes()
    for _ in range(2):
        project.here("fit", "losses.csv", "--x", "n", "--y", "loss", "--shape", "plain")
    assert [path.read_bytes() for path in folder.glob("fit.csv.*")] == [before]
