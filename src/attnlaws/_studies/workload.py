"""What one invocation of the workflow has to do, and its start and end. The Snakefile uses this.

The keys decide what is out of date, not timestamps or Snakemake's metadata. Anything out of date
is made to depend on a file whose name is new in each invocation.
"""

import math
import os
import shutil
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attnlaws import _files as files
from attnlaws._studies import status
from attnlaws._studies.batches import Batch, pack
from attnlaws._studies.capacity import check_disk, check_memory, machine_memory
from attnlaws._studies.document import Document, read_document
from attnlaws._studies.lock import lock_results
from attnlaws._studies.plan import Plan, make_plan
from attnlaws._studies.runs import Run
from attnlaws._studies.store import Store
from attnlaws._studies.tracked import is_tracked

#: `attnlaws run` names its config here, because Snakemake would parse a --configfile unguarded.
CONFIG_VARIABLE = "ATTNLAWS_CONFIG"
#: Set by `attnlaws run` to leave out Snakemake's lines about every job.
BRIEF_VARIABLE = "ATTNLAWS_BRIEF"


def _merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, Mapping)):
        return changes
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}


def read_config(given: Sequence[Path], overrides: Mapping[str, Any], default: Path) -> Document:
    """Read the given files, merged in order, or else the default. The two never mix."""
    named = [Path(os.environ[CONFIG_VARIABLE])] if CONFIG_VARIABLE in os.environ else []
    local = Path("config.yaml")
    document, *others = map(
        read_document, [*named, *given] or [local if local.exists() else default]
    )
    for other in others:
        document = Document(
            f"{document.source} and {other.source}", _merge(document.content, other.content)
        )
    if overrides:
        document.content = _merge(document.content, dict(overrides))
    return document


def checked_plan(document: Document) -> Plan:
    """Validate a config, down to the memory that each of its runs needs."""
    plan = make_plan(document)
    limit = 1e9 * (plan.config.memory_limit_gb or machine_memory() / 1e9)
    for name, study in plan.studies.items():
        try:
            for run in study.runs():
                check_memory(run, limit)
        except ValueError as error:
            fix = "or set memory_limit_gb if the jobs go to larger machines"
            raise document.error(("studies", name), f"{error}, {fix}") from None
    return plan


class Workload:
    """The missing runs of a plan, in batches, and the views that they make out of date."""

    def __init__(self, plan: Plan, store: Store, cores: int, cluster: bool) -> None:
        self.plan, self.store, self.cores = plan, store, cores
        self.token = uuid.uuid4().hex[:8]
        self.missing = {
            key: run for key, run in plan.runs.items() if not files.is_whole(store.result(run))
        }
        total = sum(run.cost.seconds for run in self.missing.values())
        seconds = (
            min(max(total / cores, 120), 600) if cluster else min(max(total / (3 * cores), 20), 300)
        )
        batches = pack(
            self.missing.values(), plan.config.batch_seconds or seconds, 1 if cluster else cores
        )
        self.batches = {f"{self.token}-{index}": batch for index, batch in enumerate(batches)}
        self._batch_of = {
            run.key: name for name, batch in self.batches.items() for run in batch.runs
        }
        self.stale = [
            name
            for name, study in plan.studies.items()
            if any(run.key in self.missing for run in study.runs())
            or not store.is_current(name, study.description["digest"])
        ]
        self.untracked = bool(self.stale) or not is_tracked(store)
        self.unreported = bool(self.stale) or not store.is_reported(list(plan.studies))

    def batches_of(self, study: str) -> list[str]:
        """Return the batches that a study waits for."""
        runs = self.plan.studies[study].runs()
        return sorted({self._batch_of[run.key] for run in runs if run.key in self.missing})

    def start(self) -> None:
        """Take the folder, clear what an earlier invocation left, and write the jobs' instructions."""
        store = self.store
        self._lock = lock_results(store)
        shutil.rmtree(store.work, ignore_errors=True)
        for pattern in (".*.tmp*", "*/.*.tmp", "studies/*/.*.tmp"):
            for litter in store.root.glob(pattern):
                with suppress(FileNotFoundError):
                    if time.time() - litter.stat().st_mtime > 600:  # Else someone may be writing.
                        litter.unlink()
        check_disk(store, list(self.batches.values()), self.cores)
        for key in self.missing:
            store.failure(key).unlink(missing_ok=True)  # Failed runs are tried again.
        for name, batch in self.batches.items():
            files.write_json(store.manifest(name), [run.settings() for run in batch.runs])
        for name in self.stale:
            store.stamp(name).unlink(missing_ok=True)
            study = self.plan.studies[name]
            files.write_json(
                store.description(name), study.description | {"points": study.point_settings()}
            )
        self._progress = status.Progress(store, list(self.missing.values()))

    def end(self, success: bool) -> None:
        """Remove the temporary files, and say how it went."""
        self._progress.close()
        shutil.rmtree(self.store.work, ignore_errors=True)
        print(status.closing_words(self.store, list(self.plan.studies), success), file=sys.stderr)
        self._lock.release()

    def forecast(self) -> str:
        """Say what is about to be done."""
        if not (self.untracked or self.unreported):
            return "Everything is up to date.\n" + status.closing_words(
                self.store, list(self.plan.studies), True
            )
        return status.forecast(self.plan, list(self.batches.values()), self.cores)


def resources(store: Store, workload: Workload | None, batch: str, attempt: int) -> dict[str, int]:
    """Return a batch's request to a scheduler. It doubles with each attempt.

    A cluster job reads the Snakefile again without a workload, and uses the manifest.
    """
    if workload:
        found = workload.batches[batch]
    else:
        found = Batch([Run.from_settings(s) for s in files.read_json(store.manifest(batch))])
    growth = 2 ** (attempt - 1)
    return {
        "mem_mb": math.ceil((1.3 * found.memory + 3e8) / 1e6) * growth,
        "runtime": math.ceil(3 + 4 * found.seconds / 60) * growth,
        "short_runtime": math.ceil(2 + found.seconds / 60) * growth,
        "gpu": int(found.wants_gpu),
    }
