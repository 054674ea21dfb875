"""Reads every observable off a fixed point."""

import math
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, decay, without_sweep
from attnlaws._models.attention.results import Errors, FixedPoint, Minimiser, Prediction, Regime
from attnlaws._models.attention.split import share_excess
from attnlaws._models.attention.students.base import Denoiser, Learned
from attnlaws._models.attention.theory import thresholds
from attnlaws._models.attention.theory.matrix import MatrixSide, penalty
from attnlaws._models.attention.theory.regimes import law_exponent, regime
from attnlaws._models.attention.theory.solver import COMPETING_SHARE, Solution, output_side, solve
from attnlaws._models.attention.theory.spectrum import spectrum
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.law import edge_spaced


def predict(problem: AttentionProblem, modes: int, amp_steps: int = 0) -> Prediction:
    """Return the theory of a problem with a numeric decay, with its top `modes` eigenvalues."""
    return observe(problem, solve(problem), modes, amp_steps)


def observe(
    problem: AttentionProblem, solution: Solution, modes: int, amp_steps: int
) -> Prediction:
    """Return the observables of a problem's fixed point."""
    matrix, denoiser, learned = solution.matrix, solution.denoiser, solution.learned
    noisy = Deformed(matrix.law, denoiser.noise)
    errors, matrix_uncertainty = _errors(problem, solution)
    above_noise = float(matrix.law.angle(np.array([denoiser.noise + 0j]))[0])
    recovered = min(above_noise, learned.rank)
    split = scaling = None
    if matrix.student.low_rank:
        scaled = solution.output.scaled_target_error(denoiser.gain)
        split = share_excess(*_matrix_error_parts(solution, noisy, recovered), errors, scaled)
        if (exponent := problem.target.decay_exponent()) is not None:
            name = regime(recovered * problem.dim, problem.dim, denoiser.noise, denoiser.shrinkage)
            scaling = Regime(regime=name, law_exponent=law_exponent(name, exponent))
    return Prediction(
        errors=errors,
        minimiser=_minimiser(problem, solution),
        matrix_error_uncertainty=matrix_uncertainty,
        spectrum=spectrum(problem, matrix, denoiser, noisy, modes),
        recovered_modes=recovered * problem.dim,
        point=_fixed_point(solution),
        weight_decay_used=decay(problem),
        interpolation_threshold=thresholds.interpolation(problem),
        recovery_threshold=thresholds.recovery(problem),
        bayes_threshold=thresholds.bayes_recovery(problem),
        split=split,
        scaling=scaling,
        matrix_error_curve=state_evolution(problem, amp_steps) if amp_steps else None,
    )


@lru_cache(maxsize=64)
def _floor(problem: AttentionProblem) -> float:
    return output_side(problem).floor()


def _errors(problem: AttentionProblem, solution: Solution) -> tuple[Errors, float]:
    """Return the test errors, and the uncertainty of the matrix error."""
    matrix, output, learned = solution.matrix, solution.output, solution.learned
    test_error, floor = float(output.test_errors(learned).mean()), _floor(without_sweep(problem))
    by_block = [
        (output.test_errors(block)[i], matrix.distance(block))
        for i, block in enumerate(solution.by_block)
    ]
    # The blocks' mean differs from the solution only if Newton's method had a step left to take.
    unfinished = np.mean(by_block, axis=0) - (test_error, matrix.distance(learned))
    uncertainty = np.hypot(np.std(by_block, axis=0, ddof=1) / len(by_block) ** 0.5, unfinished)
    errors = Errors(
        test_error=test_error,
        clean_test_error=float(output.test_errors(learned, clean=True).mean()),
        error_floor=floor,
        excess_error=test_error - floor,
        test_error_uncertainty=uncertainty[0],
    )
    return errors, uncertainty[1]


def _minimiser(problem: AttentionProblem, solution: Solution) -> Minimiser:
    learned, power, train_loss = solution.learned, solution.matrix.law.second_moment, 0.0
    if math.isfinite(solution.variance):
        cost = problem.student.cost(decay(problem), learned, power)
        train_loss = problem.sample_ratio * solution.output.fit_error() + cost
    return Minimiser(
        train_loss=train_loss,
        matrix_error=learned.distance(power),
        overlap=learned.overlap,
        second_moment=learned.second_moment(power),
        rank_fraction=learned.rank,
    )


def _fixed_point(solution: Solution) -> FixedPoint:
    share = 0.0
    if math.isfinite(solution.variance):
        # One node anywhere can stall the solver, so then all of them are searched.
        blocks = 1 if solution.converged else len(solution.by_block)
        share = solution.output.competing_share(solution.learned, solution.variance, blocks)
    return FixedPoint(
        converged=solution.converged,
        residual=solution.residual,
        effective_noise=solution.denoiser.noise,
        shrinkage=solution.denoiser.shrinkage,
        gain=solution.denoiser.gain,
        susceptibility=solution.variance,
        competing_share=share,
        competing_minima=share > (COMPETING_SHARE if solution.converged else 0),
    )


def _matrix_error_parts(
    solution: Solution, noisy: Deformed, recovered: float
) -> tuple[float, float, float]:
    """Return (over, under, approx), which add up to ‖S/η − S₀‖²/d."""
    matrix, denoiser = solution.matrix, solution.denoiser
    law, shrinkage = matrix.law, denoiser.shrinkage
    total = matrix.distance(solution.learned, denoiser.gain) / denoiser.gain**2
    missed = max(law.second_moment - law.power(recovered), 0)
    if recovered > solution.learned.rank - 1e-10:  # No bulk passes the threshold.
        missed = min(missed, total)
        return 0.0, missed, total - missed
    # The bulk B runs from the cut to the last recovered mode, or to the gap below it.
    x, _, mass, signal = np.concatenate(noisy.intervals, axis=1)
    low, high = matrix.cut(denoiser), float(noisy.quantiles(np.array([recovered + 1e-12]))[0])
    inside = (low < x) & (x < high)
    extra = noisy.at(edge_spaced(low, max(high, low), 9))
    samples = np.hstack([[x[inside], mass[inside], signal[inside]], np.array(extra)[[0, 2, 3]]])
    x, mass, signal = samples[:, samples[0].argsort()]
    over = -float(np.trapezoid((x - shrinkage - signal) ** 2, mass))
    under = missed + float(np.trapezoid(signal**2, mass))
    return (over, total - over, 0.0) if not recovered else (over, under, total - over - under)


def state_evolution(problem: AttentionProblem, steps: int) -> Real:
    """Return the matrix error of undamped message passing at S = 0 and after each iteration."""
    matrix, output = MatrixSide.of(problem), output_side(problem)
    learned, variance = Learned(0.0, 0.0, 0.0, 0.0, 0.0), problem.inverse_temperature**-2
    errors = [matrix.distance(learned)]
    for _ in range(steps):
        q_hat, m_hat, sigma_hat = np.mean(output.respond(learned, variance), axis=1)
        if min(m_hat, sigma_hat) <= 0:
            break  # Undamped iteration has left the range in which it is defined.
        denoiser = Denoiser(q_hat**0.5 / m_hat, penalty(problem) / m_hat, m_hat / sigma_hat)
        learned = matrix.learn(denoiser)
        variance = learned.response / m_hat
        errors.append(matrix.distance(learned))
    return np.array(errors)
