"""Full-batch Adam. It is written out because building a `torch.optim` object costs two seconds."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from attnlaws._models.attention.training.objective import Surface, Visited

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.999, 1e-8
_WINDOW = 100


def adam(objective: Surface[Visited], variable: Tensor, rate: float) -> Iterator[Visited]:
    """Yield the state before each step.

    At a fixed rate Adam ends in a steady oscillation that never becomes stationary. So the rate
    is halved after any 100 steps in which the objective fell by less than it ever rose.
    """
    mean, square = torch.zeros_like(variable), torch.zeros_like(variable)
    step, best, earlier_best, rise = 0, math.inf, math.inf, 0.0
    while True:
        state, gradient = objective(variable)
        yield state
        step += 1
        mean.lerp_(gradient, 1 - _MOMENTUM)
        square.mul_(_MEMORY).addcmul_(gradient, gradient, value=1 - _MEMORY)
        bias = math.sqrt(1 - _MEMORY**step)
        size = square.sqrt().add_(_EPSILON * bias)
        variable.addcdiv_(mean, size, value=-rate * bias / (1 - _MOMENTUM**step))
        best = min(best, state.value)
        rise = max(rise, state.value - best * (1 + 1e-6))
        if step % _WINDOW == 0:
            if rise > earlier_best - best:
                rate /= 2
            earlier_best, rise = best, 0.0
