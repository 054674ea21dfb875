"""Has Snakemake start its local jobs in the warm process.

Snakemake writes a job's script as always, and only the call that starts an interpreter on it is
replaced. It has no hook for that, and an interpreter that only handed the job over would first
import Snakemake, which takes longer than many jobs.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attnlaws._schedule import imports
from attnlaws._schedule.warm import WarmProcess
from attnlaws._schedule.workload import Workload


@contextmanager
def forked_jobs(work: Workload) -> Iterator[None]:
    """Within this, a job on one thread and in Snakemake's own environment is a fork."""
    from snakemake.script import PythonScript

    warm, start_interpreter = WarmProcess(), PythonScript.execute_script

    def execute_script(job: Any, fname: str, edit: bool = False) -> None:
        elsewhere = job.conda_env or job.container_img or job.env_modules
        # The system libraries of macOS are not safe to use in a fork.
        if elsewhere or job.threads != 1 or sys.platform != "linux":
            start_interpreter(job, fname, edit)
            return
        modules = imports.needed(work, job.rulename, job.wildcards)
        if status := warm.run(fname, modules, job.resources.tmpdir):
            raise subprocess.CalledProcessError(status, fname)

    PythonScript.execute_script = execute_script
    try:
        yield
    finally:
        PythonScript.execute_script = start_interpreter
        warm.close()
