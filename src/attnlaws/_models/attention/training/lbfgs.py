"""Limited-memory BFGS with a preconditioner that the student supplies.

Neither SciPy's nor torch's version takes a preconditioner, and their line searches fail once
float32 no longer resolves the change in the objective.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from attnlaws._models.attention.training.objective import Map, Surface, Visited

_MEMORY = 10
_ROUNDING = 1e-6


def _dot(x: Tensor, y: Tensor) -> float:
    return float(torch.dot(x.view(-1), y.view(-1)))


class Memory:
    """The latest steps s and changes y of the gradient, as rows that are overwritten in turn.

    With the inverse of the triangle R_ij = s_i·y_j (i no later than j), each loop of the usual
    recursion is one product (Byrd, Nocedal and Schnabel 1994).
    """

    precondition: Map

    def __init__(self, like: Tensor) -> None:
        self._steps, self._changes = like.new_zeros((2, _MEMORY, like.numel()))
        self._inverse = like.new_zeros((_MEMORY, _MEMORY))
        self._curvatures = like.new_zeros(_MEMORY)
        self._latest: tuple[Tensor, float] | None = None
        self._added = self.directions = 0

    def add(self, step: Tensor, change: Tensor) -> None:
        if (curvature := _dot(step, change)) <= 0:
            return
        row, inverse = self._added % _MEMORY, self._inverse
        self._steps[row], self._changes[row] = step.view(-1), change.view(-1)
        inverse[row] = 0  # No other entry of the inverse depends on the oldest pair.
        inverse[:, row] = inverse @ (self._steps @ change.view(-1)) / -curvature
        inverse[row, row], self._curvatures[row] = 1 / curvature, curvature
        self._latest, self._added = (change, curvature), self._added + 1

    def forget(self) -> bool:
        """Drop all pairs, and tell whether there were any."""
        latest, self._latest = self._latest, None
        self._inverse.zero_()
        return latest is not None

    def direction(self, gradient: Tensor) -> Tensor:
        """Return the quasi-Newton step."""
        self.directions += 1
        if self._latest is None:
            return self.precondition(gradient).neg_()
        (change, curvature), flat = self._latest, gradient.view(-1)
        weights = self._inverse @ (self._steps @ flat)
        rest = torch.addmv(flat, self._changes.T, weights, alpha=-1).view_as(gradient)
        if not (size := _dot(change, self.precondition(change))):  # It has underflowed.
            return self.precondition(gradient).neg_()
        gain = curvature / size
        move = self.precondition(rest).view(-1)
        misses = torch.addmv(self._curvatures * weights, self._changes, move, alpha=-gain)
        move.addmv_(self._steps.T, misses @ self._inverse, beta=-gain, alpha=-1)
        return move.view_as(gradient)


def lbfgs(
    objective: Surface[Visited], variable: Tensor, memory: Memory | None = None
) -> Iterator[Visited]:
    """Yield the best state so far after each evaluation. `memory` may be from a similar objective."""
    memory = memory or Memory(variable)
    state, gradient = objective(variable)
    yield state
    while True:
        # Later on, the variable hardly changes.
        if memory.directions < 6 or memory.directions % 4 == 0:
            memory.precondition = objective.preconditioner(variable, state.scale)
        step = memory.direction(gradient)
        descent = _dot(step, gradient)
        for _ in range(20):
            trial, trial_gradient = objective(moved := variable + step)
            # Near the end the objective drowns in rounding, but its slope does not.
            gain = trial.value - state.value
            if abs(gain) <= _ROUNDING * state.value:
                gain = (descent + _dot(step, trial_gradient)) / 2
            if gain <= 1e-4 * descent:
                break
            yield state
            # A step that rounding has turned uphill may change no bit of the slope.
            best = descent / (2 * (descent - gain)) if gain != descent else 0.5
            shorter = min(max(best, 0.1), 0.5)
            step, descent = step * shorter, descent * shorter
        else:
            if memory.forget():
                continue
            return
        memory.add(step, trial_gradient - gradient)
        variable, state, gradient = moved, trial, trial_gradient
        yield state
