"""Trains every combination of inputs, loss, head, mask, student and target, beside its theory."""

import itertools
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.ranges import compared
from tests.problems import attention, power_law, product, wishart

DIM = 60
LOSSES = ("squared", "cross_entropy")
STUDENTS = {
    "factorized": {},
    "narrow": {"width_ratio": 0.3},
    "direct": {"parametrization": "direct"},
}


def parts(folder: Path) -> tuple[dict[str, dict], dict[str, dict]]:
    rng, strengths = np.random.default_rng(0), [1.5] * 24 + [0.5] * 12 + [0] * 24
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
    holds, widths, caveat = compared(problem, 3)
    if np.isnan(widths).any():
        return "has no range"
    return "agrees" if holds.all() else "MISSES, with a caveat" if caveat else "MISSES"


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        targets, laws = parts(Path(folder))
        heads, masks = ("tied", "untied"), ("none", "causal", "strict")
        for law, inputs in laws.items():
            counts = Counter[str]()
            for names in itertools.product(LOSSES, heads, masks, STUDENTS, targets):
                loss, head, mask, student, target = names
                settings = {"loss": loss, "head": head, "mask": mask, "target": targets[target]}
                counts[found := outcome(settings | {"inputs": inputs} | STUDENTS[student])] += 1
                if found not in ("agrees", "refused"):
                    print(f"{found}:", law, *names, flush=True)
            print(
                f"{law}:",
                ", ".join(f"{n} {found}" for found, n in counts.most_common()),
                flush=True,
            )
