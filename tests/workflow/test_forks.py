"""Local jobs are forks of one warm process, and behave like processes of their own."""

import importlib.util
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from project import SMALL

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._schedule import imports
from attnlaws._schedule.batches import pack
from attnlaws._schedule.warm import WarmProcess


@pytest.fixture
def run(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    def run_code(code, modules=()):
        (script := tmp_path / f"{hash(code)}.py").write_text(code)
        return warm.run(str(script), modules, str(tmp_path))

    before = set(psutil.Process().children())
    with closing(WarmProcess()) as warm:
        yield run_code
    assert set(psutil.Process().children()) <= before


def test_a_job_has_its_own_status_output_and_state(run, capfd):
    assert run("import sys; sys.left = 1; print('out'); sys.exit('err')") == 1
    assert capfd.readouterr() == ("out\n", "err\n")
    assert run("import sys; sys.exit(3 + hasattr(sys, 'left'))") == 3
    assert run("import os; os.kill(os.getpid(), 9)") == -signal.SIGKILL
    assert run("import missing", ["missing"]) == 1
    assert "No module named 'missing'" in capfd.readouterr().err


def test_a_job_has_one_thread_and_its_temporary_folder(run, capfd, tmp_path):
    code = """
import os, tempfile, numpy
numpy.ones((300, 300)) @ numpy.ones((300, 300))
print(len(os.listdir("/proc/self/task")), os.environ["OMP_NUM_THREADS"], tempfile.gettempdir())
"""
    assert run(code) == 0
    assert capfd.readouterr().out == f"1 1 {tmp_path}\n"


def test_jobs_run_side_by_side(run, tmp_path):
    fifo = str(tmp_path / "fifo")  # Neither end opens before the other.
    assert run(f"import os; os.mkfifo({fifo!r})") == 0
    jobs = [f"open({fifo!r}, {mode!r}); exit({status})" for mode, status in (("r", 4), ("w", 5))]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, jobs)) == [4, 5]


def test_every_listed_module_exists():
    batches = pack(make_plan(parse_document(SMALL, "test")))
    stages = [modules for batch in batches for modules in batch.runs[0].method.stages.values()]
    for modules in (imports.EVERY_JOB, *imports.VIEWS.values(), *stages):
        assert all(map(importlib.util.find_spec, modules))


def test_jobs_that_find_their_results_import_no_numerics(finished):
    finished.cold = True
    finished.configure(SMALL + "batch_seconds: 0.5")
    assert finished.imports_of_a_run("results/studies/small/summary.nc").keys() == {"netCDF4"}
