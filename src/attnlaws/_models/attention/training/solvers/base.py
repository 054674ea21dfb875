"""What a solver answers for. Planning asks it too, so it imports torch only within `states`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from attnlaws._models.attention.problem import AttentionProblem, decay
from attnlaws._models.attention.sizes import logits_per_value

if TYPE_CHECKING:
    from attnlaws._models.attention.training.objective import Objective, Visit
    from attnlaws._models.attention.training.settings import Training

OF_A_BUDGET = frozenset({"stream", "schedule", "warmup", "start_scale"})
_ON_A_BUDGET = "adam, adamw, sgd or muon"


@dataclass(frozen=True)
class Solver(ABC):
    """One way to train. These defaults are for one that seeks the minimiser on all samples."""

    settings: "Training"
    #: A run that gains nothing for this many steps is given up, and reported as not converged.
    patience: ClassVar[float] = 2000
    #: Whether it may ask for the loss of a batch of the samples.
    takes_batches: ClassVar[bool] = False
    #: The settings that only some solvers have a use for, and of which this one has.
    takes: ClassVar[frozenset[str]] = frozenset()
    #: Its steps at a decay of 0.01, roughly.
    usual_steps: ClassVar[int] = 300
    #: What to try if it diverges.
    advice: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if self.settings.batch_size and not self.takes_batches:
            raise ValueError(f"{self.settings.solver} takes no batch_size; use {_ON_A_BUDGET}")
        for name in sorted(OF_A_BUDGET - self.takes):
            if getattr(self.settings, name) != type(self.settings).model_fields[name].default:
                raise ValueError(
                    f"{name} is for adam with a batch_size, and for adamw, sgd or muon; "
                    f"this run of {self.settings.solver} has no use for it"
                )

    @abstractmethod
    def states(self, objective: "Objective", seed: int) -> Iterator["Visit"]:
        """Yield the state before each step. The run ends once one is stationary."""

    @property
    def budgeted(self) -> bool:
        """Whether a run that ends at `max_steps` has done what was asked."""
        return self.settings.snapshots > 0

    @property
    def needs_minimiser(self) -> bool:
        """Whether the run means nothing unless the objective has one minimiser to find."""
        return True

    @property
    def other_end(self) -> str:
        """Why it does not tend to the minimiser that the static theory describes, or nothing."""
        return ""

    @property
    def follows_state_evolution(self) -> bool:
        """Whether the theory's state evolution gives its matrix error at each step."""
        return False

    def theory_options(self) -> dict[str, Any]:
        """Return the options that a study's theory needs, to be set beside this solver."""
        return {}

    def check(self, problem: AttentionProblem) -> None:  # noqa: B027
        """Raise ValueError for a problem that it cannot train."""

    def revision(self, problem: AttentionProblem) -> list[Any]:
        """Return what a correction of this solver adds to the key of the runs that it changed."""
        return []

    def steps(self, problem: AttentionProblem) -> float:
        """Estimate the number of steps."""
        return self.usual_steps * slowness(problem)

    def memory(self, problem: AttentionProblem) -> float:
        """Estimate the bytes that it needs beyond the data and a few copies of the weights."""
        return 0.0


def slowness(problem: AttentionProblem) -> float:
    """Convergence is slow where a weak decay alone selects among the fits."""
    strength = 0.01 if problem.weight_decay == "optimal" else max(decay(problem), 1e-9)
    return min(max(0.01 / strength, 1), 30) ** 0.8 if logits_per_value(problem) < 1.2 else 1
