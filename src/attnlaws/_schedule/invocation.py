"""Reads what Snakemake was asked to do. The Snakefile hands over its `workflow` object."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from attnlaws._config.sources import DEFAULT_CONFIG, from_files, from_host
from attnlaws._core.bundle import workflow_folder
from attnlaws._core.validation import Document
from attnlaws._schedule import progress
from attnlaws._schedule.session import Session
from attnlaws._schedule.unused import note_source
from attnlaws._schedule.workload import Workload
from attnlaws._store.lock import lock_results

#: `attnlaws run` names its config here, because Snakemake would parse a --configfile unguarded.
CONFIG_VARIABLE = "ATTNLAWS_CONFIG"
#: Set by `attnlaws run` to leave out Snakemake's lines about every job.
BRIEF_VARIABLE = "ATTNLAWS_BRIEF"
# The locks of a module's results, which last as long as its host's process.
_HELD: dict[Path, BinaryIO] = {}


def is_embedded(workflow: Any, snakefile: str) -> bool:
    """Tell whether another Snakefile uses ours as a module, or includes it."""
    return Path(workflow.main_snakefile).resolve() != Path(snakefile).resolve()


def _config_files(workflow: Any) -> list[Path]:
    """Return the given files, or else the default. The two never mix."""
    named = [Path(os.environ[CONFIG_VARIABLE])] if CONFIG_VARIABLE in os.environ else []
    default = DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else workflow_folder() / DEFAULT_CONFIG
    return [*named, *workflow.config_settings.configfiles] or [default]


def read_config(workflow: Any, hosted: Mapping[str, Any] | None) -> Document:
    """Return the config that a host workflow hands over, or else that of the command line."""
    if hosted:
        return from_host(hosted)
    return from_files(_config_files(workflow), workflow.config_settings.config)


def _cores(workflow: Any) -> int:
    settings = workflow.resource_settings
    return int(min(max(settings.cores or 1, settings.nodes or 1), 500))


def forecast(workflow: Any, work: Workload) -> str:
    """Say what is about to be done, for the studies whose files are asked for, or else for all."""
    settings, studies = workflow.dag_settings, list(work.plan.studies)
    asked = work.studies_asked(settings.targets)
    if settings.forceall or settings.forcerun or settings.forcetargets:
        return "Forced jobs compute their results again, also those that are stored."
    if all(map(work.is_current, work.expected)):
        return "Everything is up to date.\n" + progress.closing_words(work, studies, True)
    inputs = (path for name in asked for path in work.plan.studies[name].inputs())
    absent = [f"\nWarning: there is no file {path}" for path in inputs if not path.exists()]
    return progress.forecast(work, asked, _cores(workflow)) + "".join(absent)


def _source(workflow: Any) -> str:
    """What several files or --config add up to cannot be read again later."""
    paths = _config_files(workflow)
    whole = len(paths) == 1 and "studies" not in workflow.config_settings.config
    return os.path.relpath(paths[0]) if whole else ""


def enter(workflow: Any, work: Workload, embedded: bool) -> None:
    """Do what cannot wait for `start`, which neither a module nor a run without jobs reaches."""
    if not workflow.executor_plugin or workflow.output_settings.dryrun:
        return
    if not embedded:
        note_source(work.store, _source(workflow))
    elif work.store.root not in _HELD:
        _HELD[work.store.root] = lock_results(work.store)
        note_source(work.store, "", work.plan.studies)


def start(workflow: Any, work: Workload) -> Session:
    """Take the results folder for the jobs that Snakemake is about to run."""
    jobs = [job.wildcards_dict for job in workflow.dag.needrun_jobs()]
    batches = {job.get("batch") for job in jobs} & work.batches.keys()
    studies = {job.wildcards_dict.get("study") for job in workflow.dag.jobs}
    studies |= {study for name in batches for study in work.batches[name].studies[:1]}
    if held := _HELD.pop(work.store.root, None):
        held.close()
    named = [name for name in work.plan.studies if name in studies]
    return Session(work, batches, named, _cores(workflow), "" if held else _source(workflow))


def keeps_data(workflow: Any) -> bool:
    """Tell whether the user has asked for generated data, or for only part of the chain."""
    settings = workflow.dag_settings
    named = any(target.endswith((".data", ".trained")) for target in settings.targets)
    return bool(named or settings.until or settings.omit_from or workflow.storage_settings.notemp)


def share_gpu(workflow: Any, work: Workload) -> None:
    """Local jobs all use the first GPU, so they take turns unless --resources gpu=N allows more."""
    plugin = workflow.executor_plugin
    if plugin and plugin.common_settings.local_exec and "gpu" not in workflow.global_resources:
        devices = {run.cost.device for run in work.plan.runs.values()}
        if "cuda" in devices or ("auto" in devices and shutil.which("nvidia-smi")):
            workflow.register_resource("gpu", 1)
