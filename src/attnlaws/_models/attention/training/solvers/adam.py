"""The default solver."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from attnlaws._models.attention.problem import AttentionProblem, has_thin_factor
from attnlaws._models.attention.sizes import sample_count
from attnlaws._models.attention.training.solvers.base import Solver
from attnlaws._models.attention.training.solvers.budget import BudgetAdam

if TYPE_CHECKING:
    from attnlaws._models.attention.training.objective import Objective, Visit
    from attnlaws._models.attention.training.settings import Training

# Adam keeps the paper's random start unless nTd² is this large, and a run takes minutes.
_COSTLY = 5e10
_STEPS_OVER_LBFGS = 5


class FullBatchAdam(Solver):
    """Adam on all samples. The rate halves when the objective oscillates."""

    takes = frozenset({"start_scale"})

    @property
    def needs_minimiser(self) -> bool:
        return not self.budgeted

    def _grows(self, problem: AttentionProblem) -> bool:
        """Who asks for snapshots or a start wants to see the way from a random start."""
        costly = sample_count(problem) * problem.tokens * problem.dim**2 >= _COSTLY
        watched = self.settings.snapshots or self.settings.start_scale != 1
        return costly and has_thin_factor(problem) and not watched

    def revision(self, problem: AttentionProblem) -> list[Any]:
        """Up to 5142ca8, a run with fewer steps than the default never grew its factor."""
        return ["grown"] if self._grows(problem) and self.settings.max_steps < 20_000 else []

    def states(self, objective: "Objective", seed: int) -> Iterator["Visit"]:
        from attnlaws._models.attention.training.full_batch import adam
        from attnlaws._models.attention.training.growth import Growth

        descend = partial(adam, rate=self.settings.learning_rate)
        if self._grows(objective.problem):
            growth = Growth(objective, descend, _STEPS_OVER_LBFGS)
            return growth.states(seed, self.settings.tolerance)
        return descend(objective, objective.start(seed).mul_(self.settings.start_scale))


def adam_solver(settings: "Training") -> Solver:
    """With a batch size, Adam runs on a budget."""
    return (
        BudgetAdam(settings) if settings.batch_size or settings.stream else FullBatchAdam(settings)
    )
