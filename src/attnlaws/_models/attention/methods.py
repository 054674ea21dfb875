"""The settings of the two methods. Neither is part of the problem."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from attnlaws._core.settings import AnyCase, Count, Integer, Positive, Settings, fold_case
from attnlaws._models.attention.modes import MOST_MODES, Choice

_COUNT = TypeAdapter(Annotated[Integer, Field(ge=0, le=MOST_MODES)])
_MINIMISERS = ("lbfgs", "amp")


class Training(Settings):
    """How a run is trained. Every solver stops when its stationarity residual is small enough."""

    solver: Annotated[Literal["adam", "lbfgs", "amp", "adamw", "sgd"], AnyCase] = "adam"
    learning_rate: Positive = 0.1
    damping: Annotated[Positive, Field(le=1)] = 0.7
    tolerance: Positive = 1e-3
    max_steps: Count = 20_000
    test_samples: Count = 20_000
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "cpu"
    #: Sequences for each step; by default all.
    batch_size: Count | None = None
    #: How many log-spaced steps to keep S at.
    snapshots: Annotated[Integer, Field(ge=0, le=200)] = 0

    @model_validator(mode="after")
    def _full_batch_solvers(self) -> Self:
        if self.batch_size and self.solver in _MINIMISERS:
            raise ValueError(f"{self.solver} takes no batch_size; use adam, adamw or sgd")
        return self

    @property
    def scheduled(self) -> bool:
        """Whether the learning rate falls to zero over `max_steps`."""
        return bool(self.batch_size) or self.solver in ("adamw", "sgd")

    @property
    def budgeted(self) -> bool:
        """Whether a run that ends at `max_steps` has done what was asked."""
        return self.scheduled or self.snapshots > 0

    @property
    def needs_minimiser(self) -> bool:
        """Whether the run means nothing unless the objective has one minimiser to find."""
        return self.solver in _MINIMISERS or not self.budgeted


class TheoryOptions(Settings):
    """What the theory computes. Changing these trains nothing again."""

    #: How many iterations of state evolution to give.
    amp_steps: Annotated[Integer, Field(ge=0)] = 0
    #: How many of the target's top modes are kept exactly; 0 is the paper's Gaussian theory.
    strong_modes: Choice = "auto"

    @field_validator("strong_modes", mode="plain")
    @classmethod
    def _count_or_auto(cls, value: Any) -> Any:
        if isinstance(value, str) and fold_case(value) == "auto":
            return "auto"
        try:
            return _COUNT.validate_python(value)
        except ValidationError:
            raise ValueError(f"must be 'auto', or a whole number from 0 to {MOST_MODES}") from None
