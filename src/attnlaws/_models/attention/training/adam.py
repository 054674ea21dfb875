"""Full-batch Adam. It is written out because building a `torch.optim` object costs two seconds."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from attnlaws._models.attention.training.objective import Surface, Visited

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.999, 1e-8
_WINDOW = 100


class Moments:
    """The running means of a gradient and of its square."""

    def __init__(self, like: Tensor) -> None:
        self._mean, self._square, self._steps = torch.zeros_like(like), torch.zeros_like(like), 0

    def step(self, variable: Tensor, gradient: Tensor, rate: float) -> None:
        """Move a variable in place."""
        self._steps += 1
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._square.mul_(_MEMORY).addcmul_(gradient, gradient, value=1 - _MEMORY)
        bias = math.sqrt(1 - _MEMORY**self._steps)
        size = self._square.sqrt().add_(_EPSILON * bias)
        variable.addcdiv_(self._mean, size, value=-rate * bias / (1 - _MOMENTUM**self._steps))


def adam(objective: Surface[Visited], variable: Tensor, rate: float) -> Iterator[Visited]:
    """Yield the state before each step.

    At a fixed rate Adam ends in a steady oscillation that never becomes stationary. So the rate
    is halved after any 100 steps in which the objective fell by less than it ever rose.
    """
    moments = Moments(variable)
    step, best, earlier_best, rise = 0, math.inf, math.inf, 0.0
    while True:
        state, gradient = objective(variable)
        yield state
        step += 1
        moments.step(variable, gradient, rate)
        best = min(best, state.value)
        rise = max(rise, state.value - best * (1 + 1e-6))
        if step % _WINDOW == 0:
            if rise > earlier_best - best:
                rate /= 2
            earlier_best, rise = best, 0.0
