"""Solves the theory from cold at seeded random settings, and checks what it calls converged."""

import math
import warnings
from collections import Counter

import numpy as np

from attnlaws import AttentionProblem, predict
from attnlaws._models.attention.modes import Choice
from attnlaws._models.attention.theory.closed.solver import solve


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


def random_strong_problem(seed: int) -> AttentionProblem:
    """Draw one setting with strong modes: a power law, or a few listed or Wishart modes."""
    problem, rng = random_problem(seed), np.random.default_rng([seed, 1])
    dim, rank = min(problem.dim, 1000), rng.integers(1, 13)
    listed = np.pad(rng.uniform(0.3, 1.5, rank) * (dim / rank) ** 0.5, (0, dim - rank))
    changes = [
        {"target": {"kind": "power_law", "exponent": rng.uniform(0.65, 2.5)}},
        {"dim": dim, "target": {"kind": "spectrum", "eigenvalues": listed}},
        {"dim": dim, "target": {"kind": "wishart", "rank_ratio": min(rank / dim, 0.1)}},
    ][rng.choice(3, p=[0.7, 0.15, 0.15])]
    # Modes emerge at n of the order of d, so the samples are drawn on that scale too.
    per_dim = {"sample_ratio": math.exp(rng.uniform(1, 9)) / changes.get("dim", problem.dim)}
    student = {"parametrization": "direct"} if rng.random() < 0.1 else {}
    return problem.replace(**changes, **student, **(per_dim if rng.random() < 0.5 else {}))


def outcome(problem: AttentionProblem, choice: Choice) -> str:
    """Classify one setting. A converged point must agree with a solve on four times the nodes."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "did not converge|the theory is inexact")
        result = predict(problem, strong_modes=choice)
    if any(v.dtype.kind == "f" and v.isnull().any() for v in result.data_vars.values()):
        return "NaN"
    if not result.converged:
        return "not converged" + (", competing minima" if result.competing_minima else "")
    if result.competing_minima:
        return "competing minima"
    fine = solve(problem, choice, refine=4)
    miss = abs(fine.output.test_errors(fine.estimate.logits).mean() - result.test_error)
    if miss > 4.5 * result.test_error_uncertainty + 0.003 * result.test_error:
        return "wrong"
    return "converged" if result.rank_fraction else "converged to S = 0"


def _tally(title: str, outcomes: list[str]) -> None:
    print(title)
    for name, count in Counter(outcomes).most_common():
        seeds = [seed for seed, found in enumerate(outcomes) if found == name]
        print(f"  {name:<34}{count:>4}" + (f"   seeds {seeds}" if count < 10 else ""), flush=True)


def main() -> None:
    _tally("Strong modes", [outcome(random_strong_problem(seed), "auto") for seed in range(300)])
    _tally("Gaussian theory", [outcome(random_problem(seed), 0) for seed in range(500)])
