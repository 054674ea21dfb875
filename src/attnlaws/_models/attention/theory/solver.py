"""Joins the matrix side and the output side at their fixed point, in log(δ, m̂, η)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, coordinates
from attnlaws._models.attention.students.base import Denoiser, Learned
from attnlaws._models.attention.theory import thresholds
from attnlaws._models.attention.theory.matrix import MatrixSide, penalty
from attnlaws._models.attention.theory.nodes import gaussian_nodes
from attnlaws._models.attention.theory.output import Feedback, OutputSide
from attnlaws._models.attention.theory.quadratic import Quadratic, misfit, solve_quadratic

_BLOCKS = 4
_TOLERANCE = 1e-6
_RESTARTS = 8
_NEWTON_STEPS = 15
#: A larger share of nodes with a lower minimum marks a point; it is about one node's weight.
COMPETING_SHARE = 1e-4


class Root(NamedTuple):
    """Where Newton's method ended, from which a neighbouring problem can start."""

    x: Real
    jacobian: Real


@dataclass(frozen=True)
class Solution:
    """A fixed point, with what is needed to read observables from it."""

    matrix: MatrixSide
    output: OutputSide
    denoiser: Denoiser
    learned: Learned
    variance: float  # Σ; infinite when the student interpolates
    residual: float
    converged: bool
    #: The order parameters that each block of nodes alone would give, to first order.
    by_block: list[Learned]
    root: Root | None = None


class _Point(NamedTuple):
    x: Real
    denoiser: Denoiser
    learned: Learned
    variance: float
    feedback: Feedback
    residual: Real
    units: Real  # the scale of each unknown

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.residual / self.units))


def output_side(problem: AttentionProblem, refine: float = 1, blocks: int = _BLOCKS) -> OutputSide:
    """Return the output side. Long sequences get fewer nodes, as each averages over more logits."""
    k = coordinates(problem.tokens)
    size = max(int(refine * (4096 if k <= 5 else 2048 if k <= 9 else 1024)), 256)
    power = MatrixSide.of(problem).law.second_moment
    return OutputSide(problem, power, gaussian_nodes(k, blocks, size))


class _Equations:
    """The residual of one round trip through both sides, and Newton's method on it."""

    def __init__(self, matrix: MatrixSide, output: OutputSide) -> None:
        self.matrix, self.output, self.penalty = matrix, output, penalty(output.problem)

    def denoiser(self, x: Real) -> Denoiser:
        noise, m_hat, gain = map(math.exp, x)
        return Denoiser(noise, self.penalty / m_hat, gain)

    @staticmethod
    def image(q_hat: float, m_hat: float, sigma_hat: float) -> Real:
        if min(q_hat, m_hat, sigma_hat) <= 0:
            return np.full(3, 1e3)  # No denoiser has these values: any step to here is refused.
        return np.log([q_hat**0.5 / m_hat, m_hat, m_hat / sigma_hat])

    def at(self, x: Real) -> _Point:
        denoiser = self.denoiser(x)
        learned = self.matrix.learn(denoiser)
        variance = learned.response / math.exp(x[1])
        feedback = self.output.respond(learned, variance)
        residual = self.image(*np.mean(feedback, axis=1)) - x
        # Near perfect recovery, η matters to within the little error that is left.
        left = 3 * (denoiser.noise + denoiser.shrinkage) + self.output.problem.noise**0.5
        units = np.array([1, 1, min(1, left)])
        self._latest = _Point(x, denoiser, learned, variance, feedback, residual, units)
        return self._latest

    def close(self, point: _Point, tolerance: float) -> bool:
        """Tell whether the latest point is near a solution, or as near as jumps let it come."""
        if point.size <= tolerance:
            return True
        share = self.output.competing_share(point.learned, point.variance)
        return share > COMPETING_SHARE and point.size < 30 * tolerance

    def jacobian(self, point: _Point, step: float = 1e-4) -> Real:
        steps = step * point.units
        shifted = [self.at(point.x + step).residual for step in np.diag(steps)]
        return np.asarray((np.array(shifted) - point.residual).T / steps)

    def newton(self, x: Real, tolerance: float, jacobian: Real | None) -> tuple[_Point, Real]:
        """Take Broyden steps, and renew the Jacobian whenever they stop making good progress."""
        point, fresh = self.at(x), jacobian is None
        jacobian = self.jacobian(point) if jacobian is None else jacobian
        for _ in range(_NEWTON_STEPS):
            if point.size <= tolerance:
                break
            step = -np.linalg.lstsq(jacobian, point.residual)[0]
            step /= max(1, np.abs(step / point.units).max())
            for _ in range(4 if fresh else 1):
                trial = self.at(point.x + step)
                if trial.size < point.size:
                    break
                step = step / 3
            if trial.size >= point.size and fresh:
                break
            if trial.size < 0.6 * point.size:
                surprise = trial.residual - point.residual - jacobian @ step
                point, fresh = trial, False
                direction = step / point.units**2
                jacobian = jacobian + np.outer(surprise, direction) / (direction @ step)
            else:
                point = min(point, trial, key=lambda candidate: candidate.size)
                jacobian, fresh = self.jacobian(point), True
        return (point if point is self._latest else self.at(point.x)), jacobian


