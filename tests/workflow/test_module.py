"""The manual's module example, and the other things that `module` offers."""

import re
import sys
from contextlib import nullcontext

import pytest
from forks import every_script_forked
from project import CHECKOUT, SMALL, Project

from attnlaws._store.layout import Store
from attnlaws._store.lock import lock_results

HOST = re.search(r"```snakemake\n(.*?)```", (CHECKOUT / "docs/snakemake.md").read_text(), re.S)[1]
CONFIG = SMALL.replace("small:", "noise:") + "digits: 3\n"


def host(folder, snakefile=HOST, config=CONFIG, setting=every_script_forked):
    command = (sys.executable, "-m", "snakemake", "--cores", "2")
    project = Project(folder, config, command, setting=setting)
    (folder / "Snakefile").write_text(snakefile)
    return project


def test_a_user_s_rule_follows_its_params_its_code_and_the_study(tmp_path, reference):
    project, output = host(tmp_path), tmp_path / "errors.csv"

    def last_value():
        project.call()
        return output.read_text().split()[-1].split(",")[-1]

    exact = float(reference.summary().test_error[-1].mean())
    assert float(last_value()) == round(exact, 3)
    assert "Nothing to be done" in project.call()
    stored = project.stored()

    project.configure(CONFIG.replace("digits: 3", "digits: 5"))
    assert float(last_value()) == round(exact, 5)
    (tmp_path / "Snakefile").write_text(HOST.replace(".mean(", ".max("))
    assert float(last_value()) == round(float(reference.summary().test_error[-1].max()), 5)
    assert project.stored() == stored

    project.configure(CONFIG.replace("digits: 3", "digits: 5").replace("noise: 0.5", "noise: 3"))
    assert float(last_value()) > 2 * exact


def test_a_prefix_and_renamed_rules(tmp_path):
    snakefile = """
import attnlaws
configfile: "config.yaml"
module lab:
    snakefile: attnlaws.SNAKEFILE
    config: config
    prefix: "inner"
use rule * from lab as lab_*
"""
    project = host(tmp_path, snakefile, SMALL.replace("repeats: 2", "repeats: 1"))
    project.results = tmp_path / "inner/results"
    project.call()
    assert not (tmp_path / "results").exists()
    project.assert_tracked_once(7)
    before = project.stored()
    project.call("inner/results/studies/small/summary.nc", "--forcerun", "lab_theory")
    assert {path.parts[0] for path, _ in project.stored().items() - before.items()} == {"theory"}


def test_a_misspelt_key_is_not_taken_for_the_host_s(tmp_path):
    output = host(tmp_path, config=CONFIG + "batch_second: 5\n").call(ok=False)
    assert "batch_second: unknown key; did you mean batch_seconds?" in output


OVERRIDING = """
import attnlaws
configfile: "config.yaml"
rule losses:
    output: "loss.csv"
    params: p=config["p"]
    run: open(output[0], "w").write("x,y\\n" + "".join(f"{x},{x**-params.p}\\n" for x in (1, 3, 9)))
module lab:
    snakefile: attnlaws.SNAKEFILE
    config: config
use rule * from lab exclude train as lab_*
use rule train from lab as own_train
"""
CURVE = "  c: {model: curve, problem: {path: loss.csv, x: x, y: y, shape: plain}}\n"


def test_a_study_follows_a_file_that_a_rule_makes(tmp_path):
    for exponent in (0.5, 0.9):
        project = host(tmp_path, OVERRIDING, f"p: {exponent}\nstudies:\n{CURVE}", nullcontext)
        project.call("results/studies/c/summary.nc")
        assert project.summary("c").exponent == pytest.approx(exponent)


def test_a_module_shares_a_folder_with_the_commands(finished):
    project, target = (
        host(finished.folder, OVERRIDING, SMALL + "p: 1"),
        "results/studies/small/summary.nc",
    )
    with lock_results(Store(project.results)):
        assert "another run is working" in project.call(target, ok=False)
    before = project.stored(["weights"])
    project.call(target, "--forcerun", "own_train")
    assert not before.items() & project.stored(["weights"]).items()
    assert "6 done" in finished.here("status")
    project.configure(SMALL.replace("small:", "renamed:").replace("dim: 16", "dim: 20") + "p: 1")
    assert "Kept small" in finished.here("clean")


def test_a_module_keeps_an_edited_summary(finished):
    (table := finished.results / "studies/small/summary.csv").write_text("Mine.")
    host(finished.folder, OVERRIDING, SMALL + "p: 1").call("results/studies/small/summary.nc")
    assert table.with_suffix(".csv.damaged").read_text() == "Mine."
