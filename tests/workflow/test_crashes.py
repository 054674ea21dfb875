"""Set ATTNLAWS_KILLS to try more random moments than the two that run by default."""

import os
import random
import signal
import time
from contextlib import suppress

import pytest
from project import SMALL, Project

from attnlaws import load


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)


def kill_and_finish(project, process, reference, everything=True):
    """Kill the whole process group, or only Snakemake so that its jobs live on as orphans."""
    with suppress(ProcessLookupError):
        (os.killpg if everything else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    finished = project.stored()
    assert all(load(project.results / path).converged.dtype == bool for path in finished)
    project.run()
    assert project.numbers().equals(reference.numbers())
    assert finished.items() <= project.stored().items()
    project.assert_tracked_once()


@pytest.mark.parametrize("trial", range(int(os.environ.get("ATTNLAWS_KILLS", 2))))
def test_a_kill_at_a_random_moment(trial, tmp_path, reference):
    project = Project(tmp_path)
    with project.start("run", "--cores", 2) as process:
        time.sleep(random.Random(trial).uniform(0.05, 0.95) * reference.seconds)
        kill_and_finish(project, process, reference, everything=trial % 2 == 0)


@pytest.mark.parametrize("moment", [".*.tmp-journal", "mlartifacts/*/*"])
def test_a_kill_while_mlflow_creates_its_database_or_logs_its_first_run(
    moment, tmp_path, reference
):
    project = Project(tmp_path)
    with project.start("run", "--cores", 2) as process:
        wait_until(lambda: any(project.results.glob(moment)), process)
        kill_and_finish(project, process, reference)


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
