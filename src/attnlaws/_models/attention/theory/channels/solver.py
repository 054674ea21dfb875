"""Finds the fixed point of any head: first on few nodes, or from a neighbour, and then on all."""

from typing import NamedTuple

import numpy as np

from attnlaws._core.anderson import Anderson
from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.theory.channels.equations import Equations, Sweep
from attnlaws._models.attention.theory.channels.output import OutputSide
from attnlaws._models.attention.theory.channels.solution import (
    TOLERANCE,
    NumericalSolution,
    settled,
)
from attnlaws._models.attention.theory.channels.target import Logits, split_target
from attnlaws._models.attention.theory.channels.two_sided import two_sided_target
from attnlaws._models.attention.theory.reach import has_two_covariances, solved_dim
from attnlaws._models.attention.theory.solution import Solver
from attnlaws._models.quantities import LEAST_DIM

_ROUGH, _HOPELESS, _BLOCKS = 0.02, 0.3, 4
# A neighbour serves as a start within this distance, which is mostly one of logarithms.
_NEAR = 1.5


class _Known(NamedTuple):
    position: float
    equations: Equations
    sweep: Sweep
    memory: Anderson


class NumericalSolver(Solver):
    """It keeps its last solution."""

    def __init__(self, choice: Choice) -> None:
        super().__init__(choice)
        self._last: _Known | None = None

    def _equations(self, problem: AttentionProblem) -> Equations:
        if has_two_covariances(problem):
            return Equations(problem, two_sided_target(problem, self.choice))
        dim = solved_dim(problem, self.choice)
        return Equations(problem, split_target(problem, self.choice, dim))

    def solve(self, problem: AttentionProblem, position: float) -> NumericalSolution:
        # In a small problem, the size leaves far more doubt than the nodes.
        return self._solve(problem, position, 1 if problem.dim >= LEAST_DIM else 1 / 8, _BLOCKS)

    def sketch(self, problem: AttentionProblem, position: float) -> NumericalSolution:
        return self._solve(problem, position, 1 / 4, 1)

    def _solve(
        self, problem: AttentionProblem, position: float, refine: float, blocks: int
    ) -> NumericalSolution:
        equations, last, modes = (
            self._equations(problem),
            self._last,
            strong_modes(problem, self.choice),
        )
        output, sweep = OutputSide(problem, equations.target, refine, blocks), None
        if (
            last
            and last.equations.target is equations.target
            and abs(position - last.position) < _NEAR
        ):
            x, memory, state = last.sweep.x, last.memory.copy(), last.sweep.state
            if equations.matrix.shape != last.equations.matrix.shape:
                memory, state = Anderson(), equations.start(x)
            sweep = equations.settle(x, state, output, TOLERANCE, memory)
        if not sweep or not settled(equations, sweep, output):
            x, memory = equations.guess(), Anderson()
            few = OutputSide(problem, equations.target, 1 / 8, 1)
            rough = equations.settle(x, equations.start(x), few, _ROUGH, memory)
            if rough.size > _HOPELESS:  # More nodes would only say so later.
                sweep = equations.sweep(rough.x, rough.state, output)
            else:
                sweep = equations.settle(rough.x, rough.state, output, TOLERANCE, memory)
        solution = NumericalSolution(equations, sweep, output, memory, modes)
        self._last = _Known(position, equations, sweep, memory) if solution.converged else None
        return solution

    def state_evolution(self, problem: AttentionProblem, steps: int) -> Real:
        equations = self._equations(problem)
        target, matrix, x = equations.target, equations.matrix, equations.guess()
        output = OutputSide(problem, target, 1, _BLOCKS)
        logits = Logits(0 * target.along, np.zeros(2))
        errors = [target.moments(logits, np.zeros((1, target.dim, target.dim)))[0]]
        variances = np.array([1, equations.count - 1]) / (equations.count * problem.student.beta**2)
        for _ in range(steps):
            x = equations.image(output.respond(logits, variances), x)
            field, state = equations.field(x), equations.start(x)
            for _ in range(10):
                state = matrix.minimiser.step(state, matrix.fields(field), field.precisions)
            logits, variances = matrix.read(state, field)
            errors.append(target.moments(logits, matrix.minimiser.matrices(state))[0])
        return np.array(errors)
