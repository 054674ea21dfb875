"""Hands each problem to the closed forms where they are exact, and otherwise to the numerics."""

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._models.attention.modes import Choice
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.theory.channels.solver import NumericalSolver
from attnlaws._models.attention.theory.closed.solution import ClosedSolver
from attnlaws._models.attention.theory.reach import has_closed_forms, is_out_of_reach
from attnlaws._models.attention.theory.solution import Solution, Solver


class AnySolver(Solver):
    """A sweep may pass from one solver to the other."""

    def __init__(self, choice: Choice) -> None:
        super().__init__(choice)
        self._closed, self._numerical = ClosedSolver(choice), NumericalSolver(choice)

    def _of(self, problem: AttentionProblem) -> Solver:
        if not is_out_of_reach(problem, self.choice):
            return self._closed if has_closed_forms(problem, self.choice) else self._numerical
        if head_of(problem).symmetric:
            raise ValueError(
                f"dim is {problem.dim:,}; for a tied head on this target, its limit is {MOST_ROWS:,}"
            )
        return self._closed  # It takes the logits as independent, and its range allows for that.

    def solve(self, problem: AttentionProblem, position: float = 0.0) -> Solution:
        return self._of(problem).solve(problem, position)

    def sketch(self, problem: AttentionProblem, position: float) -> Solution:
        return self._of(problem).sketch(problem, position)

    def state_evolution(self, problem: AttentionProblem, steps: int) -> Real:
        return self._of(problem).state_evolution(problem, steps)
