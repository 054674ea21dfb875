"""The settings of the two methods. Neither is part of the problem."""

from typing import Annotated, Literal

from pydantic import Field

from attnlaws._core.settings import AnyCase, Count, Positive, Settings


class Sampling(Settings):
    """A study's `training`. Only `test_samples` has an effect.

    Version 1 of the config accepts the other keys for every model, and they are part of the keys
    of stored runs. So this list is fixed, whatever other models add to theirs.
    """

    solver: Annotated[Literal["adam", "lbfgs", "amp"], AnyCase] = "adam"
    learning_rate: Positive = 0.1
    damping: Annotated[Positive, Field(le=1)] = 0.7
    tolerance: Positive = 1e-3
    max_steps: Count = 20_000
    test_samples: Count = 20_000
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "cpu"


class TheoryOptions(Settings):
    """The closed forms have no options."""
