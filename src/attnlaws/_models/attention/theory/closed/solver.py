"""Joins the matrix side and the output side at their fixed point."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import Choice
from attnlaws._models.attention.problem import AttentionProblem, output_of
from attnlaws._models.attention.sizes import logits_per_value, row_lengths, stiffness
from attnlaws._models.attention.theory import thresholds
from attnlaws._models.attention.theory.closed.anisotropic import matrix_side
from attnlaws._models.attention.theory.closed.equations import UNDEFINED, Equations, Point
from attnlaws._models.attention.theory.closed.matrix import Estimate, MatrixSide, penalty
from attnlaws._models.attention.theory.closed.output import BLOCKS, OutputSide
from attnlaws._models.attention.theory.closed.quadratic import Quadratic, misfit, solve_quadratic
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._models.attention.theory.closed.students.base import Denoiser

_TOLERANCE = 1e-6
_RESTARTS = 8
_FAR, _HOPELESS = 0.05, 0.5


class Root(NamedTuple):
    """Where Newton's method ended, from which a neighbouring problem can start."""

    x: Real
    jacobian: Real


@dataclass(frozen=True)
class Settled:
    """A fixed point, with what is needed to read observables from it."""

    matrix: MatrixSide
    output: OutputSide
    denoiser: Denoiser
    estimate: Estimate
    variance: float  # Σ; infinite when the student interpolates
    residual: float
    converged: bool
    #: Returns the order parameters that each block of nodes alone would give, to first order.
    by_block: Callable[[], list[Estimate]]
    root: Root | None = None
    #: Whether noise-free labels have given the target exactly.
    exact: bool = False

    @cached_property
    def competing_share(self) -> float:
        """The share of nodes with a lower minimum. If the solver stalled, all are searched."""
        if math.isinf(self.variance):
            return 0.0
        blocks = 1 if self.converged else BLOCKS
        return self.output.competing_share(self.estimate.logits, self.variance, blocks)


def solve(problem: AttentionProblem, choice: Choice, refine: float = 1) -> Settled:
    """Find the fixed point from no starting guess. `refine`, a power of 2, multiplies the nodes."""
    matrix = matrix_side(problem, choice)
    output = OutputSide(problem, matrix, refine)
    if penalty(problem) == 0 and output_of(problem).vanishes:
        exact = _interpolating(problem, matrix, output)
        if exact is not None:
            return exact
    few = Equations(matrix, OutputSide(problem, matrix, 1 / 8, blocks=1))
    rough, jacobian = _locate(problem, few)
    equations = Equations(matrix, output)
    tolerance = _tolerance(problem, rough.x)
    if rough.size > (_FAR if few.exhausted else _HOPELESS):  # More nodes would only say so later.
        return _solution(equations, equations.at(rough.x), jacobian)
    if matrix.modes.count:  # A step in between spares Jacobians of many unknowns on all the nodes.
        middle = Equations(matrix, OutputSide(problem, matrix, refine / 2, blocks=1))
        rough, jacobian = middle.newton(rough.x, 1e-4, None)
    point, jacobian = equations.newton(rough.x, tolerance, jacobian)
    if not equations.close(point, 1e-3):  # Too few nodes can hide the solution altogether.
        point, jacobian = _locate(problem, equations)
        point, jacobian = equations.newton(point.x, tolerance, jacobian)
    if point.size > _TOLERANCE:  # Jumps spoil short differences, and the error estimate with them.
        jacobian = equations.jacobian(point, 0.1)
        point, _ = equations.newton(point.x, tolerance, jacobian)
    return _solution(equations, point, jacobian)


def follow(
    problem: AttentionProblem, choice: Choice, guess: Real, jacobian: Real | None, refine: float = 1
) -> Settled | None:
    """Find the fixed point from a guess, and a Jacobian if one is known; None if it is missed."""
    matrix = matrix_side(problem, choice)
    if penalty(problem) == 0:
        return None
    equations = Equations(matrix, OutputSide(problem, matrix, refine))
    tolerance = _tolerance(problem, guess)
    point, jacobian = equations.newton(guess, tolerance, jacobian)
    exact = point.size <= tolerance and not equations.output.unfinished
    return _solution(equations, point, jacobian) if exact else None


def extrapolated(known: Sequence[tuple[float, Root]], position: float) -> Real:
    """Extrapolate by Newton's series from the nearest point, up to its smallest term."""
    places = np.array([place for place, _ in known])
    differences = np.array([root.x for _, root in known])
    guess, factor, size = differences[0], 1.0, 1.0
    for order in range(1, places.size):
        differences = np.diff(differences, axis=0) / (places[order:] - places[:-order])[:, None]
        factor *= position - places[order - 1]
        term = factor * differences[0]
        if np.abs(term).max() > size:
            break
        guess, size = guess + term, np.abs(term).max()
    return np.asarray(guess)


