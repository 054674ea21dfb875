"""Peak memory and time of whole training runs, each in a fresh process."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from attnlaws import simulate
from benchmarks.timing import report
from tests.problems import attention


def peak_bytes() -> float:
    """Return this process's largest resident memory so far, on Linux."""
    return 1024.0 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _measured(problem: Any, warm_up: Any) -> tuple[float, float, float, Any]:
    simulate(warm_up, training={"solver": "lbfgs"})
    before, start = peak_bytes(), time.perf_counter()
    result = simulate(problem, training={"solver": "lbfgs"})
    return time.perf_counter() - start, before, peak_bytes(), result


def in_fresh_process(problem: Any, warm_up: Any) -> tuple[float, float, float, Any]:
    """Return the seconds, the peak bytes after a small warm-up and after the run, and the result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, problem, warm_up).result()


def main() -> None:
    found = {}
    for dim, ratio in ((100, 4), (100, 40), (400, 0.5)):
        took, before, peak, result = in_fresh_process(
            attention(ratio, 0.01, dim=dim), attention(0.3, 0.1)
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
