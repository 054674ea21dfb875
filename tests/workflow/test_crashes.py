"""Set ATTNLAWS_KILLS to kill at more random moments than the four that run by default."""

import json
import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest
from project import SMALL, Project

from attnlaws import load


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)


def kill(project, process, everything=True):
    """Kill the whole process group, or only Snakemake so that its jobs live on as orphans."""
    with suppress(ProcessLookupError):
        (os.killpg if everything else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    finished = project.stored()
    assert all(load(project.results / path).converged.dtype == bool for path in finished)
    return finished


def finish(project, reference):
    project.run()
    assert project.numbers().equals(reference.numbers())
    assert project.stored().keys() == reference.stored().keys()
    project.assert_tracked_once()
    litter = ("results/**/*.tmp*", "results/.work", "results/**/*.damaged", ".snakemake/scripts/*")
    assert not [path for pattern in litter for path in project.folder.glob(pattern)]


@pytest.mark.parametrize(
    "everything",
    [True, pytest.param(False, marks=pytest.mark.slow)],
    ids=["all processes", "only snakemake"],
)
def test_kills_at_random_moments(everything, tmp_path, reference):
    """Each project is killed again and again, later on average, until it gets through."""
    rng, left = random.Random(everything), int(os.environ.get("ATTNLAWS_KILLS", 4)) // 2
    while left:
        project, kept, reach = Project(tmp_path / str(left)), {}, 0.5
        while left:
            with project.start("run", "--cores", 2) as process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(rng.uniform(0.08, reach) * reference.seconds)
                    assert process.returncode == 0, process.stdout.read()
                    break
                stored = kill(project, process, everything)
                process.stdout.read()  # Until the orphans have ended too.
            assert kept.items() <= stored.items()
            kept, left, reach = project.stored(), left - 1, reach + 0.02
        finish(project, reference)
        assert kept.items() <= project.stored().items()


def test_orphans_of_a_killed_run_do_not_disturb_the_next(tmp_path, reference):
    project = Project(tmp_path)
    with project.start("run", "--cores", 2) as process:
        wait_until(lambda: any(project.results.glob(".work/*.data")), process)
        kill(project, process, everything=False)
        finish(project, reference)


def warm_process(process):
    """Return the process that the jobs are forked from, once it has started."""
    with suppress(psutil.Error):
        children = psutil.Process(process.pid).children()
        marks = re.compile("_schedule.warm|forkserver")
        return next((c for c in children if marks.search(" ".join(c.cmdline()))), None)


def training_log(project):
    return "".join(path.read_text() for path in project.results.glob("logs/train/*.log"))


ENDLESS = """\
  endless:
    model: attention
    problem: {dim: 16, sample_ratio: 1, target: {kind: power_law, exponent: 1}, weight_decay: 0.1}
    training: {tolerance: 1e-30, max_steps: 1000000}
    repeats: 1
"""


@pytest.mark.parametrize("with_its_parent", [False, True])
def test_a_job_that_the_system_kills_is_lost_alone(with_its_parent, finished, reference):
    finished.configure(SMALL + ENDLESS)
    (finished.results / f"runs/{finished.summary().key.values[0, 0]}.nc").unlink()
    summaries = [f"results/studies/{name}/summary.nc" for name in ("endless", "small")]
    logs = set(finished.results.glob("logs/train/*.log"))
    for log in logs:
        log.unlink()
    with finished.start("run", *summaries, "--cores", 1, "--prioritize", summaries[0]) as process:
        wait_until(lambda: "started" in training_log(finished), process)
        (job,) = (warm := warm_process(process)).children()
        for victim in [warm, job] if with_its_parent else [job]:
            victim.kill()
        output = process.communicate()[0]
    assert process.returncode == 1
    assert "Stopped early" in output
    (log,) = set(finished.results.glob("logs/train/*.log")) - logs
    assert str(log.relative_to(finished.folder)) in output
    ((key,),) = json.loads((finished.results / "studies/endless/study.json").read_text())[
        "simulations"
    ]
    assert log.read_text().endswith(f"train {key} started\n")
    assert finished.stored(["runs"]).keys() == reference.stored(["runs"]).keys()
    assert finished.numbers().equals(reference.numbers())


@pytest.mark.parametrize("moment", ["first imports", "training"])
def test_ctrl_c_ends_in_plain_words(moment, tmp_path):
    project = Project(tmp_path, cold=moment == "first imports")
    with project.start("run", "--cores", 1) as process:
        if moment == "training":
            wait_until(lambda: any(project.results.glob("logs/train/*.log")), process)
        else:
            wait_until(lambda: warm_process(process), process)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode
    assert "Stopped early" in output
    assert not re.search("Traceback|Error|Exception|KeyboardInterrupt", output), output


@pytest.mark.parametrize("moment", [".*.tmp-journal", "mlartifacts/*/*"])
@pytest.mark.slow
def test_a_kill_while_mlflow_creates_its_database_or_logs_its_first_run(
    moment, tmp_path, reference
):
    project = Project(tmp_path)
    with project.start("run", "--cores", 2) as process:
        wait_until(lambda: any(project.results.glob(moment)), process)
        kept = kill(project, process)
    finish(project, reference)
    assert kept.items() <= project.stored().items()


def test_a_second_run_is_told_and_generated_data_do_not_pile_up(tmp_path, reference):
    project, most = Project(tmp_path, SMALL + "batch_seconds: 0.2\n"), 0
    with project.start("run", "--cores", 2) as process:
        wait_until(lambda: any(project.results.glob("studies/*/study.json")), process)
        with project.start("run") as second:
            while process.poll() is None:
                with suppress(FileNotFoundError):
                    most = max(most, len(list(project.results.glob(".work/*.data"))))
                time.sleep(0.02)
            assert "another run is working in" in second.stdout.read()
    assert (process.returncode, second.returncode) == (0, 1)
    assert 1 <= most <= 2
    assert project.numbers().equals(reference.numbers())
