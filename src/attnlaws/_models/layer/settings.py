"""The settings of a layer's two methods. They are not part of the problem."""

from typing import Annotated, Literal

from attnlaws._core.settings import AnyCase, Count, Positive, Settings
from attnlaws._core.sizes import LARGEST, at_most
from attnlaws._models.methods import Tested


class TheoryOptions(Settings):
    """Which fixed point the theory describes."""

    #: "best" is the one with the lower train loss.
    branch: Annotated[Literal["best", "specialised", "mixed"], AnyCase] = "best"


class Training(Tested):
    """How a layer is trained, on all samples at once and from a random start."""

    #: "lbfgs" takes over after some steps of Adam.
    solver: Annotated[Literal["lbfgs", "adam"], AnyCase] = "lbfgs"
    learning_rate: Positive = 0.1
    tolerance: Positive = 1e-3
    max_steps: Annotated[Count, at_most(LARGEST)] = 20_000
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "cpu"
