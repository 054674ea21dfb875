"""Decides when a run ends: once it is stationary, has spent its steps, or no longer gains."""

import math

from attnlaws._models.attention.training.objective import Objective, Visit
from attnlaws._models.attention.training.solvers.base import Solver
from attnlaws._models.attention.training.students.base import State
from attnlaws._models.methods import Progress


class Stopping:
    """Watches the states of one run."""

    def __init__(self, objective: Objective, solver: Solver, progress: Progress | None) -> None:
        self._objective, self._settings, self._patience = (
            objective,
            solver.settings,
            solver.patience,
        )
        self._progress = progress or (lambda *_: None)
        self._best, self._last_gain, self._next_test = math.inf, 0, 0
        self._tested: State | None = None
        self._residual, self._rank = math.inf, 0

    def test(self, state: State) -> tuple[float, int]:
        """Return a state's stationarity residual and its rank."""
        if state is not self._tested:
            self._tested, (self._residual, self._rank) = state, self._objective.stationarity(state)
        return self._residual, self._rank

    def ends_at(self, step: int, state: Visit) -> bool:
        """Tell whether this state is the last."""
        tolerance = self._settings.tolerance
        if state.value + 1e-7 * abs(state.value) < self._best:
            self._best, self._last_gain = state.value, step
        if step >= min(self._settings.max_steps, self._last_gain + self._patience):
            return True
        if not isinstance(state, State):
            self._next_test = step  # Only a full state can be tested, and the next one is.
            self._progress(step, self._residual, tolerance)
        elif step >= self._next_test:
            residual, _ = self.test(state)
            self._progress(step, residual, tolerance)
            if residual <= tolerance:
                return True
            # A test costs an eigendecomposition, so space them out while far from the end.
            far = math.log(residual / tolerance)
            self._next_test = step + 2 + int(min(3, far) * (1 + step / 25))
        return False
