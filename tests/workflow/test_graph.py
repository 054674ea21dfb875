"""What Snakemake's users know works here."""

import os
import re
import shutil
import zipfile

import pytest
from problems import attention
from project import SMALL, SNAKEMAKE, Project

from attnlaws import load, predict
from attnlaws._report.registry import REPORTS

THEORY = """\
studies:
  line:
    model: attention
    problem: {dim: 50, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.1, weight_decay: 0.01}
    sweep: {sample_ratio: [0.5, 1, 2, 4]}
    repeats: 0
    fit: {shape: plain}
    figures: [scaling]
"""
FOLDER = "results/studies/line"


def lose_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")


def mislead_timestamps(project):
    """After a dry run and a copy, the old outputs can look like the newest files."""
    project.call("--dry-run")
    lose_metadata(project)
    for path in sorted(
        project.results.glob("studies/**/*.*"), key=lambda path: path.suffix != ".nc"
    ):
        os.utime(path)


@pytest.mark.parametrize(
    "mishap", [pytest.param(None, marks=pytest.mark.slow), lose_metadata, mislead_timestamps]
)
def test_an_output_asked_for_by_name_is_current(tmp_path, mishap):
    project, figure = (
        Project(tmp_path, THEORY, SNAKEMAKE),
        tmp_path / FOLDER / "figures/scaling.png",
    )
    project.call("--cores", 2, f"{FOLDER}/figures/scaling.png")
    picture, exponent = figure.read_bytes(), load(tmp_path / FOLDER / "fit.nc").theory_exponent

    project.configure(THEORY.replace("noise: 0.1", "noise: 3"))
    if mishap:
        mishap(project)
    project.call("--cores", 2, f"{FOLDER}/summary.nc")
    right = predict(attention(0.5, 0.01, dim=50, noise=3)).test_error
    assert project.summary("line").theory_test_error[0] == right
    assert figure.read_bytes() == picture  # It was not asked for.

    if mishap:
        mishap(project)
    project.call("--cores", 2, f"{FOLDER}/figures/scaling.png")
    assert figure.read_bytes() != picture
    assert load(tmp_path / FOLDER / "fit.nc").theory_exponent_high != exponent


def test_an_output_that_the_config_no_longer_has_is_refused(finished):
    finished.configure(SMALL.replace("learning_curve", "errors"))
    old = "results/studies/small/figures/learning_curve.png"
    assert "has no figure 'learning_curve'" in finished.run(old, ok=False)


def test_one_summary_computes_only_its_own_study(tmp_path):
    other = SMALL.split("studies:\n")[1].replace("small", "other").replace("0.2, 0.5, 1", "1, 3")
    project = Project(tmp_path, SMALL + other)
    assert "Simulation runs: 4 new" in project.run("results/studies/other/summary.nc")
    summary = project.summary("other")
    assert {p.stem for p in project.stored(["runs"])} == set(summary.key.values.flat)
    assert {p.stem for p in project.stored(["theory"])} == set(summary.theory_key.values)
    assert not (project.results / "studies/small/summary.nc").exists()


def test_the_graphs_show_the_whole_chain_when_all_is_done(reference):
    project = Project(reference.folder, None, SNAKEMAKE)
    chain = {"generate", "train", "spectrum", "theory", "collect", "plot", "write_report", "track"}
    assert chain <= set(re.findall(r'label = "(\w+)', project.call("--rulegraph")))
    graph = project.call("--dag")
    assert chain <= set(re.findall(r'label = "(\w+)', graph))
    assert graph.count("dashed") == graph.count("label =")  # Snakemake's mark of a finished job.
    rows = [line.split("\t") for line in project.call("--summary").splitlines() if "\t" in line][1:]
    assert chain <= {row[2] for row in rows}
    assert {row[-1] for row in rows} == {"no update"}


@pytest.mark.parametrize(
    ("flags", "again"),
    [
        (["--forcerun", "train"], {"weights", "runs"}),
        (["--forcerun", "spectrum"], {"runs"}),
        (["--forceall"], {"weights", "runs", "theory"}),
    ],
)
def test_force_flags_compute_again(finished, reference, flags, again):
    before = finished.stored()
    finished.run(*flags)
    after = finished.stored()
    assert {p for p in after if after[p] != before[p]} == {p for p in after if p.parts[0] in again}
    assert finished.numbers().equals(reference.numbers())
    finished.assert_tracked_once()
    assert "Nothing to be done" in Project(finished.folder, None, SNAKEMAKE).call("--cores", 1)


def test_snakemake_s_report_replaces_only_an_earlier_one(finished):
    finished.run()
    (mine := finished.folder / "report.html").write_text("Mine.")
    assert "report.html, which attnlaws did not write" in finished.run("--report", ok=False)
    assert mine.read_text() == "Mine."
    for _ in range(2):
        finished.run("--report", "report.zip")
    with zipfile.ZipFile(finished.folder / "report.zip", "a") as archive:
        archive.writestr("notes.txt", "Mine.")
    assert "edited since" in finished.run("--report", "report.zip", ok=False)


def test_snakemake_s_report_holds_the_figures_with_captions(reference, tmp_path):
    Project(reference.folder, None, SNAKEMAKE).call("--report", tmp_path / "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        assert any(name.endswith("learning_curve.png") for name in archive.namelist())
        page = archive.read("report/report.html").decode()
    assert REPORTS["attention"].figures["learning_curve"].caption in page
