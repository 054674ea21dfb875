"""Reads every observable off a fixed point."""

import math
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.methods import TheoryOptions
from attnlaws._models.attention.modes import Choice
from attnlaws._models.attention.problem import AttentionProblem, decay, without_sweep
from attnlaws._models.attention.results import Errors, FixedPoint, Minimiser, Prediction, Regime
from attnlaws._models.attention.theory import thresholds
from attnlaws._models.attention.theory.anisotropic import Anisotropic, matrix_side
from attnlaws._models.attention.theory.bayes import bayes_limit
from attnlaws._models.attention.theory.caveats import caveat
from attnlaws._models.attention.theory.equations import COMPETING_SHARE, NOWHERE, Equations
from attnlaws._models.attention.theory.error_split import mean_gain, predicted_split
from attnlaws._models.attention.theory.matrix import Logits
from attnlaws._models.attention.theory.output import Floor, OutputSide
from attnlaws._models.attention.theory.regimes import law_exponent, regime
from attnlaws._models.attention.theory.solver import Solution, solve
from attnlaws._models.attention.theory.spectrum import spectrum
from attnlaws._models.attention.theory.stability import replicon


def predict(problem: AttentionProblem, options: TheoryOptions, modes: int) -> Prediction:
    """Return the theory of a problem with a numeric decay, with its top `modes` eigenvalues."""
    return observe(problem, solve(problem, options.strong_modes), options, modes)


def observe(
    problem: AttentionProblem, solution: Solution, options: TheoryOptions, modes: int
) -> Prediction:
    """Return the observables of a problem's fixed point."""
    floor, point = (
        _floor(without_sweep(problem), options.strong_modes),
        _fixed_point(problem, solution),
    )
    errors, matrix_uncertainty = _errors(solution, floor.error)
    split = scaling = recovered = None
    if isinstance(solution.matrix, Anisotropic):
        predicted = solution.matrix.drawn_spectrum(solution.denoiser)
    else:
        predicted, estimate = spectrum(problem, solution, modes), solution.estimate
        recovered = min(estimate.noisy.share_above(solution.denoiser.noise), estimate.learned.rank)
    if problem.student.low_rank and recovered is not None:
        split = predicted_split(solution, recovered, errors, floor)
        if (exponent := problem.target.decay_exponent()) is not None:
            name = regime(recovered * problem.dim, problem.dim, *solution.denoiser[:2])
            scaling = Regime(regime=name, law_exponent=law_exponent(name, exponent))
    return Prediction(
        errors=errors,
        minimiser=_minimiser(problem, solution),
        matrix_error_uncertainty=matrix_uncertainty,
        spectrum=predicted,
        recovered_modes=recovered and recovered * problem.dim,
        point=point,
        caveat=caveat(problem, solution, point.replicon, point.competing_minima),
        weight_decay_used=decay(problem),
        interpolation_threshold=thresholds.interpolation(problem),
        recovery_threshold=thresholds.known_recovery(problem),
        bayes_threshold=thresholds.bayes_recovery(problem),
        width_ratio_used=problem.student.width_ratio,
        bayes=bayes_limit(problem, solution.output),
        split=split,
        scaling=scaling,
        matrix_error_curve=state_evolution(problem, options) if options.amp_steps else None,
    )


@lru_cache(maxsize=64)
def _floor(problem: AttentionProblem, choice: Choice) -> Floor:
    return OutputSide(problem, matrix_side(problem, choice)).floor()


def _errors(solution: Solution, floor: float) -> tuple[Errors, float]:
    """Return the test errors, and the uncertainty of the matrix error."""
    matrix, output, (learned, logits, *_) = solution.matrix, solution.output, solution.estimate
    test_error = float(output.test_errors(logits).mean())
    by_block = [
        (output.test_errors(block.logits)[i], matrix.distance(block.learned))
        for i, block in enumerate(solution.by_block)
    ]
    # The blocks' mean differs from the solution only if Newton's method had a step left to take.
    unfinished = np.mean(by_block, axis=0) - (test_error, matrix.distance(learned))
    uncertainty = np.hypot(np.std(by_block, axis=0, ddof=1) / len(by_block) ** 0.5, unfinished)
    errors = Errors(
        test_error=test_error,
        clean_test_error=float(output.test_errors(logits, clean=True).mean()),
        error_floor=floor,
        excess_error=test_error - floor,
        test_error_uncertainty=uncertainty[0],
    )
    return errors, uncertainty[1]


def _minimiser(problem: AttentionProblem, solution: Solution) -> Minimiser:
    learned, power, train_loss = solution.estimate.learned, solution.matrix.law.second_moment, 0.0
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


def _fixed_point(problem: AttentionProblem, solution: Solution) -> FixedPoint:
    share = 0.0
    if math.isfinite(solution.variance):
        # One node anywhere can stall the solver, so then all of them are searched.
        blocks = 1 if solution.converged else len(solution.by_block)
        share = solution.output.competing_share(solution.estimate.logits, solution.variance, blocks)
    competing = share > (COMPETING_SHARE if solution.converged else 0)
    return FixedPoint(
        converged=solution.converged,
        residual=solution.residual,
        effective_noise=solution.denoiser.noise,
        shrinkage=solution.denoiser.shrinkage,
        gain=solution.denoiser.gain,
        susceptibility=solution.variance,
        competing_share=share,
        competing_minima=competing,
        replicon=replicon(problem, solution, competing),
        strong_modes=solution.matrix.modes.count,
        mean_gain=mean_gain(solution),
    )


def state_evolution(problem: AttentionProblem, options: TheoryOptions) -> Real:
    """Return the matrix error of undamped message passing at S = 0 and after each iteration."""
    matrix = matrix_side(problem, options.strong_modes)
    equations = Equations(matrix, OutputSide(problem, matrix))
    logits, variance = Logits(0 * matrix.amplitudes, 0.0, 0.0), problem.inverse_temperature**-2
    errors = [matrix.law.second_moment]
    for _ in range(options.amp_steps):
        x = equations.image(equations.output.respond(logits, variance).mean(axis=1), logits)
        if x[0] == NOWHERE:
            break  # Undamped iteration has left the range in which it is defined.
        learned, logits, *_ = equations.estimate(x)
        variance = learned.response / math.exp(x[1])
        errors.append(matrix.distance(learned))
    return np.array(errors)
