"""A large pooling simulation against the linear algebra that no method can avoid."""

import numpy as np

from benchmarks.memory import in_fresh_process
from benchmarks.timing import report, seconds
from tests.problems import pooling


def main() -> None:
    forms = {"mean": "mean", "causal attention": {"kind": "causal_attention"}}
    sizes = {"vocabulary": 8000, "samples": 20_000, "length": 64}
    runs = {
        name: in_fresh_process(pooling(2000, pooling=form, **sizes), pooling(20, length=64))
        for name, form in forms.items()
    }
    pooled = np.random.default_rng(0).standard_normal((20_000, 2000))
    bare = seconds(lambda: np.linalg.eigh(pooled.T @ pooled), 2)
    for name, (took, _, peak, _) in runs.items():
        report(
            f"{name}: simulation / covariance and eigh",
            took / bare,
            "<= 3",
            f"{took:.1f} s, {bare:.1f} s",
        )
        report(f"{name}: peak memory in GB", peak / 1e9, "<= 2", "all tokens embedded: 10.2")
