"""The settings of the two methods. Neither is part of the problem."""

from typing import Annotated, Literal

from pydantic import Field

from attnlaws._core.settings import AnyCase, Count, Integer, Positive, Settings


class Training(Settings):
    """How a run is trained. Every solver stops when its stationarity residual is small enough."""

    solver: Annotated[Literal["adam", "lbfgs", "amp"], AnyCase] = "adam"
    learning_rate: Positive = 0.1
    damping: Annotated[Positive, Field(le=1)] = 0.7
    tolerance: Positive = 1e-3
    max_steps: Count = 20_000
    test_samples: Count = 20_000
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "cpu"


class TheoryOptions(Settings):
    """What the theory computes. Changing these trains nothing again."""

    #: How many iterations of state evolution to give.
    amp_steps: Annotated[Integer, Field(ge=0)] = 0
