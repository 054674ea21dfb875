"""The theory of how many sequences and how many columns it takes to learn a head."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from attnlaws._analyses.head.results import LEARNED, NEARLY, Curve, Widths
from attnlaws._core.arrays import Real
from attnlaws._core.results import values_of
from attnlaws._models.attention.data import draw_target
from attnlaws._models.attention.problem import AttentionProblem, decay
from attnlaws._models.attention.results import Prediction
from attnlaws._models.registry import ATTENTION

# Past the largest training set, the curve goes on by this factor, at most so many times.
_STRIDE, _MOST_STRIDES = 3, 7
_WIDTHS = np.array([1, 2, 3, 4, 6, 8]) / 8


def with_sequences(problem: AttentionProblem, count: int) -> AttentionProblem:
    """Return the problem with a training set of this size."""
    return problem.replace(sample_ratio=count / problem.dim**2)


def predictions(problems: list[AttentionProblem], positions: Real) -> Iterator[Prediction]:
    """Yield the theory of problems along an axis, with a bar once that takes long."""
    found = ATTENTION.theory().curve(problems, positions)
    return iter(tqdm(found, "Theory", len(problems), delay=2, disable=None, leave=False))


def crossing(counts: Real, errors: Real, goal: float) -> float:
    """Return the count from which the error stays under a goal, or NaN if the curve does not say.

    The first count stands for any smaller one.
    """
    counts, errors = np.log(counts[known := np.isfinite(errors)]), np.log(errors[known])
    if not (above := np.flatnonzero(errors > math.log(goal))).size:
        return float(np.exp(counts[0]).round()) if counts.size else math.nan
    if (last := above[-1]) == counts.size - 1:
        return math.nan
    pair = [last + 1, last]
    return float(np.exp(np.interp(math.log(goal), errors[pair], counts[pair])).round())


def learning_curve(problem: AttentionProblem, trained: Sequence[int]) -> Curve:
    """Return the theory at the sizes that are trained, and on until the head is learned."""
    power = float(np.sum(problem.inputs.whitened(draw_target(problem, 0)) ** 2)) / problem.dim
    counts = [*trained, *(trained[-1] * _STRIDE**step for step in range(1, _MOST_STRIDES + 1))]
    rows = []
    for found in predictions([with_sequences(problem, n) for n in counts], np.array(counts)):
        rows.append(values_of(found.table()))
        if len(rows) >= len(trained) and rows[-1]["matrix_error_high"] <= LEARNED * power:
            break
    sizes = np.array(counts[: len(rows)])
    names = (f"{kind}_error{end}" for kind in ("test", "matrix") for end in ("", "_low", "_high"))
    errors = {f"theory_{name}": np.array([row[name] for row in rows], float) for name in names}
    return Curve(
        **errors,
        theory_sequences=sizes,
        target_power=power,
        sequences_needed=crossing(sizes, errors["theory_matrix_error"], LEARNED * power),
        sequences_needed_high=crossing(sizes, errors["theory_matrix_error_high"], LEARNED * power),
    )


def narrower(problem: AttentionProblem, count: int) -> Widths:
    """Return the theory up to the student's own width. λ√κ stays, and with it the penalty on S."""
    own, problem = problem.student.width, with_sequences(problem, count)
    widths = np.unique(np.ceil(_WIDTHS * own).astype(int))
    problems = [
        problem.replace(width_ratio=w / problem.dim, weight_decay=decay(problem) * (own / w) ** 0.5)
        for w in widths.tolist()
    ]
    errors = np.array([found.errors.test_error for found in predictions(problems, widths)])
    enough = widths[errors <= (1 + NEARLY) * np.fmin.reduce(errors)]
    return Widths(
        width=widths,
        width_test_error=errors,
        width_sequences=count,
        width_needed=float(enough[0]) if np.isfinite(errors[-1]) else math.nan,
    )
