"""Limited-memory BFGS with a preconditioner that the student supplies.

Neither SciPy's nor torch's version takes a preconditioner, and their line searches fail once
float32 no longer resolves the change in the objective.
"""

from collections import deque
from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor

from attnlaws._models.attention.training.objective import Map, Surface, Visited

_MEMORY = 10
_ROUNDING = 1e-6


def _dot(x: Tensor, y: Tensor) -> float:
    return float(torch.dot(x.view(-1), y.view(-1)))


def lbfgs(objective: Surface[Visited], variable: Tensor) -> Iterator[Visited]:
    """Yield the best state so far after each evaluation of the objective."""
    history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_MEMORY)
    state, gradient = objective(variable)
    yield state
    for iteration in count():
        if iteration < 6 or iteration % 4 == 0:  # Later on, the variable hardly changes.
            precondition = objective.preconditioner(variable, state.scale)
        direction = _direction(precondition, gradient, history)
        descent, length = _dot(direction, gradient), 1.0
        for _ in range(20):
            step = direction * length
            trial, trial_gradient = objective(moved := variable + step)
            # Near the end the objective drowns in rounding, but its slope does not.
            gain = trial.value - state.value
            if abs(gain) <= _ROUNDING * state.value:
                gain = (length * descent + _dot(step, trial_gradient)) / 2
            if gain <= 1e-4 * length * descent:
                break
            yield state
            length *= min(max(length * descent / (2 * (length * descent - gain)), 0.1), 0.5)
        else:
            if not history:
                return
            history.clear()
            continue
        change = trial_gradient - gradient
        if (curvature := _dot(step, change)) > 0:
            history.append((step, change, curvature))
        variable, state, gradient = moved, trial, trial_gradient
        yield state


def _direction(
    precondition: Map,
    gradient: Tensor,
    history: deque[tuple[Tensor, Tensor, float]],
) -> Tensor:
    """Return the two-loop recursion's direction."""
    if not history:
        return precondition(gradient).neg_()
    direction, weights = -gradient, []
    for step, change, curvature in reversed(history):
        weights.append(_dot(step, direction) / curvature)
        direction.add_(change, alpha=-weights[-1])
    _, change, curvature = history[-1]
    direction, scaled = precondition(direction), precondition(change)
    direction *= curvature / _dot(change, scaled)
    for (step, change, curvature), weight in zip(history, reversed(weights), strict=True):
        direction.add_(step, alpha=weight - _dot(change, direction) / curvature)
    return direction
