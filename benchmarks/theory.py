"""The theory solver against the plain one. Times are of `predict`, with everything it returns."""

import sys
import time
import warnings
from typing import Any

import numpy as np

from attnlaws import AttentionProblem, predict
from attnlaws._models.attention.theory.solver import solve
from benchmarks.baselines import plain_theory
from benchmarks.timing import report, seconds
from tests.problems import attention, power_law, untied, wishart


def cold(problem: AttentionProblem, sweep: Any = None, strong_modes: Any = "auto") -> float:
    """Time a prediction that starts with no guess, no nodes and no cached spectrum."""

    def work() -> None:
        for name, module in list(sys.modules.items()):
            if name.startswith("attnlaws"):
                for value in vars(module).values():
                    getattr(value, "cache_clear", lambda: None)()
        predict(problem, sweep=sweep, strong_modes=strong_modes)

    return seconds(work, 7)


def main() -> None:
    warnings.filterwarnings("ignore", "the theory is inexact")
    problem = attention(0.1, 0.01)
    fine = solve(problem, 0, refine=64)
    exact, point = fine.matrix.distance(fine.estimate.learned), cold(problem)
    start = time.perf_counter()
    plain = plain_theory(problem, 0)
    baseline = time.perf_counter() - start
    report(
        "baseline / cold point",
        baseline / point,
        ">= 1000",
        f"{baseline:.1f} s, {1e3 * point:.1f} ms",
    )
    miss = abs(predict(problem).matrix_error.item() - exact)
    report("matrix error against 2²⁰ nodes", miss, "<= 5e-4", f"baseline {abs(plain - exact):.2g}")
    curves = {
        "α 0.05–0.5": np.linspace(0.05, 0.5, 128),
        "α 0.02–4, log": np.geomspace(0.02, 4, 128),
    }
    for name, ratios in curves.items():
        sweep = {"sample_ratio": ratios}
        alone = [predict(attention(ratio, 0.01)).matrix_error for ratio in ratios]
        gap = np.abs(predict(problem, sweep=sweep).matrix_error.values / alone - 1).max()
        detail = f"matrix errors within {gap:.1g} of the cold ones"
        report(
            f"128-point curve, {name} / cold point", cold(problem, sweep) / point, "<= 60", detail
        )
    report("T = 5 / T = 2", cold(attention(0.1, 0.01, tokens=5)) / point, "<= 20")
    for decay in (0.01, 1e-4):
        long = cold(untied(1e-3, decay, tokens=64, dim=4000))
        report(
            f"untied, strict, T = 64, λ = {decay:g} / T = 2",
            long / point,
            "<= 100",
            f"{long:.2f} s",
        )
    large = attention(1e-3, 0.5, weight_decay_exponent=0.5, dim=10**6, target=power_law(0.75))
    report("power law at d = 10⁶ / Wishart", cold(large, None, 0) / point, "<= 10")
    strong = {
        "γ = 1, d = 200": attention(0.14, 0.5, dim=200, target=power_law(1)),
        "γ = 1, T = 3": attention(0.1, 0.1, tokens=3, target=power_law(1)),
        "γ = 0.75, d = 10⁶": large,
        "Wishart of rank 5": attention(0.06, 0.004, noise=0.05, target=wishart(0.05)),
    }
    for name, case in strong.items():
        own = cold(case)
        report(
            f"strong modes / Gaussian, {name}", own / cold(case, None, 0), "<= 15", f"{own:.2f} s"
        )
