"""Timing and reporting. Every figure is a ratio of two measurements from the same run."""

import time
from collections.abc import Callable


def seconds(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Return the shortest of several times, by default on the wall clock."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def report(what: str, ratio: float, target: str = "", detail: str = "") -> None:
    """Print a ratio beside its target, written like ">= 6"."""
    verdict = ""
    if target:
        sense, bound = target.split()
        met = ratio >= float(bound) if sense == ">=" else ratio <= float(bound)
        verdict = f"{target} {'met' if met else 'MISSED'}"
    print(f"{what:<58}{ratio:>9.3g}  {verdict:<16}{detail}", flush=True)
