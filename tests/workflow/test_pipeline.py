import json
import os
import shutil

import pytest
from project import ATTNLAWS, CHECKOUT, SMALL, SMALL_RESULTS, SNAKEMAKE, Project

from attnlaws import AttentionProblem, load, predict, simulate


def test_summary_holds_what_the_api_computes(reference):
    summary = reference.summary()
    assert summary.eigenvalues.dims == ("sample_ratio", "repeat", "mode")
    point = summary.sel(sample_ratio=0.5)
    problem = AttentionProblem(**json.loads(point.settings.item())["problem"])
    assert point.theory_test_error == predict(problem).test_error
    alone = simulate(problem, 1, {"test_samples": 2000})
    for name in ("test_error", "eigenvalues", "overfitting", "residual"):
        assert point[name].sel(repeat=1).values == pytest.approx(alone[name].values, rel=1e-9)


def test_a_run_says_where_its_results_are_and_leaves_no_data(reference):
    assert f"Results are in {reference.results}" in reference.output
    assert not (reference.results / ".work").exists()
    assert {p.name for p in reference.folder.iterdir()} == {"config.yaml", "results", ".snakemake"}
    figures = reference.results / "studies/small/figures"
    assert {p.suffix for p in figures.glob("learning_curve*")} == {".png", ".pdf", ".csv"}
    for path in reference.stored():
        assert {"format_version", "settings", "versions"} <= set(
            load(reference.results / path).attrs
        )


def test_mlflow_has_each_result_once_with_its_curve(reference):
    reference.assert_tracked_once()
    logged = reference.query("SELECT value FROM metrics WHERE key = 'test_error'")
    summary = reference.summary()
    expected = [*summary.test_error.values.flat, *summary.theory_test_error.values]
    assert sorted(value for (value,) in logged) == sorted(expected)
    curves = reference.query(
        "SELECT count(*) FROM metrics WHERE key = 'train_loss_curve' GROUP BY run_uuid"
    )
    assert len(curves) == 6
    assert min(curves) > (20,)
    assert reference.query("SELECT DISTINCT value FROM params WHERE key = 'weight_decay'") == [
        ("0.01",)
    ]


def test_a_copy_computes_nothing_and_a_second_run_does_nothing(finished):
    for index, path in enumerate(sorted(finished.results.rglob("*"))):
        os.utime(path, (1e9 + index,) * 2)  # As after a copy that does not keep timestamps.
    stored = finished.stored()
    assert "Everything is up to date" in finished.run()
    assert finished.stored() == stored

    def everything():
        return {
            p: p.stat().st_mtime_ns
            for p in finished.results.rglob("*")
            if p.name != ".lock" and p.is_file()
        }

    before = everything()
    assert "Nothing to be done" in Project(finished.folder, None, SNAKEMAKE).call("--cores", 2)
    assert everything() == before


def test_one_more_value_computes_only_its_runs_and_going_back_computes_none(finished):
    before = finished.stored()
    finished.configure(SMALL.replace("0.5, 1]", "0.5, 0.7, 1]"))
    forecast = finished.run("--dry-run")
    assert "Simulation runs: 2 new, 6 stored" in forecast
    assert all(word in forecast for word in ("Estimated time", "peak memory", "disk"))
    assert finished.stored() == before

    Project(finished.folder, None, SNAKEMAKE).call("--cores", 2)
    after = finished.stored()
    assert before.items() <= after.items()
    assert len(after) - len(before) == 5  # Two sets of weights, two runs, one theory point.
    assert finished.summary().sizes["sample_ratio"] == 4
    finished.assert_tracked_once(SMALL_RESULTS + 3)

    finished.configure(SMALL)
    finished.run()
    assert finished.stored() == after
    assert finished.summary().sizes["sample_ratio"] == 3
    finished.assert_tracked_once()
    # The three results and the summary that left are hidden; the first summary is back.
    assert finished.query("SELECT count(*) FROM runs") == [(SMALL_RESULTS + 4,)]


@pytest.mark.parametrize("command", [(*ATTNLAWS, "run"), SNAKEMAKE])
def test_a_bad_config_stops_everything_without_a_traceback(tmp_path, command):
    project = Project(tmp_path, SMALL.replace("noise:", "nosie:"), command)
    output = project.call("--cores", 1, ok=False)
    assert "line 5: studies.small.problem.nosie: unknown key; did you mean noise?" in output
    assert "Traceback" not in output
    assert not project.results.exists()


def test_configfile_does_not_inherit_the_default_studies(tmp_path):
    (tmp_path / "other.yaml").write_text(SMALL)
    project = Project(tmp_path, (CHECKOUT / "config.yaml").read_text(), SNAKEMAKE)
    assert "Simulation runs: 6 new" in project.call("--dry-run", "--configfile", "other.yaml")
    assert "Simulation runs: 6 new" in Project(tmp_path, None).run("--dry-run", "other.yaml")


def test_the_results_of_two_machines_merge_by_copying(reference, tmp_path):
    merged = Project(tmp_path, SMALL.replace("0.2, 0.5, 1", "0.2, 2"))
    merged.run("results/studies/small/summary.csv")
    for source in (path for path in reference.stored() if path not in merged.stored()):
        shutil.copy2(reference.results / source, merged.results / source)
    before = merged.stored()
    merged.configure(SMALL.replace("0.2, 0.5, 1", "0.2, 0.5, 1, 2"))
    merged.run("results/studies/small/summary.csv")
    assert merged.stored() == before
    assert len((merged.results / "studies/small/summary.csv").read_text().splitlines()) == 9
