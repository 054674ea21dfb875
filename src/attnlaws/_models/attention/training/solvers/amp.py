"""The paper's algorithm."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from attnlaws._models.attention.outputs.squared import Squared
from attnlaws._models.attention.problem import AttentionProblem, is_papers_head, output_of
from attnlaws._models.attention.sizes import coordinates, sample_count
from attnlaws._models.attention.training.solvers.base import Solver

if TYPE_CHECKING:
    from attnlaws._models.attention.training.objective import Objective, Visit

#: How many iterations of state evolution a study that uses message passing gets.
AMP_STEPS = 16


class MessagePassing(Solver):
    """Approximate message passing."""

    usual_steps = 100

    @property
    def follows_state_evolution(self) -> bool:
        return self.settings.damping == 1

    def theory_options(self) -> dict[str, Any]:
        return {"amp_steps": AMP_STEPS}

    def check(self, problem: AttentionProblem) -> None:
        if not (is_papers_head(problem) and isinstance(output_of(problem), Squared)):
            raise ValueError(
                "the solver amp needs a tied, unmasked head on isotropic inputs, "
                "with the squared loss of a softmax"
            )

    def memory(self, problem: AttentionProblem) -> float:
        return 60.0 * sample_count(problem) * coordinates(problem) ** 2

    def states(self, objective: "Objective", seed: int) -> Iterator["Visit"]:
        from attnlaws._models.attention.training.amp import amp

        return amp(objective, self.settings.damping)
