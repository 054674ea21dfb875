"""Follows the fixed point along a sweep, starting each point from the ones before it."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.methods import TheoryOptions
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import Prediction
from attnlaws._models.attention.theory.predict import observe
from attnlaws._models.attention.theory.solver import Root, extrapolated, follow, solve

_REMEMBERED = 5
# Broyden's updates correct a Jacobian only along the steps, but the error estimate needs all of it.
_RENEW_EVERY = 8


def predict_curve(
    problems: Iterable[AttentionProblem], options: TheoryOptions, positions: Real, most_modes: int
) -> Iterator[Prediction]:
    """Yield what `predict` gives for each problem; `positions` are the distinct swept values.

    Where minima compete, the result depends on the start. Such a point is solved from cold.
    """
    scale = np.log(positions) if positions.min() > 0 else positions
    known: deque[tuple[float, Root]] = deque(maxlen=_REMEMBERED)
    choice, groups = options.strong_modes, list[int]()
    for index, (problem, position) in enumerate(zip(problems, scale, strict=True)):
        modes, solution = min(problem.dim, most_modes), None
        groups, before = strong_modes(problem, choice).groups.tolist(), groups
        if groups != before:  # The unknowns are no longer the same.
            known.clear()
        if known:
            jacobian = known[0][1].jacobian if index % _RENEW_EVERY else None
            solution = follow(problem, choice, extrapolated(known, position), jacobian)
        record = observe(problem, solution, options, modes) if solution else None
        if not solution or not record or record.point.competing_share:
            solution = solve(problem, choice)
            record = observe(problem, solution, options, modes)
            known.clear()
        if solution.root and solution.converged and not record.point.competing_share:
            known.appendleft((position, solution.root))
        yield record
