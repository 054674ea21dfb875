"""Has Snakemake start its local jobs in the warm process.

Snakemake writes a job's script as always, and only the call that starts an interpreter on it is
replaced. It has no hook for that, and an interpreter that only handed the job over would first
import Snakemake, which takes longer than many jobs.
"""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from attnlaws._schedule import imports
from attnlaws._schedule.snakemake_internals import Script, scripts_run_by
from attnlaws._schedule.warm import WarmProcess
from attnlaws._schedule.workload import Workload


@contextmanager
def forked_jobs(work: Workload) -> Iterator[None]:
    """Within this, a job on one thread and in Snakemake's own environment is a fork."""
    if sys.platform != "linux":  # The system libraries of macOS are not safe to use in a fork.
        yield
        return

    def run(script: Script) -> int:
        modules = imports.needed(work, script.rule, script.wildcards)
        return warm.run(script.path, modules, script.temporary_folder)

    with closing(WarmProcess()) as warm, scripts_run_by(run):
        yield
