"""Solves the theory from cold at seeded random settings, and checks what it calls converged."""

import math
import warnings
from collections import Counter

import numpy as np

from attnlaws import AttentionProblem, predict
from attnlaws._models.attention.theory.solver import solve


def random_problem(seed: int) -> AttentionProblem:
    """Draw one setting. A tenth have no label noise, which is the hardest case."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    wishart = {"kind": "wishart", "rank_ratio": between(0.02, 2)}
    power_law = {"kind": "power_law", "exponent": rng.uniform(0.6, 2)}
    return AttentionProblem(
        dim=round(between(50, 1e6)),
        sample_ratio=between(0.005, 50),
        weight_decay=between(1e-4, 10),
        target=wishart if rng.random() < 0.5 else power_law,
        noise=0 if rng.random() < 0.1 else rng.uniform(0, 2),
        tokens=rng.integers(2, 6),
        inverse_temperature=between(0.3, 3),
        target_inverse_temperature=between(0.3, 3),
    )


def outcome(seed: int) -> str:
    """Classify one setting. A converged point must agree with a solve on four times the nodes."""
    problem = random_problem(seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "did not converge")
        result = predict(problem)
    if any(v.dtype.kind == "f" and v.isnull().any() for v in result.data_vars.values()):
        return "NaN"
    if result.competing_minima:
        return "competing minima"
    if not result.converged:
        return "not converged"
    fine = solve(problem, refine=4)
    miss = abs(fine.output.test_errors(fine.learned).mean() - result.test_error)
    if miss > 4.5 * result.test_error_uncertainty + 0.003 * result.test_error:
        return "wrong"
    return "converged" if result.rank_fraction else "converged to S = 0"


def main() -> None:
    outcomes = {seed: outcome(seed) for seed in range(500)}
    for name, count in Counter(outcomes.values()).most_common():
        seeds = [seed for seed, found in outcomes.items() if found == name]
        print(f"{name:<22}{count:>4}" + (f"   seeds {seeds}" if count < 10 else ""))
