"""The fastest solver."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from attnlaws._models.attention.problem import AttentionProblem, has_thin_factor, is_papers_head
from attnlaws._models.attention.sizes import logits_per_value
from attnlaws._models.attention.training.solvers.base import Solver, slowness

if TYPE_CHECKING:
    from attnlaws._models.attention.training.objective import Objective, Visit


class Lbfgs(Solver):
    """Preconditioned L-BFGS, started by the method of multipliers or on a thin factor if that pays."""

    usual_steps = 60

    def steps(self, problem: AttentionProblem) -> float:
        multipliers = is_papers_head(problem) and logits_per_value(problem) <= 0.6
        return self.usual_steps * min(slowness(problem), 4 if multipliers else math.inf)

    def states(self, objective: "Objective", seed: int) -> Iterator["Visit"]:
        from attnlaws._models.attention.training.growth import Growth
        from attnlaws._models.attention.training.lbfgs import lbfgs
        from attnlaws._models.attention.training.multipliers import with_multipliers

        if states := with_multipliers(objective, seed):
            return states
        if has_thin_factor(objective.problem):
            return Growth(objective, lbfgs, 1).states(seed, self.settings.tolerance)
        return lbfgs(objective, objective.start(seed))
