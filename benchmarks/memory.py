"""Peak memory and time of whole training runs, each in a fresh process."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from attnlaws import simulate
from benchmarks.timing import report
from tests.problems import attention


def _measured(problem: Any, warm_up: Any) -> tuple[float, float, float, Any]:
    def peak() -> float:
        return 1024.0 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    simulate(warm_up, training={"solver": "lbfgs"})
    before, start = peak(), time.perf_counter()
    result = simulate(problem, training={"solver": "lbfgs"})
    return time.perf_counter() - start, before, peak(), result


def in_fresh_process(problem: Any, warm_up: Any) -> tuple[float, float, float, Any]:
    """Return the seconds, the peak bytes after a tiny warm-up and after the run, and the result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, problem, warm_up).result()


def main() -> None:
    found = {}
    for dim, ratio in ((100, 4), (100, 40), (400, 0.5)):
        took, before, peak, result = in_fresh_process(
            attention(ratio, 0.01, dim=dim), attention(1, 0.1, dim=10)
        )
        data = 8 * ratio * dim**2 * (dim + 2)
        found[ratio] = took, peak - before
        detail = f"{data / 1e6:.0f} MB of data, constant {before / 1e6:.0f} MB, {took:.1f} s"
        detail += "" if result.converged else ", NOT CONVERGED"
        report(
            f"d={dim} α={ratio}: (peak − constant) / data", (peak - before) / data, "<= 1.5", detail
        )
    report("time at ten times the samples", found[40][0] / found[4][0], "<= 10")
    report("memory at ten times the samples", found[40][1] / found[4][1], "<= 10")
