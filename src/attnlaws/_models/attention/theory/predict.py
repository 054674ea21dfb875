"""Turns fixed points into predictions."""

from collections.abc import Iterable, Iterator

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, decay
from attnlaws._models.attention.results import Prediction, Regime
from attnlaws._models.attention.theory import thresholds
from attnlaws._models.attention.theory.caveats import caveat
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.theory.ranges import training_range, why_no_range, without_errors
from attnlaws._models.attention.theory.regimes import law_exponent, regime
from attnlaws._models.attention.theory.solution import Observed, Solution
from attnlaws._models.attention.theory.solvers import AnySolver


def predict(problem: AttentionProblem, options: TheoryOptions, modes: int) -> Prediction:
    """Return the theory of a problem with a numeric decay, with its top `modes` eigenvalues."""
    return next(predict_curve([problem], options, np.ones(1), modes))


def predict_curve(
    problems: Iterable[AttentionProblem], options: TheoryOptions, positions: Real, most_modes: int
) -> Iterator[Prediction]:
    """Yield the theory of each problem; `positions` are the distinct swept values."""
    scale, solver = (
        np.log(positions) if positions.min() > 0 else positions,
        AnySolver(options.strong_modes),
    )
    for problem, position in zip(problems, scale.tolist(), strict=True):
        found = _prediction(solver.solve(problem, position), options, min(problem.dim, most_modes))
        if options.amp_steps:
            found = found.replace(
                matrix_error_curve=solver.state_evolution(problem, options.amp_steps)
            )
        yield found


def _prediction(solution: Solution, options: TheoryOptions, modes: int) -> Prediction:
    problem, seen = solution.problem, solution.observe(modes)
    if unknown := why_no_range(problem, seen):
        seen = without_errors(seen)
    reach = training_range(solution, seen, options.strong_modes)
    return Prediction(
        errors=seen.errors,
        minimiser=seen.minimiser,
        range=reach,
        matrix_error_uncertainty=seen.matrix_error_uncertainty,
        spectrum=seen.spectrum,
        recovered_modes=seen.recovered_modes,
        point=seen.point,
        caveat=caveat(solution, seen, reach, options.strong_modes, unknown),
        weight_decay_used=decay(problem),
        interpolation_threshold=thresholds.interpolation(problem),
        recovery_threshold=thresholds.known_recovery(problem),
        bayes_threshold=thresholds.bayes_recovery(problem),
        width_ratio_used=problem.student.width_ratio,
        bayes=seen.bayes,
        split=seen.split,
        scaling=_scaling(problem, seen),
    )


def _scaling(problem: AttentionProblem, seen: Observed) -> Regime | None:
    exponent, point = problem.target.decay_exponent(), seen.point
    if exponent is None or seen.recovered_modes is None or not problem.student.low_rank:
        return None
    name = regime(seen.recovered_modes, problem.dim, point.effective_noise, point.shrinkage)
    return Regime(regime=name, law_exponent=law_exponent(name, exponent))
