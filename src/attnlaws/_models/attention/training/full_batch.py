"""Adam on all samples at once, until it is stationary."""

import math
from collections.abc import Iterator

from torch import Tensor

from attnlaws._models.attention.training.objective import Surface, Visited
from attnlaws._models.optimisers import Adam

_WINDOW = 100


def adam(objective: Surface[Visited], variable: Tensor, rate: float) -> Iterator[Visited]:
    """Yield the state before each step.

    At a fixed rate Adam ends in a steady oscillation that never becomes stationary. So the rate
    is halved after any 100 steps in which the objective fell by less than it ever rose.
    """
    optimiser = Adam([variable])
    step, best, earlier_best, rise = 0, math.inf, math.inf, 0.0
    while True:
        state, gradient = objective(variable)
        yield state
        step += 1
        optimiser.step([gradient], rate)
        best = min(best, state.value)
        rise = max(rise, state.value - best * (1 + 1e-6))
        if step % _WINDOW == 0:
            if rise > earlier_best - best:
                rate /= 2
            earlier_best, rise = best, 0.0
