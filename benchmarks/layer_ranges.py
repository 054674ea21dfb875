"""Sets a layer's predicted range against the mean of three trainings, on seeded random layers.

The constants of the range were set on the layers of stream 0. Those of stream 1 judge it.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._models.attention.sizes import coordinates
from attnlaws._models.layer.methods import LayerTheory, LayerTraining
from attnlaws._models.layer.problem import LayerProblem, one_head
from attnlaws._models.layer.settings import TheoryOptions, Training
from benchmarks.timing import report
from tests.problems import picker

TRAINING = Training(test_samples=3000, tolerance=3e-3, max_steps=1200)
NAMES = ("test_error", "matrix_error", "train_loss", "specialisation", "live_heads", "steps")


def random_layer(stream: int, index: int) -> LayerProblem:
    rng = np.random.default_rng([stream, index])

    def between(low: float, high: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.3g}")

    pick = picker(rng)

    def target() -> dict[str, Any]:
        wishart = {"kind": "wishart", "rank_ratio": round(between(0.2, 0.8) * dim) / dim}
        power_law = {"kind": "power_law", "exponent": between(0.6, 1.2)}
        return pick(wishart, wishart, wishart, power_law) | {"scale": between(0.6, 1.2)}

    dim, mask = round(between(40, 60)), pick("none", "causal", "strict")
    values = pick("learned", "shared")
    problem = LayerProblem(
        dim=dim,
        sample_ratio=1,
        weight_decay=between(0.01, 0.1),
        targets=[target() for _ in range(pick(1, 2, 3, 4))],
        heads=pick(1, 2, 3, 4),
        value_decay=between(0.001, 0.01),
        values=values,
        value_overlap=pick(0, 0, 0.5) if values == "learned" else pick(0.5, 1, 1),
        noise=pick(0, 0.1, 0.2, 0.5),
        tokens=max(pick(2, 3, 4), 3 if mask == "strict" else 2),
        mask=mask,
    )
    ratio = np.clip(between(0.4, 3) / coordinates(one_head(problem)), 0.1, 0.8)
    return problem.replace(sample_ratio=float(f"{ratio:.3g}"))


def trained(problem: LayerProblem, repeats: int = 3) -> dict[str, np.ndarray]:
    """Return some numbers of each run. TRAINED may name a folder that keeps them between calls."""
    rows = []
    for run in (LayerTraining(seed, TRAINING) for seed in range(repeats)):
        kept = Path(os.environ.get("TRAINED", os.devnull), f"{run.key(problem)}.json")
        if kept.exists():
            rows.append(json.loads(kept.read_text()))
            continue
        found = run.measure(problem, run.train(problem, run.generate(problem))).table()
        rows.append([found[name].values.item() for name in NAMES])
        if "TRAINED" in os.environ:
            kept.write_text(json.dumps(rows[-1]))
    return dict(zip(NAMES, np.array(rows, float).T, strict=True))


def compared(problem: LayerProblem) -> tuple[list[bool], float, str]:
    """Return whether the range of each error holds, the test error's width, and the caveat."""
    table = LayerTheory(TheoryOptions()).solve(problem, 1).table()
    theory, runs, holds = {k: v.values for k, v in table.items()}, trained(problem), []
    for name in NAMES[:2]:
        mean, slack = runs[name].mean(), 3 * runs[name].std(ddof=1) / runs[name].size ** 0.5
        holds.append(bool(theory[f"{name}_low"] - slack <= mean <= theory[f"{name}_high"] + slack))
    width = (theory["test_error_high"] - theory["test_error_low"]) / theory["test_error"]
    return holds, float(width), theory["caveat"].item()


def main() -> None:
    holds, widths, caveats = zip(*(compared(random_layer(1, i)) for i in range(40)), strict=True)
    tests, matrices = np.array(holds).T
    for index in np.flatnonzero(~tests):
        print("outside:", index, caveats[index] or "NO CAVEAT")
    report("per cent with the test error within its range and 3 s.e.", 100 * tests.mean(), ">= 90")
    report("median width of that range, in per cent", 100 * np.nanmedian(widths), "<= 20")
    silent = sum(not (held or caveat) for held, caveat in zip(tests, caveats, strict=True))
    report("layers outside it that do not say why", silent, "<= 0")
    report("per cent with the matrix error within its range", 100 * matrices.mean())
    report("per cent that are inexact", 100 * np.mean([bool(each) for each in caveats]))
