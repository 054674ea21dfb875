"""The theory in time against values from a separate, plain implementation of theory and training."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from attnlaws import AttentionProblem, predict
from benchmarks.timing import report


class Row(NamedTuple):
    """A run, with its test errors at some steps: of the Gaussian theory, and a mean of trainings."""

    problem: AttentionProblem
    training: dict[str, Any]
    steps: tuple[int, ...]
    theory: tuple[float, ...]
    trained: tuple[float, ...]


def _training(solver: str, rate: float, batch: int, **more: Any) -> dict[str, Any]:
    named = {"solver": solver, "learning_rate": rate, "batch_size": batch}
    return named | {"stream": True, "start_scale": 0.3, "snapshots": 60} | more


def _tied(training: dict[str, Any], *values: tuple[float, ...], **changes: Any) -> Row:
    factor = np.random.default_rng(0).normal(size=(100, 25))
    own = {"target": {"kind": "matrix", "values": factor @ factor.T / 50}, "width_ratio": 0.5}
    sizes = {"dim": 100, "tokens": 3, "sample_ratio": 0.4 * training["batch_size"]}
    problem = AttentionProblem(**sizes, noise=0.2, weight_decay=0, **own | changes)
    return Row(problem, training, (100, 300, 1000, 3200, 4000), *values)


def _untied(training: dict[str, Any], *values: tuple[float, ...]) -> Row:
    queries, others = np.random.default_rng(0).normal(size=(2, 96, 24))
    problem = AttentionProblem(
        dim=96,
        tokens=4,
        sample_ratio=600 * training["batch_size"] / 96**2,
        target={"kind": "matrix", "values": queries @ (queries + 3**0.5 * others).T / 96},
        inputs={"kind": "power_law", "exponent": 0.5},
        head="untied",
        mask="causal",
        loss="cross_entropy",
        width_ratio=1 / 3,
        noise=0.2,
        weight_decay=0.02,
    )
    return Row(problem, training | {"warmup": 0.1}, (30, 100, 300, 600), *values)


ROWS = (
    _tied(
        _training("sgd", 20, 64, schedule="constant"),
        (0.266, 0.0766, 0.0626, 0.0628, 0.0625),
        (0.278, 0.0754, 0.0625, 0.0622, 0.0624),
    ),
    _tied(
        _training("adam", 0.03, 64, schedule="wsd"),
        (0.109, 0.0768, 0.0768, 0.0770, 0.0584),
        (0.111, 0.0745, 0.0755, 0.0752, 0.0593),
    ),
    _tied(
        _training("adam", 0.003, 256, schedule="linear"),
        (0.501, 0.203, 0.0611, 0.0565, 0.0564),
        (0.492, 0.213, 0.0613, 0.0574, 0.0572),
    ),
    _tied(
        _training("adam", 0.005, 64, schedule="wsd", start_scale=0.1),
        (0.370, 0.182, 0.101, 0.0809, 0.0792),
        (0.447, 0.175, 0.102, 0.0859, 0.0843),
        target={"kind": "power_law", "exponent": 1},
        width_ratio=0.16,
    ),
    _untied(
        _training("adamw", 0.03, 64), (0.734, 0.302, 0.0984, 0.0803), (0.713, 0.310, 0.0975, 0.0805)
    ),
    _untied(
        _training("muon", 0.1, 64), (0.728, 0.260, 0.106, 0.0776), (0.704, 0.259, 0.108, 0.0782)
    ),
    _untied(_training("muon", 0.1, 8), (0.746, 0.521, 0.297, 0.174), (0.724, 0.530, 0.329, 0.188)),
)


def misses(row: Row, strong_modes: int | str) -> np.ndarray:
    """Return the relative distance from the nearer of the two values, at each step."""
    found = predict(row.problem, training=row.training, strong_modes=strong_modes)
    errors = np.exp(np.interp(row.steps, found.snapshot_step, np.log(found.test_error_snapshots)))
    return np.abs(errors / np.array([row.theory, row.trained]) - 1).min(axis=0)


def main() -> None:
    warnings.simplefilter("ignore")
    gaps = [100 * misses(row, strong_modes=0) for row in ROWS]
    report("largest gap on the first rise, %", max(gap[0] for gap in gaps), "<= 10")
    report("largest gap later, %", max(gap[1:].max() for gap in gaps), "<= 5")
    end = predict(ROWS[3].problem, training=ROWS[3].training).test_error.item()
    gap = 100 * abs(end / ROWS[3].trained[-1] - 1)
    report("power law with strong modes: gap from training's end, %", gap, "<= 3")
