# Plans the jobs from the config, and gives the rules their inputs, params and resources.

import functools
import os
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

from attnlaws._report.captions import kind_of
from attnlaws._schedule import capacity, forcing, invocation, room
from attnlaws._schedule.snakemake_internals import Invocation, show_only_warnings
from attnlaws._schedule.workload import Workload
from attnlaws._store.layout import Store
from attnlaws._tracking.destination import remote_uri, without_password

ASKED = Invocation(workflow)
EMBEDDED = invocation.is_embedded(ASKED, SNAKEFILE)
# Snakemake puts a module's `prefix` before the paths in rules, but jobs open files of their own.
RESULTS = ASKED.with_prefix("results/")
STORE = Store(Path(RESULTS))
ENVIRONMENT = "../../envs/environment.yaml"

if os.environ.pop(invocation.BRIEF_VARIABLE, None):
    show_only_warnings()


def plan_work():
    """Return the config's jobs. A cluster job, which reads this file again, needs only its own plan."""
    if not ASKED.is_main_process:
        return None
    try:
        document = invocation.read_config(ASKED, config if EMBEDDED else None)
        work = Workload(capacity.checked_plan(document), STORE, without_password(remote_uri()))
        if not ASKED.is_dry_run:
            room.refuse_if_taken(work)
            work.write_plans()
    except (ValueError, OSError) as error:
        raise WorkflowError(str(error)) from None
    return work


WORK = plan_work()


@functools.cache
def read_request():
    """Targets and force flags are known only once Snakemake builds its graph."""
    forcing.announce(STORE, ASKED)
    try:
        invocation.enter(ASKED, WORK, EMBEDDED)
    except (ValueError, OSError) as error:
        raise WorkflowError(str(error)) from None
    invocation.share_gpu(ASKED, WORK)
    if not EMBEDDED:
        print(invocation.forecast(ASKED, WORK), file=sys.stderr)


def run_if(outdated, output):
    """Have a job run if its output is outdated, and add no input."""
    if WORK:
        read_request()
        if outdated():
            ASKED.make_again(output)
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
    return [local(path) for path in paths if ASKED.has_rule_for(path)]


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
    return [f"{folder}/summary.nc"] + ([f"{folder}/fit.nc"] if study.study.fit else [])


def all_views(wildcards):
    return in_results(path for name in WORK.plan.studies for path in WORK.views(name))


def results_folder(wildcards):
    return RESULTS


def identity(wildcards):
    return WORK.identities[wildcards.study]


def caption(wildcards):
    return kind_of(study_of(wildcards).instructions.summary_settings(), wildcards.figure).caption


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
    return ["results/.receipts/track_runs"] if len(WORK.plan.runs) > 100 else []
