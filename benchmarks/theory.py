"""The theory solver against the plain one. Times are of `predict`, with everything it returns."""

import sys
import time
import warnings
from functools import partial
from typing import Any

import numpy as np

from attnlaws import AttentionProblem, predict
from attnlaws._models.attention.theory.closed.solver import solve
from benchmarks.baselines import plain_theory
from benchmarks.timing import report, seconds
from tests.problems import attention, power_law, product, untied, wishart


def cold(
    problem: AttentionProblem, sweep: Any = None, strong_modes: Any = "auto", repeats: int = 7
) -> float:
    """Time a prediction that starts with no guess, no nodes and no cached spectrum."""

    def once() -> float:
        for name, module in list(sys.modules.items()):
            if name.startswith("attnlaws"):
                for value in vars(module).values():
                    getattr(value, "cache_clear", lambda: None)()
        work = partial(predict, problem, sweep=sweep, strong_modes=strong_modes)
        return seconds(work, clock=time.process_time)

    return min(once() for _ in range(repeats))


def any_head(point: float) -> None:
    """Time the points that need the numerical solver, many coordinates or a search."""
    head = {"mask": "causal", "target": product(0.2) | {"symmetry": 0.8}, "dim": 120}
    real = {"dim": 768, "tokens": 9, "width_ratio": 1 / 12, "target": product(1 / 12)}
    cases = {
        "numerical, d = 120, isotropic": (untied(1 / 6, **head), 25),
        "the same without a mask": (untied(1 / 12, **head | {"mask": "none"}), 25),
        "the same, narrow, anisotropic, with strong modes": (
            untied(1 / 6, width_ratio=0.25, inputs=power_law(1), **head),
            25,
        ),
        "numerical, d = 768, p = 64, T = 9, with strong modes": (
            untied(0.002, 0.07, loss="cross_entropy", inputs=power_law(0.7), **head | real),
            100,
        ),
        "tied, no mask, T = 12": (attention(0.01, 0.01, tokens=12), 40),
        "best width of a power law": (
            attention(0.2, 0.05, target=power_law(1), width_ratio="optimal"),
            40,
        ),
    }
    for name, (problem, most) in cases.items():
        own = cold(problem, repeats=2)
        report(f"{name} / cold point", own / point, f"<= {most}", f"{own:.2f} s")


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
    any_head(point)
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
