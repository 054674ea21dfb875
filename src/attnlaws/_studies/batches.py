"""Packs runs into jobs, so that start-up costs little and the cores finish together."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from attnlaws._studies.runs import Run

_MOST_BATCHES = 500
_MOST_DATA = 1e9
#: Memory that Python and the libraries take before any data, in bytes.
LIBRARY_MEMORY = 6e8


@dataclass(frozen=True)
class Batch:
    """The runs of one job: all simulations on one kind of device, or all theory."""

    runs: list[Run]

    @property
    def is_theory(self) -> bool:
        return self.runs[0].seed is None

    @property
    def wants_gpu(self) -> bool:
        return self.runs[0].training.device != "cpu"

    @property
    def seconds(self) -> float:
        return sum(run.cost.seconds for run in self.runs)

    @property
    def memory(self) -> float:
        return LIBRARY_MEMORY + max(run.cost.memory for run in self.runs)

    @property
    def data(self) -> float:
        return sum({run.data_key: run.cost.data for run in self.runs}.values())


def pack(runs: Iterable[Run], seconds: float, cores: int) -> list[Batch]:
    """Split runs into batches of about the given length, in a multiple of `cores` if possible."""
    kinds = defaultdict(list)
    for run in runs:
        kinds[run.seed is None, run.training.device].append(run)
    return [batch for kind in kinds.values() for batch in _balance(kind, seconds, cores)]


def _balance(runs: list[Run], seconds: float, cores: int) -> list[Batch]:
    whole = Batch(runs)
    wanted = max(min(whole.seconds / seconds, _MOST_BATCHES), whole.data / _MOST_DATA)
    count = cores * math.ceil(wanted / cores)
    # A batch shorter than its own start-up gains nothing, unless its data need the room.
    count = min(count, max(math.ceil(whole.seconds / 3), math.ceil(wanted)))
    # Runs that share their data stay together, as long as that leaves the batches even.
    share, groups = whole.seconds / count, defaultdict(list)
    spent: dict[str, float] = defaultdict(float)
    for run in runs:
        name = run.key if run.seed is None else run.data_key
        groups[name, int(2 * spent[name] / share)].append(run)
        spent[name] += run.cost.seconds
    bins: list[tuple[float, int, list[Run]]] = [(0.0, index, []) for index in range(count)]
    for group in sorted(map(Batch, groups.values()), key=lambda group: -group.seconds):
        load, index, members = bins[0]
        members += group.runs
        heapq.heapreplace(bins, (load + group.seconds, index, members))
    return [Batch(members) for _, _, members in bins if members]
