"""The closed forms behind the solvers' interface."""

import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.theory.closed.anisotropic import matrix_side
from attnlaws._models.attention.theory.closed.equations import UNDEFINED, Equations
from attnlaws._models.attention.theory.closed.matrix import Logits
from attnlaws._models.attention.theory.closed.observe import observe
from attnlaws._models.attention.theory.closed.output import OutputSide
from attnlaws._models.attention.theory.closed.solver import (
    Root,
    Settled,
    extrapolated,
    follow,
    solve,
)
from attnlaws._models.attention.theory.closed.spectrum import (
    critical_strength,
    mode_ratios,
)
from attnlaws._models.attention.theory.solution import Observed, Solution, Solver

_REMEMBERED = 5
# Broyden's updates correct a Jacobian only along the steps, but the error estimate needs all of it.
_RENEW_EVERY = 8
# The share of the nodes that a search uses.
_SKETCH = 1 / 4
# The tolerance of the second solve that gives a range its other end.
_NEARBY = 1e-4


def _errors(matrix_error: float, output: OutputSide, logits: Logits) -> Real:
    return np.array([output.test_errors(logits).mean(), matrix_error])


class ClosedSolution(Solution):
    """One fixed point."""

    def __init__(self, problem: AttentionProblem, found: Settled, choice: Choice) -> None:
        self.problem, self.found, self._choice = problem, found, choice
        self.converged, self.residual = found.converged, found.residual
        self.neglected = found.matrix.modes.neglected

    def errors(self) -> Real:
        learned, logits, *_ = self.found.estimate
        return _errors(self.found.matrix.distance(learned), self.found.output, logits)

    def errors_at(self, sample_ratio: float, decay: float) -> Real:
        changes = {"sample_ratio": sample_ratio, "weight_decay": decay, "weight_decay_exponent": 0}
        problem, found = self.problem.model_copy(update=changes), self.found
        if found.root and decay:
            equations = Equations(found.matrix, found.output.at(problem))
            # The feedback is proportional to α, which gives the first step without any averages.
            change = np.zeros(found.root.x.size)
            change[:2] = np.array([-0.5, 1]) * math.log(sample_ratio / self.problem.sample_ratio)
            step = -np.linalg.lstsq(found.root.jacobian, change)[0]
            guess = found.root.x + step / max(1, np.abs(step).max())
            point, _ = equations.newton(
                guess, max(_NEARBY, 3 * found.residual), found.root.jacobian
            )
            if point.size < max(100 * _NEARBY, 3 * found.residual):
                learned, logits, *_ = point.estimate
                return _errors(found.matrix.distance(learned), found.output, logits)
        other = ClosedSolution(problem, solve(problem, self._choice), self._choice)
        return other.errors() if other.residual < 0.05 else np.full(2, math.nan)

    def observe(self, modes: int) -> Observed:
        return observe(self.problem, self.found, self._choice, modes)

    def needed_strengths(self, count: int) -> Real:
        return critical_strength(self.found) / mode_ratios(self.found, count)


class ClosedSolver(Solver):
    """It extrapolates the unknowns from the nearest problems that it has solved."""

    def __init__(self, choice: Choice) -> None:
        super().__init__(choice)
        self._known: dict[float, Root] = {}
        self._groups: list[int] = []
        self._count = 0

    def _follow(
        self, problem: AttentionProblem, position: float, count: int, refine: float, renew: bool
    ) -> Settled | None:
        isotropic = problem.inputs.is_isotropic()
        groups = strong_modes(problem, self.choice if isotropic else 0).groups.tolist()
        if groups != self._groups:  # The unknowns are no longer the same.
            self._known, self._groups = {}, groups
        near = sorted(self._known.items(), key=lambda pair: abs(pair[0] - position))[:count]
        if not near:
            return None
        jacobian = None if renew else near[0][1].jacobian
        return follow(problem, self.choice, extrapolated(near, position), jacobian, refine)

    def solve(self, problem: AttentionProblem, position: float) -> ClosedSolution:
        """Where minima compete, the result depends on the start. Such a point is solved from cold."""
        found = self._follow(problem, position, _REMEMBERED, 1, not self._count % _RENEW_EVERY)
        self._count += 1
        if not found or found.competing_share:
            found = solve(problem, self.choice)
            self._known.clear()
        if found.root and found.converged and not found.competing_share:
            self._known = dict([*self._known.items(), (position, found.root)][-_REMEMBERED:])
        return ClosedSolution(problem, found, self.choice)

    def sketch(self, problem: AttentionProblem, position: float) -> ClosedSolution:
        found = self._follow(problem, position, 3, _SKETCH, False)
        found = found or solve(problem, self.choice, _SKETCH)
        if found.converged and found.root:
            self._known.setdefault(position, found.root)
        return ClosedSolution(problem, found, self.choice)

    def state_evolution(self, problem: AttentionProblem, steps: int) -> Real:
        matrix = matrix_side(problem, self.choice)
        equations = Equations(matrix, OutputSide(problem, matrix))
        logits, variance = Logits(0 * matrix.amplitudes, 0.0, 0.0), problem.inverse_temperature**-2
        errors = [matrix.law.second_moment]
        for _ in range(steps):
            x = equations.image(equations.output.respond(logits, variance).mean(axis=1), logits)
            if x[0] == UNDEFINED:
                break  # Undamped iteration has left the range in which it is defined.
            learned, logits, *_ = equations.estimate(x)
            variance = learned.response / math.exp(x[1])
            errors.append(matrix.distance(learned))
        return np.array(errors)
