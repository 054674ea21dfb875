# Plans the jobs from the config, and gives the rules their inputs, params and resources.

import functools
import logging
import os
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from attnlaws._config import figures
from attnlaws._schedule import capacity, forcing, invocation, progress
from attnlaws._schedule.workload import Workload
from attnlaws._store.layout import Store
from attnlaws._tracking.destination import remote_uri, without_password

EMBEDDED = invocation.is_embedded(workflow, SNAKEFILE)
# Snakemake puts a module's `prefix` before the paths in rules, but jobs open files of their own.
RESULTS = str(workflow.modifier.modify_path("results/"))
STORE = Store(Path(RESULTS))
ENVIRONMENT = "../../envs/environment.yaml"

# Snakemake's own --quiet hides errors too.
if os.environ.pop(invocation.BRIEF_VARIABLE, None):
    logger.addFilter(lambda record: record.levelno >= logging.WARNING)


def plan_work():
    """Return the config's jobs. A cluster job, which reads this file again, needs only its own plan."""
    if not workflow.is_main_process:
        return None
    try:
        document = invocation.read_config(workflow, config if EMBEDDED else None)
        work = Workload(capacity.checked_plan(document), STORE, without_password(remote_uri()))
        if not workflow.output_settings.dryrun:
            work.write_plans()
    except (ValueError, OSError) as error:
        raise WorkflowError(str(error)) from None
    return work


WORK = plan_work()


@functools.cache
def read_request():
    """Targets and force flags are known only once Snakemake builds its graph."""
    forcing.announce(STORE, workflow.dag_settings, workflow.rules)
    try:
        invocation.enter(workflow, WORK, EMBEDDED)
    except (ValueError, OSError) as error:
        raise WorkflowError(str(error)) from None
    invocation.share_gpu(workflow, WORK)
    if not EMBEDDED:
        print(invocation.forecast(workflow, WORK), file=sys.stderr)


def run_if(outdated, output):
    """Have a job run. Snakemake treats an output that a killed job left incomplete in the same way."""
    if WORK:
        read_request()
        if outdated():
            workflow.dag.forcefiles.add(output.as_posix())
    return []


def unless_current(receipt):
    """Return an input function that adds no file, but has the job run if its receipt does not hold."""

    def check(wildcards):
        path = STORE.root / receipt.format(**wildcards)
        return run_if(lambda: not WORK.is_current(path), path)

    return check


def unless_all_stored(wildcards):
    """The same for generated data, which are needed as soon as any run must be trained."""
    return run_if(lambda: WORK.needs_data(wildcards.batch), STORE.data(wildcards.batch))


def study_of(wildcards):
    if wildcards.study not in WORK.plan.studies:
        raise WorkflowError(f"the config has no study {wildcards.study!r}")
    return WORK.plan.studies[wildcards.study]


def in_results(paths):
    return [f"results/{path.relative_to(STORE.root).as_posix()}" for path in paths]


def finished(batches):
    return in_results(WORK.batch_receipts(batch)[-1] for batch in batches)


def batches_of_study(wildcards):
    return finished(WORK.batches_of(study_of(wildcards).name))


def made_by_rules(wildcards):
    """Return a study's own files as far as a rule makes them. `local` keeps a module's prefix off."""
    paths = map(os.path.normpath, study_of(wildcards).named_inputs())
    return [local(path) for path in paths if any(rule.is_producer(path) for rule in workflow.rules)]


def all_batches(wildcards):
    return finished(WORK.batches.values())


def summary_to_fit(wildcards):
    if not study_of(wildcards).study.fit:
        raise WorkflowError(f"the study {wildcards.study!r} has no fit")
    return f"results/studies/{wildcards.study}/summary.nc"


def sources_of_figure(wildcards):
    study, folder = study_of(wildcards), f"results/studies/{wildcards.study}"
    if wildcards.figure not in study.figures:
        raise WorkflowError(f"the study {study.name!r} has no figure {wildcards.figure!r}")
    return [f"{folder}/summary.nc"] + [f"{folder}/fit.nc"] * bool(study.study.fit)


def all_views(wildcards):
    return in_results(path for name in WORK.plan.studies for path in WORK.views(name))


def results_folder(wildcards):
    return RESULTS


def identity(wildcards):
    return WORK.identities[wildcards.study]


def caption(wildcards):
    return figures.caption(study_of(wildcards).instructions, wildcards.figure)


def request(resource):
    def amount(wildcards, attempt):
        if not WORK:
            return capacity.resources(capacity.planned_batch(STORE, wildcards.batch), attempt)[
                resource
            ]
        limit = WORK.plan.config.time_limit_minutes
        return capacity.resources(WORK.batches[wildcards.batch], attempt, limit)[resource]

    return amount


def early_tracking(wildcards):
    """A second sync pays for its imports only if there are many runs."""
    return ["results/.receipts/track_runs"] * (len(WORK.plan.runs) > 100)
