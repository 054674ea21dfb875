"""The slow imports of each job, which the warm process makes for it.

A module that is missing here costs only time: each job then imports it for itself.
"""

from collections.abc import Mapping

from attnlaws._report.registry import drawing_modules
from attnlaws._schedule import forcing
from attnlaws._schedule.progress import unstored
from attnlaws._schedule.workload import Workload

EVERY_JOB = ("snakemake.io", "attnlaws._schedule.stages", "netCDF4")
_LOADING = ("xarray",)
_TRACKING = ("attnlaws._tracking.sync",)
VIEWS = {
    "collect": ("attnlaws._summaries.collect",),
    "fit": ("attnlaws._summaries.fitting", *_LOADING),
    "plot": (
        "attnlaws._report.figures",
        *drawing_modules(),
        "matplotlib.backends.backend_agg",
        "matplotlib.backends.backend_pdf",
        *_LOADING,
    ),
    "track_runs": _TRACKING,
    "track": _TRACKING,
}


def needed(work: Workload, rule: str, wildcards: Mapping[str, str]) -> tuple[str, ...]:
    """Return a job's modules. A batch that finds all its results stored needs no numerics."""
    if rule not in forcing.OUTPUTS:
        return EVERY_JOB + VIEWS.get(rule, ())
    batch = work.batches[wildcards["batch"]]
    if unstored(work, [batch]) or forcing.is_forced(work.store, batch.name, [rule]):
        return EVERY_JOB + batch.runs[0].method.stages[rule]
    return EVERY_JOB
