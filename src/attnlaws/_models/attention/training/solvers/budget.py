"""Solvers that take a set number of steps under a schedule, as is done in practice."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.training.solvers.base import OF_A_BUDGET, Solver
from attnlaws._models.optimisers import Adam, AdamW, Muon, Optimiser, Sgd
from attnlaws._models.schedules import SCHEDULES, Rates

if TYPE_CHECKING:
    from torch import Tensor

    from attnlaws._models.attention.training.objective import Objective, Visit

MOST_STEPS = 10**8


class OnBudget(Solver):
    """An optimiser under a schedule. A subclass needs only `optimiser`."""

    patience, takes_batches, advice = math.inf, True, "; lower its learning_rate"
    takes = OF_A_BUDGET
    #: Whether the optimiser applies the decay itself, in place of the objective's penalty.
    decays: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.settings.stream and not self.settings.batch_size:
            raise ValueError("a stream needs a batch_size, as it takes samples // batch_size steps")
        if self.settings.max_steps > MOST_STEPS:
            raise ValueError(
                "max_steps is too large for a falling rate, which takes every step; "
                f"the limit is {MOST_STEPS:,}"
            )

    @abstractmethod
    def optimiser(self, variables: list["Tensor"], decay: float, unit: float) -> Optimiser:
        """Return the update rule, whose rate is meant for `unit` times the gradients that it gets."""

    def rates(self, steps: int) -> Rates:
        """Return the rates of a run of this length."""
        settings = self.settings
        return Rates(settings.learning_rate, SCHEDULES[settings.schedule], settings.warmup, steps)

    @property
    def budgeted(self) -> bool:
        return True

    @property
    def needs_minimiser(self) -> bool:
        return False

    def steps(self, problem: AttentionProblem) -> float:
        return self.settings.max_steps

    def states(self, objective: "Objective", seed: int) -> Iterator["Visit"]:
        from attnlaws._models.attention.training.scheduled import scheduled

        return scheduled(objective, seed, self)


class BudgetAdam(OnBudget):
    """Adam on batches."""

    def optimiser(self, variables: list["Tensor"], decay: float, unit: float) -> Optimiser:
        return Adam(variables)


class Decoupled(OnBudget):
    """An optimiser that shrinks the weights itself."""

    decays = True
    title: ClassVar[str]

    @property
    def other_end(self) -> str:
        return (
            f"{self.title}'s decoupled decay has another fixed point than the penalty that the theory "
            "solves, so the theory at this weight_decay does not describe the run"
        )


class BudgetAdamW(Decoupled):
    """Adam with decoupled decay."""

    title = "AdamW"

    def optimiser(self, variables: list["Tensor"], decay: float, unit: float) -> Optimiser:
        return AdamW(variables, decay)


class BudgetMuon(Decoupled):
    """Steps of about one size along all singular directions of the gradient."""

    title = "Muon"

    def optimiser(self, variables: list["Tensor"], decay: float, unit: float) -> Optimiser:
        return Muon(variables, decay)


class BudgetSgd(OnBudget):
    """Plain gradient descent."""

    def optimiser(self, variables: list["Tensor"], decay: float, unit: float) -> Optimiser:
        return Sgd(variables, unit)