def _tolerance(problem: AttentionProblem, x: Real) -> float:
    """With very many samples the excess error is of order δ², so η must be good to a part of δ."""
    return min(_TOLERANCE, max(math.exp(x[0]) / 100, 1e-9)) if problem.noise else _TOLERANCE


def _solution(equations: Equations, point: Point, jacobian: Real) -> Settled:
    matrix, output = equations.matrix, equations.output
    images = np.array([equations.image(block, point.estimate.logits) for block in point.feedback.T])
    scatter = float(np.linalg.norm(images.std(axis=0, ddof=1) / point.units)) / BLOCKS**0.5
    shifts = -np.linalg.lstsq(jacobian, (images - point.x).T)[0].T
    # Where a node changes minimum the map jumps, and the residual cannot fall below the jump.
    # That is harmless while it is smaller than the quadrature's own error.
    converged = point.size <= max(_TOLERANCE, min(scatter, 1e-3)) and not output.unfinished
    return Settled(
        matrix,
        output,
        point.denoiser,
        point.estimate,
        point.variance,
        point.size,
        converged,
        lambda: [equations.estimate(point.x + s) for s in np.clip(shifts, -1, 1)],
        Root(point.x, jacobian),
    )


def _locate(problem: AttentionProblem, equations: Equations) -> tuple[Point, Real]:
    """Start Newton's method from a quadratic loss; if it fails, fit that loss better and retry."""
    beta, beta_0 = problem.inverse_temperature, problem.target_inverse_temperature
    logits = logits_per_value(problem)
    saturation = math.sqrt(1 + beta_0**2 * equations.output.label_variance)
    lengths = np.array(row_lengths(problem))
    # A logit in a row of L has the curvature 2/L².
    squared = np.sum(lengths - output_of(problem).ignores_shift) / stiffness(problem)
    loss = Quadratic(2 * beta**2 / (round(squared, 9) * saturation), beta_0 / beta)
    attempts, ratios = [], np.zeros(equations.matrix.modes.group_count)
    for _ in range(_RESTARTS):
        denoiser, m_hat = solve_quadratic(problem, equations.matrix, loss, 0.2)
        x = np.append(np.log([denoiser.noise, m_hat, denoiser.gain]), ratios)
        attempts.append(equations.newton(x, 1e-3, None))
        if equations.close(attempts[-1][0], 3e-3) or equations.exhausted:
            break
        point = equations.at(x)
        q_hat, m_hat, sigma_hat = np.maximum(point.feedback[:3].mean(axis=1), 1e-100)
        ratios = ratios + 0.7 * np.clip(point.residual[3:], -1, 1) * (
            point.residual[0] < UNDEFINED / 2
        )
        slack = max(logits - sigma_hat * point.variance, 1e-3 * logits)
        error = misfit(problem, equations.matrix, point.estimate.learned, loss.gain)
        fitted = np.array([sigma_hat / slack, m_hat / sigma_hat, logits * q_hat / m_hat**2 / error])
        loss = Quadratic(*np.array(loss) * np.clip(fitted / loss, 0.1, 10) ** 0.7)
    return min(attempts, key=lambda attempt: attempt[0].size)


def _interpolating(
    problem: AttentionProblem, matrix: MatrixSide, output: OutputSide
) -> Settled | None:
    """Solve the limit λ → 0⁺ if the student fits every label there.

    No nodes enter. The fitted logits are the labels' own, so nothing saturates and all ratios are 1.
    """
    gain = problem.target_inverse_temperature / problem.inverse_temperature
    if exact := not problem.noise and problem.sample_ratio >= thresholds.recovery(problem):
        denoiser, residual = theory_of(matrix.student).exact(gain), 0.0
        learned = matrix.learn(denoiser)
    elif problem.sample_ratio <= thresholds.interpolation(problem):
        denoiser, _ = solve_quadratic(problem, matrix, Quadratic(math.inf, gain), 1e-11)
        learned = matrix.learn(denoiser)
        logits = logits_per_value(problem)
        error = misfit(problem, matrix, learned, gain)
        residual = math.hypot(
            learned.response / (logits * gain) - 1, error / (logits * denoiser.noise**2) - 1
        )
    else:
        return None
    # Exactly on a direct student's threshold the error is infinite, and the search just ends.
    finite = matrix.distance(learned, gain) < 1e8 * gain**2 * output.label_variance
    converged = residual <= _TOLERANCE and finite
    estimate = matrix.estimate(denoiser, np.ones(matrix.modes.group_count))
    return Settled(
        matrix,
        output,
        denoiser,
        estimate,
        math.inf,
        residual,
        converged,
        lambda: [estimate] * BLOCKS,
        exact=exact,
    )
