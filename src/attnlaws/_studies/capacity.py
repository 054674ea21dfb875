"""Refuses work that the memory or the disk cannot hold, before it starts."""

import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from attnlaws._studies.batches import LIBRARY_MEMORY, Batch
from attnlaws._studies.runs import Run
from attnlaws._studies.store import Store

_LEAST_FREE = 5e6


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def machine_memory() -> float:
    """Return the bytes of memory that this machine, or its container, allows."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.is_file() else ""
    return float(min(total, int(text)) if text.isdigit() else total)


def check_memory(run: Run, limit: float) -> None:
    """Refuse a run that cannot fit, before it takes any memory."""
    if (needed := LIBRARY_MEMORY + run.cost.memory) > limit:
        raise ValueError(
            f"a run at dim {run.problem.dim} needs about {needed / 1e9:,.1f} GB of memory, "
            f"but the limit is {limit / 1e9:,.1f} GB; use a smaller dim or fewer samples"
        )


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
