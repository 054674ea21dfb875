"""Averages a few paths of a run into its prediction."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from attnlaws._core.results import Result, values_of
from attnlaws._models.attention.course import Course
from attnlaws._models.attention.modes import Choice, leading_modes, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.results import Errors, Minimiser, PredictedRun, Spectrum
from attnlaws._models.attention.theory.drawn_spectra import binned
from attnlaws._models.attention.theory.in_time.caveats import reasons_for_doubt, steep_end
from attnlaws._models.attention.theory.in_time.draws import followed_targets
from attnlaws._models.attention.theory.in_time.frame import Frame
from attnlaws._models.attention.theory.in_time.observe import End, follow
from attnlaws._models.attention.theory.in_time.optimisers import STRIDERS
from attnlaws._models.attention.typical import THEORY_STREAM
from attnlaws._models.quantities import Caveat

# Replicas are added until they have this many weights, within limits on their number and their cost.
_WEIGHTS, _MOST_REPLICAS, _MOST_ENTRIES = 12_000, 8, 150_000
_Part = TypeVar("_Part", bound=Result)


def _replicas(problem: AttentionProblem) -> int:
    weights = problem.dim * problem.student.width * (1 if head_of(problem).symmetric else 2)
    return max(
        min(math.ceil(_WEIGHTS / weights), _MOST_REPLICAS, _MOST_ENTRIES // problem.dim**2), 1
    )


def predict_run(problem: AttentionProblem, course: Course, choice: Choice) -> PredictedRun:
    """Return the mean of many trainings. It is the same at each call."""
    if course.optimiser not in STRIDERS:
        raise ValueError(f"the solver {course.optimiser} has no theory in time")
    strong, targets = strong_modes(problem, choice), followed_targets(problem, choice)
    rng, replicas = (
        np.random.default_rng([*THEORY_STREAM, 1]),
        -(-_replicas(problem) // len(targets)),
    )
    frames = (Frame(problem, target, strong.count, rng) for target in targets)
    paths = [follow(problem, course, frame, strong, replicas) for frame in frames]
    ends, steps = [path.end for path in paths if path.end], course.snapshot_steps()
    if diverges := len(ends) < len(paths):
        errors, minimiser, spectrum = _without_end(problem.dim)
        some = " for some draws of the target" if ends else ""
        reasons = [f"{course.optimiser} is predicted to diverge{some}; lower its learning_rate"]
    else:
        errors, minimiser, spectrum = _mean_end(problem, ends)
        reasons = reasons_for_doubt(problem, course, choice, max(path.swelling for path in paths))
        reasons += steep_end(errors, ends[0].untrained_error)
    own = targets[0].typical.modes.values
    return PredictedRun(
        errors=errors,
        minimiser=minimiser,
        spectrum=spectrum,
        target_eigenvalues=own.copy() if problem.inputs.is_isotropic() else None,
        converged=not diverges,
        residual=math.nan,
        diverges=diverges,
        steps=course.steps,
        strides=max(path.strides for path in paths),
        strong_modes=strong.count,
        caveat=Caveat.because(reasons),
        weight_decay_used=course.decay,
        width_ratio_used=problem.student.width_ratio,
        snapshot_step=np.array(steps) if steps else None,
        snapshots=_mean([path.snapshots for path in paths]) if steps else None,
    )


def _mean(parts: Sequence[_Part]) -> _Part:
    tables = [values_of(part.table()) for part in parts]
    return parts[0].of({name: np.mean([own[name] for own in tables], axis=0) for name in tables[0]})


def _without_end(dim: int) -> tuple[Errors, Minimiser, Spectrum]:
    errors, minimiser = (dict.fromkeys(kind.quantities(), math.nan) for kind in (Errors, Minimiser))
    spectrum = Spectrum(eigenvalues=np.full(dim, math.nan), bulk=binned(np.zeros(0)))
    return Errors(**errors), Minimiser(**minimiser), spectrum


def _mean_end(problem: AttentionProblem, ends: list[End]) -> tuple[Errors, Minimiser, Spectrum]:
    errors, spectra = _mean([end.errors for end in ends]), np.vstack([end.spectra for end in ends])
    if len(ends) > 1:
        scatter = np.std([end.errors.test_error for end in ends], ddof=1) / len(ends) ** 0.5
        errors = errors.replace(test_error_uncertainty=max(errors.test_error_uncertainty, scatter))
    spectrum = Spectrum(eigenvalues=spectra.mean(axis=0), bulk=binned(spectra))
    if problem.inputs.is_isotropic():
        modes = leading_modes(problem, ends[0].overlaps, problem.student.width)
        spectrum = spectrum.replace(modes=modes)
    return errors, _mean([end.minimiser for end in ends]), spectrum
