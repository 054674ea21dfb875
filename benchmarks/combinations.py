"""Trains every combination of head, mask, student, target and inputs, and sets it beside its theory."""

import itertools
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from attnlaws import predict, simulate
from tests.agreement import miss, runs
from tests.problems import attention, power_law, product, wishart

DIM = 100
STUDENTS = {
    "factorized": {},
    "narrow": {"width_ratio": 0.3},
    "direct": {"parametrization": "direct"},
}


def parts(folder: Path) -> tuple[dict[str, dict], dict[str, dict]]:
    rng, strengths = np.random.default_rng(0), [1.5] * 40 + [0.5] * 20 + [0] * 40
    turn, other = np.linalg.qr(rng.standard_normal((2, DIM, DIM)))[0]
    variances = np.linspace(0.3, 1.7, DIM)
    np.save(folder / "table.npy", rng.choice([-1.0, 1], (20_000, DIM)) * variances**0.5 @ other)
    targets = {
        "wishart": wishart(0.8),
        "product": product(0.3),
        "power_law": power_law(0.75),
        "spectrum": {"kind": "spectrum", "eigenvalues": strengths},
        "matrix": {"kind": "matrix", "values": turn * strengths @ turn.T},
    }
    inputs = {
        "isotropic": {"kind": "isotropic"},
        "power_law": power_law(0.3),
        "covariance": {"kind": "covariance", "values": other * variances @ other.T},
        "table": {"kind": "table", "path": folder / "table.npy"},
    }
    return targets, inputs


def outcome(settings: dict) -> str:
    try:
        problem = attention(0.3, 0.05, dim=DIM, tokens=4, noise=0.2, **settings)
    except ValueError:
        return "refused"
    try:
        predicted = predict(problem)
    except ValueError:
        run = simulate(
            problem.replace(sample_ratio=0.03), 0, {"solver": "lbfgs", "test_samples": 99}
        )
        said = run.converged and "no theory" in run.caveat.item()
        return "trains, and says that there is no theory" if said else "WRONG"
    if predicted.inexact:
        return "carries a caveat"
    trained = runs(problem, 4, test_samples=8000)
    worst = max(miss(trained, predicted, name) for name in ("test_error", "matrix_error"))
    return "agrees" if worst <= 1 and predicted.converged and trained.converged.all() else "WRONG"


def main() -> None:
    warnings.simplefilter("ignore")
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        targets, inputs = parts(Path(folder))
        masks = ("none", "causal", "strict")
        for names in itertools.product(("tied", "untied"), masks, STUDENTS, targets, inputs):
            head, mask, student, target, law = names
            settings = {
                "head": head,
                "mask": mask,
                "target": targets[target],
                "inputs": inputs[law],
            }
            counts[found := outcome(settings | STUDENTS[student])] += 1
            if found == "WRONG":
                print("wrong in silence:", *names, flush=True)
    for found, count in counts.most_common():
        print(f"{count:>5} {found}")
