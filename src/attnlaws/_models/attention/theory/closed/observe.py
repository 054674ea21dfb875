"""Reads every observable off a fixed point of the closed forms."""

import math
from functools import lru_cache

import numpy as np

from attnlaws._models.attention.modes import Choice
from attnlaws._models.attention.problem import AttentionProblem, decay, without_sweep
from attnlaws._models.attention.results import Errors, FixedPoint, Minimiser
from attnlaws._models.attention.theory.closed.anisotropic import Anisotropic, matrix_side
from attnlaws._models.attention.theory.closed.bayes import bayes_limit
from attnlaws._models.attention.theory.closed.equations import COMPETING_SHARE
from attnlaws._models.attention.theory.closed.error_split import mean_gain, predicted_split
from attnlaws._models.attention.theory.closed.output import Floor, OutputSide
from attnlaws._models.attention.theory.closed.solver import (
    Settled,
)
from attnlaws._models.attention.theory.closed.spectrum import spectrum
from attnlaws._models.attention.theory.closed.stability import replicon
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._models.attention.theory.solution import Observed


def observe(problem: AttentionProblem, solution: Settled, choice: Choice, modes: int) -> Observed:
    """Return the observables, with the top `modes` eigenvalues."""
    floor, estimate = _floor(without_sweep(problem), choice), solution.estimate
    errors, uncertainty = _errors(solution, floor.error)
    split = recovered = None
    if isinstance(solution.matrix, Anisotropic):
        predicted = solution.matrix.drawn_spectrum(solution.denoiser)
    else:
        predicted = spectrum(problem, solution, modes)
        share = min(estimate.noisy.share_above(solution.denoiser.noise), estimate.learned.rank)
        split = (
            predicted_split(solution, share, errors, floor) if problem.student.low_rank else None
        )
        recovered = share * problem.dim
    minimiser, point = _minimiser(problem, solution), _fixed_point(problem, solution)
    bayes = bayes_limit(problem, solution.output)
    step = _step_at_cut(problem, solution)
    return Observed(errors, minimiser, uncertainty, predicted, point, step, recovered, split, bayes)


def _step_at_cut(problem: AttentionProblem, solution: Settled) -> float:
    student, noisy, denoiser = (
        theory_of(problem.student),
        solution.estimate.noisy,
        solution.estimate.acting,
    )
    if (step := (cut := student.cut(noisy, denoiser)) - student.line(denoiser)[1]) <= 0:
        return 0.0
    return float(step * noisy.at(np.array([cut])).density[0])


@lru_cache(maxsize=64)
def _floor(problem: AttentionProblem, choice: Choice) -> Floor:
    return OutputSide(problem, matrix_side(problem, choice)).floor()


def _errors(solution: Settled, floor: float) -> tuple[Errors, float]:
    """Return the test errors, and the uncertainty of the matrix error."""
    matrix, output, (learned, logits, *_) = solution.matrix, solution.output, solution.estimate
    test_error = float(output.test_errors(logits).mean())
    by_block = [
        (output.test_errors(block.logits)[i], matrix.distance(block.learned))
        for i, block in enumerate(solution.by_block())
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


def _minimiser(problem: AttentionProblem, solution: Settled) -> Minimiser:
    learned, power, train_loss = solution.estimate.learned, solution.matrix.law.second_moment, 0.0
    if math.isfinite(solution.variance):
        cost = theory_of(problem.student).cost(decay(problem), learned, power)
        train_loss = problem.sample_ratio * solution.output.fit_error() + cost
    return Minimiser(
        train_loss=train_loss,
        matrix_error=learned.distance(power),
        overlap=learned.overlap,
        second_moment=learned.second_moment(power),
        rank_fraction=learned.rank,
    )


def _fixed_point(problem: AttentionProblem, solution: Settled) -> FixedPoint:
    share = solution.competing_share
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
