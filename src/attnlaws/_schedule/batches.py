"""Packs runs into jobs. The packing depends on the config alone, not on the machine or the results."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from attnlaws._config.plan import Plan
from attnlaws._core.machine import LIBRARY_MEMORY
from attnlaws._core.settings import digest
from attnlaws._store.runs import Run

_MOST_BATCHES = 500
_MOST_DATA = 1e9
# Unless the config says otherwise, a study is cut into this many batches, within these lengths.
_PIECES, _SHORTEST, _LONGEST = 32, 20, 600


@dataclass(frozen=True)
class Batch:
    """The runs of one job. They have one model, one kind of method and device, and the same users."""

    runs: list[Run[Any]]
    studies: tuple[str, ...] = ()

    @cached_property
    def name(self) -> str:
        """A hash of the runs, after their device if that may be a GPU, for profiles to go by."""
        prefix = "" if (device := self.runs[0].cost.device) == "cpu" else f"gpu-{device}-"
        return prefix + digest(sorted(run.key for run in self.runs))[:12]

    @property
    def role(self) -> str:
        return str(self.runs[0].method.role)

    @property
    def seconds(self) -> float:
        once = {run.problem: run.cost.shared for run in self.runs if run.cost.shared}
        return sum(run.cost.seconds - run.cost.shared for run in self.runs) + sum(once.values())

    @property
    def memory(self) -> float:
        return LIBRARY_MEMORY + max((run.cost.memory for run in self.runs), default=0)

    @property
    def data(self) -> float:
        return sum({run.data_key: run.cost.data for run in self.runs}.values())


def pack(plan: Plan) -> list[Batch]:
    """Put each run in one batch, such that a study needs all of a batch or none of it."""
    users: dict[str, dict[str, None]] = defaultdict(dict)
    for name, study in plan.studies.items():
        for run in study.runs():
            users[run.key][name] = None
    alike = defaultdict(list)
    for key, run in plan.runs.items():
        alike[tuple(users[key]), run.method.kind, run.cost.device].append(run)
    return [
        Batch(part, studies)
        for (studies, *_), runs in alike.items()
        for part in _balance(Batch(runs), plan.config.batch_seconds)
    ]


def _balance(whole: Batch, seconds: float | None) -> list[list[Run[Any]]]:
    total = whole.seconds
    seconds = seconds or min(max(total / _PIECES, _SHORTEST), _LONGEST)
    count = math.ceil(max(min(total / seconds, _MOST_BATCHES), whole.data / _MOST_DATA))
    # Runs that share work stay together, as long as that leaves the batches even.
    share, groups = total / count, defaultdict(list)
    spent: dict[Any, float] = defaultdict(float)
    for run in whole.runs:
        own = run.cost.seconds - run.cost.shared
        common = run.problem if run.cost.shared > own / 2 else run.data_key
        groups[common, int(2 * spent[common] / share)].append(run)
        spent[common] += own
    bins: list[tuple[float, int, list[Run[Any]]]] = [
        (0.0, index, []) for index in range(min(count, len(groups)))
    ]
    for group in sorted(map(Batch, groups.values()), key=lambda group: -group.seconds):
        load, index, members = bins[0]
        members += group.runs
        heapq.heapreplace(bins, (load + group.seconds, index, members))
    return [members for _, _, members in bins if members]
