"""What a run tells its user: before, during and after the work."""

import sys
import threading
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from attnlaws._schedule.batches import Batch
from attnlaws._schedule.capacity import disk_needed, largest, size_text
from attnlaws._schedule.workload import Workload
from attnlaws._store.layout import Store
from attnlaws._store.runs import Run

_MOST_NAMED = 20


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def unstored(work: Workload, batches: Sequence[Batch]) -> list[Batch]:
    """Return the batches without the runs that have a file, and without those left empty."""
    parts = ([run for run in b.runs if not work.store.result(run).exists()] for b in batches)
    return [Batch(runs) for runs in parts if runs]


def forecast(work: Workload, studies: Sequence[str], cores: int) -> str:
    """Count the new and the stored runs of some studies, and estimate what the new ones take."""
    wanted = [batch for batch in work.batches.values() if set(batch.studies) & set(studies)]
    batches, lines = unstored(work, wanted), []
    for label, kind in (("Simulation runs", "simulation"), ("Theory points", "theory")):
        total, todo = (
            sum(len(b.runs) for b in some if b.role == kind) for some in (wanted, batches)
        )
        lines.append(f"{label}: {todo:,} new, {total - todo:,} stored")
    if batches:
        seconds = [batch.seconds + 4 for batch in batches]
        memory = largest((batch.memory for batch in batches), cores)
        kept, data = disk_needed(batches, cores)
        lines.append(
            f"Estimated time {_duration(max(sum(seconds) / cores, *seconds))} with {cores} at a time, "
            f"peak memory {size_text(memory)}, disk {size_text(kept)} kept "
            f"and {size_text(data)} temporary"
        )
    return "\n".join(lines)


class Progress:
    """Counts finished runs from a thread, so that it works with every executor."""

    def __init__(self, store: Store, runs: list[Run[Any]]) -> None:
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(store, runs), daemon=True)
        self._thread.start()

    def _watch(self, store: Store, runs: list[Run[Any]]) -> None:
        if not runs:
            return
        total, terminal = len(runs), sys.stderr.isatty()
        layout = "Computed {n}/{total} |{bar:30}| {elapsed}"
        with tqdm(total=total, bar_format=layout, leave=False, disable=not terminal) as bar:
            while runs and not self._closed.wait(max(1 if terminal else 15, total / 1000)):
                waiting = [run for run in runs if not _is_done(store, run)]
                bar.update(len(runs) - len(waiting))
                if not terminal and len(waiting) < len(runs):  # A log file gets whole lines.
                    print(f"Computed {total - len(waiting)}/{total}", file=sys.stderr, flush=True)
                runs = waiting

    def close(self) -> None:
        """Stop counting."""
        self._closed.set()
        self._thread.join()


def _is_done(store: Store, run: Run[Any]) -> bool:
    trained = run.method.role == "simulation" and store.trained(run).exists()
    return trained or store.result(run).exists() or store.failure(run.key).exists()


def closing_words(work: Workload, studies: Sequence[str], success: bool) -> str:
    """Name the runs that need a look, and say where the results are."""
    store = work.store
    troubles = [f"  {name}: {text}" for name in studies for text in work.troubles(name)]
    lines = []
    if troubles:
        lines = [
            f"{len(troubles)} failed or did not converge. Such runs are left out of means and fits:"
        ]
        lines += troubles[:_MOST_NAMED]
        if len(troubles) > _MOST_NAMED:
            lines.append("  ... see `status` in summary.nc for the rest")
    root = store.root.resolve()
    if not success:
        return "\n".join(
            [*lines, f"Stopped early. Finished runs are kept in {root}; run again to go on."]
        )
    lines += [f"Results are in {root}", "  studies/NAME/summary.nc and studies/NAME/figures/"]
    if work.receipts.holds(store.receipt("report"), work.identity):
        tracked = work.receipts.holds(store.receipt("track"), work.tracking)
        lines.append("  report.html: every figure, and the papers' claims checked")
        lines.append(
            f"  MLflow: {'attnlaws ui' if tracked else 'not up to date; the next run tries again'}"
        )
    return "\n".join(lines)
