"""Sets the predicted range against the mean of four trainings, on seeded random problems.

The constants of the range were set on the problems of stream 0. Those of stream 1 judge it.
"""

import json
import os
import warnings
from pathlib import Path

import numpy as np

from attnlaws import AttentionProblem
from attnlaws._models.attention.methods import StaticTheory, StoredSet
from attnlaws._models.attention.sizes import coordinates
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.training.settings import Training
from benchmarks.timing import report
from tests.problems import picker

NAMES = ("test_error", "matrix_error")
TRAINING = Training(solver="lbfgs", test_samples=5000, tolerance=3e-3, max_steps=1500)
# The tokens of a training set times d², so that the largest problems train in seconds.
MOST_WORK = 1.2e9


def random_problem(stream: int, index: int, dims: tuple[int, int] = (60, 200)) -> AttentionProblem:
    rng = np.random.default_rng([stream, index])

    def between(low: float, high: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.3g}")

    pick = picker(rng)
    dim, head, mask = (
        round(between(*dims)),
        pick("tied", "untied"),
        pick("none", "causal", "strict"),
    )
    rank = {"rank_ratio": round(between(0.1, 1) * dim) / dim}
    targets = [{"kind": "wishart"} | rank, {"kind": "power_law", "exponent": between(0.6, 1.5)}]
    products = [{"kind": "product", "symmetry": pick(0, 0.5, 0.8)} | rank] * 2
    narrow = {"width_ratio": round(between(0.1, 0.6) * dim) / dim}
    problem = AttentionProblem(
        dim=dim,
        head=head,
        mask=mask,
        tokens=max(pick(2, 3, 4, 6, 8), 3 if mask == "strict" else 2),
        target=pick(*targets, *(products if head == "untied" else targets[:1])),
        inputs=pick("isotropic", {"kind": "power_law", "exponent": between(0.3, 1.2)}),
        noise=pick(0, 0.1, 0.2, 0.5),
        weight_decay=between(0.005, 0.2),
        sample_ratio=1,
        **pick({}, {}, narrow, {"parametrization": "direct"}),
        **pick(
            {}, {}, {"loss": "cross_entropy"}, {"loss": "cross_entropy"}, {"activation": "linear"}
        ),
    )
    ratio = between(0.2, 3) / (coordinates(problem) * problem.student.copies)
    ratio = min(max(ratio, 2 / dim), MOST_WORK / (problem.tokens * dim**4))
    return problem.replace(sample_ratio=float(f"{ratio:.3g}"))


def trained(problem: AttentionProblem, repeats: int = 4) -> np.ndarray:
    """Return both errors of each run. TRAINED may name a folder that keeps them between calls."""
    rows = []
    for run in (StoredSet(seed, TRAINING) for seed in range(repeats)):
        kept = Path(os.environ.get("TRAINED", os.devnull), f"{run.key(problem)}.json")
        if kept.exists():
            rows.append(json.loads(kept.read_text()))
            continue
        found = run.measure(problem, run.train(problem, run.generate(problem)))
        rows.append(
            [found.errors.test_error, found.minimiser.matrix_error, found.descent.converged]
        )
        if "TRAINED" in os.environ:
            kept.write_text(json.dumps([float(value) for value in rows[-1]]))
    return np.array(rows, float)[:, :2]


def compared(problem: AttentionProblem, errors: float) -> tuple[np.ndarray, np.ndarray, str]:
    """Return for each error whether the range holds, and its width; and then the caveat."""
    theory = StaticTheory(TheoryOptions()).solve(problem, 1).table()
    value, low, high = (
        np.array([theory[name + end].values for name in NAMES]) for end in ("", "_low", "_high")
    )
    runs = trained(problem)
    mean, slack = runs.mean(axis=0), errors * runs.std(axis=0, ddof=1) / len(runs) ** 0.5
    holds = (low - slack <= mean) & (mean <= high + slack)
    return holds, (high - low) / value, theory["caveat"].values.item()


def main() -> None:
    warnings.simplefilter("ignore")
    problems = [random_problem(1, index) for index in range(150)]
    holds, widths, caveats = zip(*(compared(problem, 2) for problem in problems), strict=True)
    holds, widths = np.array(holds), np.array(widths)
    large = np.array([problem.dim >= 100 for problem in problems])
    for index in np.flatnonzero(~holds.all(axis=1)):
        print("outside:", index, holds[index], caveats[index][:80])
    detail = f"{np.isnan(widths).any(axis=1).sum()} have no range, and count as misses"
    report(
        "per cent with both errors within their range and 2 s.e.",
        100 * holds.all(axis=1).mean(),
        ">= 90",
        detail,
    )
    for column, name in enumerate(NAMES):
        width, detail = np.nanmedian(widths[large, column]), f"holds {holds[:, column].mean():.0%}"
        report(f"{name}: median width in per cent, at d ≥ 100", 100 * width, "<= 15", detail)
    report("per cent that are inexact", 100 * np.mean([bool(each) for each in caveats]), "")
