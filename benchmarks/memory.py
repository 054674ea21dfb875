"""Peak memory and time of whole training runs, each in a fresh process."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from attnlaws import AttentionProblem, simulate
from benchmarks.timing import report
from tests.problems import attention


def peak_bytes() -> float:
    """Return this process's largest resident memory so far, on Linux."""
    return 1024.0 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _measured(problem: Any, warm_up: Any) -> tuple[float, float, float, Any]:
    training = {"solver": "lbfgs"} if isinstance(problem, AttentionProblem) else None
    simulate(warm_up, training=training)
    before, start = peak_bytes(), time.perf_counter()
    result = simulate(problem, training=training)
    return time.perf_counter() - start, before, peak_bytes(), result


def in_fresh_process(problem: Any, warm_up: Any) -> tuple[float, float, float, Any]:
    """Return the seconds, the peak bytes after a small warm-up and after the run, and the result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, problem, warm_up).result()


def main() -> None:
    cases, warm_up = ((100, 4), (100, 40), (400, 0.5)), attention(0.3, 0.1)
    took, _, peaks, results = zip(
        *(in_fresh_process(attention(ratio, 0.01, dim=dim), warm_up) for dim, ratio in cases),
        strict=True,
    )
    data = [8 * ratio * dim**2 * (dim + 2) for dim, ratio in cases]
    slope = (peaks[1] - peaks[0]) / (data[1] - data[0])
    constant = peaks[0] - slope * data[0]
    report(
        "growth of the peak / growth of the data",
        slope,
        "<= 1.5",
        f"constant {constant / 1e6:.0f} MB",
    )
    report("time at ten times the samples", took[1] / took[0], "<= 10")
    detail = f"{took[2]:.0f} s, converged {results[2].converged.item()}"
    report(
        "d=400 α=0.5: (peak − constant) / data", (peaks[2] - constant) / data[2], "<= 1.5", detail
    )
