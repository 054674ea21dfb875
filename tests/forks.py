"""Runs commands in forks of one interpreter that has the libraries loaded.

Imports are two thirds of a small run. A fork has its own process group, folder, environment and
output, so it can be killed and read like any other process.
"""

import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.reduction import recv_handle, send_handle

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(
            "pytest",
            "snakemake.cli",
            "snakemake.script",
            "snakemake.workflow",
            "snakemake.executors.local",
        ),
        *("snakemake_executor_plugin_slurm", "snakemake_executor_plugin_slurm_jobstep"),
        *("torch", "xarray", "netCDF4", "scipy.optimize", "scipy.stats", "scipy.interpolate"),
        *("matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"),
        *("mlflow.tracking", "mlflow.store.tracking.sqlalchemy_store", "alembic.command"),
        *(
            "mlflow.store.model_registry.sqlalchemy_store",
            "mlflow.store.workspace.sqlalchemy_store",
        ),
        *("attnlaws._cli", "attnlaws._report.page", "attnlaws._summaries.collect"),
        *("attnlaws._models.attention.training.run", "attnlaws._models.attention.theory.predict"),
        *("attnlaws._report.figures", "snakemake.report", "nbformat", "sqlalchemy.dialects.sqlite"),
    ]
)


class _JobServer:
    """The workflow's warm process, forked before Snakemake starts its threads."""

    def __init__(self, warm):
        self._warm, self._start_afresh = warm, warm._start_server
        self._orders, theirs = multiprocessing.Pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                self._orders.close()
                os.environ.update(theirs.recv())
                os.dup2(recv_handle(theirs), sys.stdin.fileno())
                gc.disable()
                warm.serve()
            finally:
                os._exit(0)
        theirs.close()
        warm._start_server = self._start

    def _start(self, requests):
        self._warm._start_server = self._start_afresh
        self._orders.send(dict(os.environ))
        send_handle(self._orders, requests.fileno(), self._pid)
        return self

    def poll(self, options=os.WNOHANG):
        with suppress(ChildProcessError):
            if not os.waitpid(self._pid, options)[0]:
                return None
        return 0

    def wait(self):
        return self.poll(0)


@contextmanager
def every_script_forked():
    """For a host workflow, whose jobs would each start an interpreter."""
    from attnlaws._schedule.snakemake_internals import scripts_run_by
    from attnlaws._schedule.warm import WarmProcess

    warm = WarmProcess()
    try:
        with scripts_run_by(lambda script: warm.run(script.path, (), script.temporary_folder)):
            yield
    finally:
        warm.close()


def _main(output, arguments, folder, environment, setting):
    from attnlaws._schedule import warm

    gc.freeze()
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output.fileno(), stream.fileno())
    output.close()
    print(flush=True)  # It can now be killed as a group.
    with setting():
        _JobServer(warm)
        match arguments:
            case ["-m", module, *rest]:
                sys.argv = [module, *rest]
                runpy.run_module(module, run_name="__main__", alter_sys=True)
            case ["-c", code]:
                exec(code, {"__name__": "__main__"})


class Fork:
    """Like a Popen of `python -m ...` or `python -c ...`. `setting` is a context to run it in."""

    def __init__(self, arguments, folder, environment, setting=nullcontext):
        ours, theirs = _FORKS.Pipe(duplex=False)
        with ours, theirs:
            work = (theirs, arguments, folder, environment, setting)
            self._process = _FORKS.Process(target=_main, args=work)
            self._process.start()
            self.stdout = os.fdopen(os.dup(ours.fileno()), encoding="utf-8")
        self.pid = self._process.pid
        self.stdout.readline()

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("a fork", timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor() as pool:
            output = pool.submit(self.stdout.read)
            try:
                self.wait(timeout)
            except subprocess.TimeoutExpired:
                os.killpg(self.pid, signal.SIGKILL)
                raise
            return output.result(), None

    def terminate(self):
        self._process.terminate()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind and self.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.stdout.close()
        self.wait()
