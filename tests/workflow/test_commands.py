"""status, clean and init."""

import pytest
from project import CHECKOUT, SMALL, Project

NARROWER = SMALL.replace("0.2, 0.5, 1", "0.2, 0.5")


def test_status_counts_what_is_done_missing_and_failed(finished):
    assert "6 done, 0 missing, 0 failed" in (before := finished.here("status"))
    assert "summary and figures: done" in before

    finished.configure(SMALL + "    cases: {good: {}, wild: {training.learning_rate: 1e30}}")
    stored = finished.stored()
    assert "6 done, 6 missing, 0 failed" in (waiting := finished.here("status"))
    assert "summary and figures: out of date" in waiting
    assert finished.stored() == stored

    finished.run("results/studies/small/summary.nc")
    path = finished.results / f"theory/{finished.summary().theory_key.values[0, 0]}.nc"
    path.write_bytes(path.read_bytes()[:-3])
    after = finished.here("status")
    assert "6 done, 0 missing, 6 failed" in after
    assert "2 done, 1 missing, 0 failed" in after
    assert "run case=wild sample_ratio=0.2 repeat=0: failed in train: FloatingPointError" in after
    assert f"{path.name} is damaged" in after


def test_clean_lists_and_deletes_only_with_its_flag(finished):
    assert "Every stored result is in use" in finished.here("clean")
    dropped = finished.summary().sel(sample_ratio=1)
    finished.configure(NARROWER)
    before, listed = finished.stored(), finished.here("clean")
    assert all(key in listed for key in (*dropped.key.values, dropped.theory_key.item()))
    assert finished.stored() == before

    finished.here("clean", "--delete")
    gone = before.keys() - finished.stored().keys()
    assert sorted(path.parts[0] for path in gone) == [
        "runs",
        "runs",
        "theory",
        "weights",
        "weights",
    ]
    assert all(str(path) in listed for path in gone)
    assert "Simulation runs: 0 new, 4 stored" in finished.run("--dry-run")


@pytest.mark.parametrize("config_is_gone", [False, True])
def test_clean_spares_the_studies_of_other_configs(finished, config_is_gone):
    other = finished.folder / "other.yaml"
    other.write_text(SMALL.replace("small:", "other:"))
    finished.run("other.yaml", "results/studies/other/summary.nc")
    finished.configure(NARROWER.replace("small:", "renamed:"))
    if config_is_gone:
        other.unlink()
    before = finished.stored()
    assert ("Kept other" in finished.here("clean", "--delete")) == config_is_gone
    assert finished.stored() == before
    assert [path.name for path in (finished.results / "studies").iterdir()] == ["other"]


def test_clean_spares_a_config_whose_study_name_another_has_taken(finished):
    finished.run("./results/studies/small/summary.nc")
    (finished.results / "studies/NOTES.md").write_text("Mine.")
    (finished.folder / "other.yaml").write_text(NARROWER)
    finished.run("other.yaml", "results/studies/small/summary.nc")
    (finished.folder / "config.yaml").rename(finished.folder / "aside")
    assert "runs/" in finished.here("clean", "other.yaml")
    (finished.folder / "aside").rename(finished.folder / "config.yaml")
    assert "Every stored result is in use" in finished.here("clean", "other.yaml")
    assert "out of date" in finished.run("--report", "report.zip", ok=False)


def test_clean_spares_a_run_that_a_checkpoint_study_reads(finished):
    run = f"runs/{finished.summary().key.values[2, 0]}.nc"
    finished.configure(f"{NARROWER}  head: {{model: checkpoint, problem: {{path: results/{run}}}}}")
    finished.here("clean", "--delete")
    assert (finished.results / run).exists()
    assert len(finished.stored(["weights"])) == 5


def test_init_can_write_the_papers_config(tmp_path):
    Project(tmp_path, None).here("init", "--paper")
    assert (tmp_path / "paper.yaml").read_bytes() == (CHECKOUT / "workflow/paper.yaml").read_bytes()
