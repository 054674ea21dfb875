"""Prepares the results folder and the user for what Snakemake was asked to do."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from attnlaws._config.sources import DEFAULT_CONFIG, from_files, from_host
from attnlaws._core.bundle import workflow_folder
from attnlaws._core.validation import Document
from attnlaws._schedule import progress
from attnlaws._schedule.room import make_room
from attnlaws._schedule.session import Session
from attnlaws._schedule.snakemake_internals import Invocation
from attnlaws._schedule.unused import note_source
from attnlaws._schedule.workload import Workload
from attnlaws._store.lock import lock_results

#: `attnlaws run` names its config here, because Snakemake would parse a --configfile unguarded.
CONFIG_VARIABLE = "ATTNLAWS_CONFIG"
#: Set by `attnlaws run` to leave out Snakemake's lines about every job.
BRIEF_VARIABLE = "ATTNLAWS_BRIEF"
# The locks of a module's results, which last as long as its host's process.
_HELD: dict[Path, BinaryIO] = {}


def is_embedded(asked: Invocation, snakefile: str) -> bool:
    """Tell whether another Snakefile uses ours as a module, or includes it."""
    return asked.main_snakefile.resolve() != Path(snakefile).resolve()


def _config_files(asked: Invocation) -> list[Path]:
    """Return the given files, or else the default. The two never mix."""
    named = [Path(os.environ[CONFIG_VARIABLE])] if CONFIG_VARIABLE in os.environ else []
    default = DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else workflow_folder() / DEFAULT_CONFIG
    return [*named, *asked.config_files] or [default]


def read_config(asked: Invocation, hosted: Mapping[str, Any] | None) -> Document:
    """Return the config that a host workflow hands over, or else that of the command line."""
    if hosted:
        return from_host(hosted)
    return from_files(_config_files(asked), asked.config_overrides)


def forecast(asked: Invocation, work: Workload) -> str:
    """Say what is about to be done, for the studies whose files are asked for, or else for all."""
    studies, wanted = list(work.plan.studies), work.studies_asked(asked.targets)
    if asked.forces_all or asked.forced:
        return "Forced jobs compute their results again, also those that are stored."
    if all(map(work.is_current, work.expected)):
        return "Everything is up to date.\n" + progress.closing_words(work, studies, True)
    inputs = (path for name in wanted for path in work.plan.studies[name].inputs())
    absent = [f"\nWarning: there is no file {path}" for path in inputs if not path.exists()]
    return progress.forecast(work, wanted, asked.cores) + "".join(absent)


def _source(asked: Invocation) -> str:
    """What several files or --config add up to cannot be read again later."""
    paths = _config_files(asked)
    whole = len(paths) == 1 and "studies" not in asked.config_overrides
    return os.path.relpath(paths[0]) if whole else ""


def enter(asked: Invocation, work: Workload, embedded: bool) -> None:
    """Do what cannot wait for `start`, which neither a module nor a run without jobs reaches."""
    if not asked.runs_jobs:
        return
    asked.report_failed_submissions()
    if not embedded:
        note_source(work.store, _source(asked))
        return
    if work.store.root not in _HELD:
        _HELD[work.store.root] = lock_results(work.store)
        note_source(work.store, "", work.plan.studies)
    make_room(work, work.plan.studies)


def start(asked: Invocation, work: Workload) -> Session:
    """Take the results folder for the jobs that Snakemake is about to run."""
    batches = asked.wildcards("batch", only_pending=True) & work.batches.keys()
    studies = asked.wildcards("study")
    studies |= {study for name in batches for study in work.batches[name].studies[:1]}
    if held := _HELD.pop(work.store.root, None):
        held.close()
    named = [name for name in work.plan.studies if name in studies]
    return Session(work, batches, named, asked.cores, "" if held else _source(asked))


def keeps_data(asked: Invocation) -> bool:
    """Tell whether the user has asked for generated data, or for only part of the chain."""
    named = any(target.endswith((".data", ".trained")) for target in asked.targets)
    return named or asked.stops_early_or_keeps_temporary_files


def share_gpu(asked: Invocation, work: Workload) -> None:
    """Local jobs that need a GPU take turns, unless --resources gpu=N allows N at once."""
    devices = {run.cost.device for run in work.plan.runs.values()}
    if "cuda" in devices or ("auto" in devices and shutil.which("nvidia-smi")):
        asked.limit_local_jobs("gpu", 1)
