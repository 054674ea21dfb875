"""Trains the points at which the claims on rank, outliers and the split fail, again at a larger d.

The tolerance is the claims' own: three standard errors of eight runs, plus 5%.
"""

import sys
import warnings
from collections.abc import Iterator

import numpy as np

from attnlaws import AttentionProblem, predict, simulate
from attnlaws._models.attention.split import TERMS
from tests.problems import attention, power_law, wishart

#: The points of workflow/paper.yaml with few samples, or with a mode that has just appeared.
MODES = [
    *(attention(a, x, target=power_law(0.75)) for a in (0.05, 0.1) for x in (0.005, 0.05, 0.5)),
    *(attention(a, 0.5, dim=200, target=power_law(1)) for a in (0.06, 0.1, 0.14)),
    *(
        attention(n / 300, 0.5 * (n / 300) ** 0.5, dim=300, target=power_law(exponent))
        for n in (2, 4, 8)
        for exponent in (1, 1.5)
    ),
]
RANKS = [attention(0.19, 3e-4, noise=0, target=wishart(0.1))]


def enlarged(problem: AttentionProblem, factor: int) -> AttentionProblem:
    """A power law's modes keep their strength against noise and decay at fixed n/d and λ√d."""
    if problem in RANKS:
        return problem.replace(dim=factor * problem.dim)
    changes = {"sample_ratio": problem.sample_ratio / factor}
    changes["weight_decay"] = problem.weight_decay / factor**0.5
    return problem.replace(dim=factor * problem.dim, **changes)


def checks(problem: AttentionProblem, repeats: int) -> Iterator[tuple[str, float, float, float]]:
    """Yield each quantity's name, prediction, trained mean and miss in units of its tolerance."""
    theory = predict(problem)
    runs = [simulate(problem, seed, {"solver": "lbfgs"}) for seed in range(repeats)]
    rows = [("rank", theory.rank_fraction, [run.rank_fraction for run in runs], None)]
    if problem.target.decay_exponent():
        rows = [(x, theory[x], [run[x] for run in runs], theory.excess_error) for x in TERMS]
        rows += [
            (f"outlier {i + 1}", value, [run.eigenvalues[i] for run in runs], None)
            for i, value in enumerate(theory.outliers[:3])
        ]
    for name, value, trained, unit in rows:
        mean, error = np.mean(trained), np.std(trained, ddof=1) / repeats**0.5
        slack = 3 * error + 0.05 * float(value if unit is None else unit)
        yield name, float(value), mean, abs(mean - float(value)) / slack


def show(problem: AttentionProblem, names: set[str] | None) -> set[str]:
    """Print the named checks, or else those that fail, and return their names."""
    found = [row for row in checks(problem, 8) if (row[0] in names if names else row[3] > 1)]
    place = f"d = {problem.dim}, α = {problem.sample_ratio:.3g}, λ = {problem.weight_decay:.3g}"
    for name, value, mean, miss in found:
        print(f"{problem.target}, {place}, {name}: {value:.4g} and {mean:.4g}, miss {miss:.2f}")
    sys.stdout.flush()
    return {name for name, *_ in found}


def main() -> None:
    warnings.simplefilter("ignore")
    for problem in MODES + RANKS:
        if failed := show(problem, None):
            for factor in (2,) if problem in RANKS else (2, 4):
                show(enlarged(problem, factor), failed)
    for dim in (200, 400):  # At a fixed α, the samples for each dimension grow too.
        show(MODES[0].replace(dim=dim), {"outlier 1"})
