"""The slow imports of each job, which the warm process makes for it.

A module that is missing here costs only time: each job then imports it for itself.
"""

from collections.abc import Mapping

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
        "matplotlib.backends.backend_agg",
        "matplotlib.backends.backend_pdf",
        *_LOADING,
    ),
    "track_runs": _TRACKING,
    "track": _TRACKING,
}
#: By model and rule.
STAGES = {
    ("attention", "train"): ("attnlaws._models.attention.training.run",),
    ("attention", "spectrum"): ("attnlaws._models.attention.measure", "scipy.optimize"),
    ("attention", "theory"): ("attnlaws._models.attention.theory.predict", "scipy.optimize"),
    ("pooling", "train"): ("attnlaws._models.pooling.simulation",),
    ("pooling", "spectrum"): ("attnlaws._models.pooling.simulation",),
    ("pooling", "theory"): ("attnlaws._models.pooling.theory", "scipy.optimize"),
}


def needed(work: Workload, rule: str, wildcards: Mapping[str, str]) -> tuple[str, ...]:
    """Return a job's modules. A batch that finds all its results stored needs no numerics."""
    if rule not in forcing.OUTPUTS:
        return EVERY_JOB + VIEWS.get(rule, ())
    batch = work.batches[wildcards["batch"]]
    if unstored(work, [batch]) or forcing.is_forced(work.store, batch.name, [rule]):
        return EVERY_JOB + STAGES.get((batch.runs[0].model.name, rule), ())
    return EVERY_JOB
