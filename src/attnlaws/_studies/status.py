"""What a run tells its user: before, during and after the work."""

import sys
import threading
from collections.abc import Sequence

from tqdm import tqdm

from attnlaws._files import read_json
from attnlaws._studies.batches import Batch
from attnlaws._studies.capacity import disk_needed, largest, size_text
from attnlaws._studies.plan import Plan
from attnlaws._studies.runs import Run
from attnlaws._studies.store import Store
from attnlaws._studies.tracked import is_tracked

_MOST_NAMED = 20


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def forecast(plan: Plan, batches: Sequence[Batch], cores: int) -> str:
    """Count new and stored runs, and estimate what the new ones take."""
    new = [run for batch in batches for run in batch.runs]
    lines = []
    for label, theory in (("Simulation runs", False), ("Theory points", True)):
        total, todo = (
            sum((r.seed is None) == theory for r in runs) for runs in (plan.runs.values(), new)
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

    def __init__(self, store: Store, runs: list[Run]) -> None:
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(store, runs), daemon=True)
        self._thread.start()

    def _watch(self, store: Store, runs: list[Run]) -> None:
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


def _is_done(store: Store, run: Run) -> bool:
    trained = run.seed is not None and store.trained(run).exists()
    return trained or store.result(run).exists() or store.failure(run.key).exists()


def closing_words(store: Store, studies: Sequence[str], success: bool) -> str:
    """Name the runs that need a look, and say where the results are."""
    stamps = {name: read_json(store.stamp(name)) or {} for name in studies}
    troubles = [
        f"  {name}: {text}"
        for name, stamp in stamps.items()
        for text in stamp.get("troubles", {}).values()
    ]
    lines = []
    if troubles:
        lines = [f"{len(troubles)} failed or did not converge, and are left out of means and fits:"]
        lines += troubles[:_MOST_NAMED]
        if len(troubles) > _MOST_NAMED:
            lines.append("  ... see `status` in summary.nc for the rest")
    root = store.root.resolve()
    if not success:
        return "\n".join(
            [*lines, f"Stopped early. Finished runs are kept in {root}; run again to go on."]
        )
    tracking = "attnlaws ui" if is_tracked(store) else "not up to date; the next run tries again"
    return "\n".join(
        [
            *lines,
            f"Results are in {root}",
            "  report.html: every figure, and the papers' claims checked",
            "  studies/NAME/summary.nc and studies/NAME/figures/",
            f"  MLflow: {tracking}",
        ]
    )