def solve(problem: AttentionProblem, refine: float = 1) -> Solution:
    """Find the fixed point from no starting guess. `refine`, a power of 2, multiplies the nodes."""
    matrix, output = MatrixSide.of(problem), output_side(problem, refine)
    if penalty(problem) == 0:
        exact = _interpolating(problem, matrix, output)
        if exact is not None:
            return exact
    rough, jacobian = _locate(problem, _Equations(matrix, output_side(problem, 1 / 8, blocks=1)))
    equations = _Equations(matrix, output)
    tolerance = _tolerance(problem, rough.x)
    point, jacobian = equations.newton(rough.x, tolerance, jacobian)
    if not equations.close(point, 1e-3):  # Too few nodes can hide the solution altogether.
        point, jacobian = _locate(problem, equations)
        point, jacobian = equations.newton(point.x, tolerance, jacobian)
    if point.size > _TOLERANCE:  # Jumps spoil short differences, and the error estimate with them.
        jacobian = equations.jacobian(point, 0.1)
        point, _ = equations.newton(point.x, tolerance, jacobian)
    return _solution(equations, point, jacobian)


def follow(problem: AttentionProblem, guess: Real, jacobian: Real | None) -> Solution | None:
    """Find the fixed point from a guess, and a Jacobian if one is known; None if it is missed."""
    if penalty(problem) == 0:
        return None
    equations = _Equations(MatrixSide.of(problem), output_side(problem))
    tolerance = _tolerance(problem, guess)
    point, jacobian = equations.newton(guess, tolerance, jacobian)
    exact = point.size <= tolerance and not equations.output.unfinished
    return _solution(equations, point, jacobian) if exact else None


def _tolerance(problem: AttentionProblem, x: Real) -> float:
    """With very many samples the excess error is of order δ², so η must be good to a part of δ."""
    return min(_TOLERANCE, max(math.exp(x[0]) / 100, 1e-9)) if problem.noise else _TOLERANCE


def _solution(equations: _Equations, point: _Point, jacobian: Real) -> Solution:
    matrix, output = equations.matrix, equations.output
    images = np.array([equations.image(*block) for block in np.transpose(point.feedback)])
    scatter = float(np.linalg.norm(images.std(axis=0, ddof=1) / point.units)) / _BLOCKS**0.5
    shifts = -np.linalg.lstsq(jacobian, (images - point.x).T)[0].T
    # Where a node changes minimum the map jumps, and the residual cannot fall below the jump.
    # That is harmless while it is smaller than the quadrature's own error.
    converged = point.size <= max(_TOLERANCE, min(scatter, 1e-3)) and not output.unfinished
    by_block = [matrix.learn(equations.denoiser(point.x + s)) for s in np.clip(shifts, -1, 1)]
    return Solution(
        matrix,
        output,
        point.denoiser,
        point.learned,
        point.variance,
        point.size,
        converged,
        by_block,
        Root(point.x, jacobian),
    )


def _locate(problem: AttentionProblem, equations: _Equations) -> tuple[_Point, Real]:
    """Start Newton's method from a quadratic loss; if it fails, fit that loss better and retry."""
    beta, beta_0 = problem.inverse_temperature, problem.target_inverse_temperature
    load = 2 * coordinates(problem.tokens) * problem.sample_ratio
    saturation = math.sqrt(1 + beta_0**2 * equations.output.label_variance)
    loss = Quadratic(2 * beta**2 / (problem.tokens**2 * saturation), beta_0 / beta)
    attempts = []
    for _ in range(_RESTARTS):
        denoiser, m_hat = solve_quadratic(problem, equations.matrix, loss, 0.2)
        x = np.log([denoiser.noise, m_hat, denoiser.gain])
        attempts.append(equations.newton(x, 1e-3, None))
        if equations.close(attempts[-1][0], 3e-3):
            break
        point = equations.at(x)
        q_hat, m_hat, sigma_hat = np.maximum(np.mean(point.feedback, axis=1), 1e-100)
        slack = max(load - sigma_hat * point.variance, 1e-3 * load)
        error = misfit(problem, equations.matrix, point.learned, loss.gain)
        fitted = np.array([sigma_hat / slack, m_hat / sigma_hat, load * q_hat / m_hat**2 / error])
        loss = Quadratic(*np.array(loss) * np.clip(fitted / loss, 0.1, 10) ** 0.7)
    return min(attempts, key=lambda attempt: attempt[0].size)


def _interpolating(
    problem: AttentionProblem, matrix: MatrixSide, output: OutputSide
) -> Solution | None:
    """Solve the limit λ → 0⁺ if the student fits every label there; no nodes enter."""
    gain = problem.target_inverse_temperature / problem.inverse_temperature
    if not problem.noise and problem.sample_ratio >= thresholds.recovery(problem):
        denoiser, residual = matrix.student.exact(gain), 0.0
        learned = matrix.learn(denoiser)
    elif problem.sample_ratio <= thresholds.interpolation(problem):
        denoiser, _ = solve_quadratic(problem, matrix, Quadratic(math.inf, gain), 1e-11)
        learned = matrix.learn(denoiser)
        load = 2 * coordinates(problem.tokens) * problem.sample_ratio
        error = misfit(problem, matrix, learned, gain)
        residual = math.hypot(
            learned.response / (load * gain) - 1, error / (load * denoiser.noise**2) - 1
        )
    else:
        return None
    # Exactly on a direct student's threshold the error is infinite, and the search just ends.
    finite = matrix.distance(learned, gain) < 1e8 * gain**2 * output.label_variance
    converged = residual <= _TOLERANCE and finite
    return Solution(
        matrix, output, denoiser, learned, math.inf, residual, converged, [learned] * _BLOCKS
    )
