# Plans the work from the config, and gives the rules their inputs and resources.

import logging
import os
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from attnlaws._studies import workload
from attnlaws._studies.store import Store

STORE = Store()
WORK = STORE.work.as_posix()
ENVIRONMENT = "../../envs/environment.yaml"

# Snakemake's own --quiet hides errors too.
if os.environ.pop(workload.BRIEF_VARIABLE, None):
    logger.addFilter(lambda record: record.levelno >= logging.WARNING)


def plan_work():
    """Return this invocation's work. A cluster job, which reads this file again, needs no plan."""
    if workflow.remote_exec:
        return None
    try:
        document = workload.read_config(
            workflow.config_settings.configfiles,
            workflow.config_settings.config,
            Path(workflow.basedir) / "config.yaml",
        )
        plan = workload.checked_plan(document)
    except ValueError as error:
        raise WorkflowError(str(error)) from None
    # The executor is not known yet, but only a cluster run has a number of jobs of its own.
    cores, jobs = workflow.resource_settings.cores or 1, workflow.resource_settings.nodes
    cluster = jobs not in (None, cores)
    work = workload.Workload(plan, STORE, min(jobs, 500) if cluster else cores, cluster)
    print(work.forecast(), file=sys.stderr)
    return work


LOAD = plan_work()


onstart:
    try:
        LOAD.start()
    except (ValueError, OSError) as error:
        raise WorkflowError(str(error)) from None


onsuccess:
    LOAD.end(success=True)


onerror:
    LOAD.end(success=False)


def marker(name):
    return f"{WORK}/{LOAD.token}.{name}"


def batch_markers(batches):
    stage = {True: "solved", False: "measured"}
    return [f"{WORK}/{batch}.{stage[LOAD.batches[batch].is_theory]}" for batch in batches]


def targets():
    if LOAD is None:
        return []
    wanted = ["results/report.html"] + [marker("tracked-all")] * LOAD.untracked
    if LOAD.untracked or LOAD.unreported:
        # Snakemake makes a missing input only if it is asked for by name.
        wanted += [marker("start"), *batch_markers(LOAD.batches)]
    return wanted


def stale_figures():
    return [f"results/studies/{study}/figures" for study in LOAD.stale]


def report_inputs(wildcards):
    return stale_figures() + [marker("start")] * LOAD.unreported


def study_inputs(wildcards):
    if wildcards.study not in LOAD.plan.studies:
        raise WorkflowError(f"the config has no study {wildcards.study!r}")
    if wildcards.study not in LOAD.stale:
        return []
    return [marker("start"), *batch_markers(LOAD.batches_of(wildcards.study))]


def fit_if_any(wildcards):
    wanted = LOAD.plan.studies[wildcards.study].study.fit
    return [f"results/studies/{wildcards.study}/fit.nc"] if wanted else []


def tracking_inputs(wildcards):
    """Sync after the theory and after the runs too, so that little is left for the very end."""
    theory = [name for name, batch in LOAD.batches.items() if batch.is_theory]
    if wildcards.phase == "theory":
        return batch_markers(theory)
    if wildcards.phase == "runs":
        return batch_markers(LOAD.batches) + [marker("tracked-theory")] * bool(theory)
    return stale_figures() + [marker("tracked-runs")] * (len(LOAD.missing) > 100)


def request(resource):
    def amount(wildcards, attempt):
        return workload.resources(STORE, LOAD, wildcards.batch, attempt)[resource]

    return amount
