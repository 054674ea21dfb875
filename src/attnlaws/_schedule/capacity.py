"""What work needs: it is refused if the memory or the disk cannot hold it, and requested if remote."""

import math
import shutil
from collections.abc import Iterable, Sequence
from functools import lru_cache

from attnlaws._config.plan import Plan, make_plan
from attnlaws._config.schema import MOST_MINUTES
from attnlaws._core.machine import check_memory, machine_memory
from attnlaws._core.validation import Document
from attnlaws._schedule.batches import Batch
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._store.runs import run_from

_LEAST_FREE = 5e6
#: The host's memory that CUDA's context, its libraries and their kernels take, in MB.
_CUDA_MB = 4000


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def checked_plan(document: Document) -> Plan:
    """Validate a config, down to the memory that each of its runs needs."""
    plan = make_plan(document)
    limit = 1e9 * (plan.config.memory_limit_gb or machine_memory() / 1e9)
    for name, study in plan.studies.items():
        try:
            for run in study.runs():
                check_memory(run.problem.dim, run.cost.memory, limit)
        except ValueError as error:
            fix = "or set memory_limit_gb if the jobs go to larger machines"
            raise document.error(("studies", name), f"{error}, {fix}") from None
    return plan


def largest(sizes: Iterable[float], count: int) -> float:
    return sum(sorted(sizes)[-count:])


def disk_needed(batches: Sequence[Batch], cores: int) -> tuple[float, float]:
    """Return the bytes that the batches keep, and the most that they hold for a while."""
    kept = sum(run.cost.stored for batch in batches for run in batch.runs)
    return kept, largest((batch.data for batch in batches), cores)


def check_disk(store: Store, batches: Sequence[Batch], cores: int) -> None:
    """Refuse to start work that the disk cannot hold."""
    free, needed = (
        shutil.disk_usage(store.root).free,
        sum(disk_needed(batches, cores)) + _LEAST_FREE,
    )
    if free < needed:
        raise ValueError(
            f"the disk is too full: this run needs about {size_text(needed)} "
            f"in {store.root.resolve()}, and {free / 1e6:,.0f} MB are free. "
            "Free some space and run again; finished runs are kept."
        )


@lru_cache(maxsize=8)
def planned_batch(store: Store, name: str) -> Batch:
    """Return a batch from its plan. A cluster job reads the Snakefile again, but not the config."""
    return Batch([run_from(settings) for settings in files.read_json(store.plan(name))])


def resources(
    batch: Batch, attempt: int, most_minutes: int = MOST_MINUTES
) -> dict[str, int | None]:
    """Return a batch's request to a scheduler. It doubles with each attempt.

    The three stages of a simulation are one cluster job, so their times together keep to the limit.
    """
    growth, minutes = 2 ** (attempt - 1), batch.seconds / 60
    short = min(math.ceil(2 + minutes) * growth, max(most_minutes // 6, 1))
    memory, on_cpu = math.ceil((1.3 * batch.memory + 3e8) / 1e6), batch.runs[0].cost.device == "cpu"
    return {
        "mem_mb": (memory if on_cpu else memory + _CUDA_MB) * growth,
        "mem_mb_without_cuda": memory * growth,
        "runtime": min(math.ceil(3 + 4 * minutes) * growth, most_minutes - 2 * short),
        "short_runtime": short,
        # Snakemake leaves out a resource that is None, where SLURM would be asked for 0 GPUs.
        "gpu": None if on_cpu else 1,
    }
