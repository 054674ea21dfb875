"""The settings of training. They are not part of the problem."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from attnlaws._core.settings import AnyCase, Count, Integer, NonNegative, Positive
from attnlaws._core.sizes import LARGEST, at_most
from attnlaws._models.attention.training.solvers import SOLVERS
from attnlaws._models.attention.training.solvers.base import Solver
from attnlaws._models.methods import Tested
from attnlaws._models.schedules import SCHEDULES


class Training(Tested):
    """How a run is trained. Every solver stops when its stationarity residual is small enough."""

    solver: Annotated[Literal[*SOLVERS], AnyCase] = "adam"  # type: ignore[valid-type]
    learning_rate: Positive = 0.1
    damping: Annotated[Positive, Field(le=1)] = 0.7
    tolerance: Positive = 1e-3
    max_steps: Annotated[Count, at_most(LARGEST)] = 20_000
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "cpu"
    #: Sequences for each step; by default all.
    batch_size: Annotated[Count, at_most(LARGEST)] | None = None
    #: How many log-spaced steps to keep S at.
    snapshots: Annotated[Integer, Field(ge=0, le=200)] = 0
    #: Whether each sample is drawn when it is needed, and seen once.
    stream: bool = False
    schedule: Annotated[Literal[*SCHEDULES], AnyCase] = "cosine"  # type: ignore[valid-type]
    #: The share of the steps over which the rate rises.
    warmup: Annotated[NonNegative, Field(lt=1)] = 0.0
    #: The standard deviation of the starting factors.
    start_scale: Annotated[Positive, Field(ge=1e-6, le=1e3)] = 1.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        solver_of(self)
        return self

    def device_remark(self, used: str | None) -> str:
        """Return what to tell a user who left the choice of the device open."""
        return f"device: auto chose {used}" if self.device == "auto" else ""


def solver_of(training: Training) -> Solver:
    """Return the part that `solver` names, with these settings."""
    return SOLVERS[training.solver](training)
