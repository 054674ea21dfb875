"""How the learning rate changes over a run of known length."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

_COOLED_SHARE = 0.2


class Schedule(ABC):
    """The rate as a share of its peak."""

    @abstractmethod
    def share(self, step: float, steps: float, first: float = 0) -> float:
        """Return it for one step, counted from 0. The warm-up ends at the step `first`."""


class Cosine(Schedule):
    """Half a cosine, down to zero."""

    def share(self, step: float, steps: float, first: float = 0) -> float:
        return (1 + math.cos(math.pi * (step - first) / (steps - first))) / 2


class Constant(Schedule):
    """The peak throughout."""

    def share(self, step: float, steps: float, first: float = 0) -> float:
        return 1.0


class Linear(Schedule):
    """A straight line, down to zero."""

    def share(self, step: float, steps: float, first: float = 0) -> float:
        return (steps - step) / (steps - first)


class StableThenCooled(Schedule):
    """The peak, and then a straight line to zero over the last fifth of all steps."""

    def share(self, step: float, steps: float, first: float = 0) -> float:
        return min((steps - step) / min(_COOLED_SHARE * steps, steps - first), 1.0)


#: By the value of `schedule`.
SCHEDULES: dict[str, Schedule] = {
    "cosine": Cosine(),
    "constant": Constant(),
    "linear": Linear(),
    "wsd": StableThenCooled(),
}


@dataclass(frozen=True)
class Rates:
    """A straight rise over the share `warmup` of the steps, and then a schedule."""

    peak: float
    schedule: Schedule
    warmup: float
    steps: int

    def at(self, step: float) -> float:
        """Return the rate of one step, counted from 0."""
        if step < (first := self.warmup * self.steps):
            return self.peak * min((step + 1) / first, 1.0)
        return self.peak * self.schedule.share(step, self.steps, first)
