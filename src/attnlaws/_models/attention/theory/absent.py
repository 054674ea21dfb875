"""What a study stores for a problem that has no theory, so that its runs still have their place."""

from math import nan

import numpy as np

from attnlaws._models.attention.problem import AttentionProblem, decay, why_no_theory
from attnlaws._models.attention.results import Errors, FixedPoint, Minimiser, Prediction, Spectrum
from attnlaws._models.quantities import Bulk, Caveat


def absent(problem: AttentionProblem) -> Prediction:
    """Return a prediction without numbers, whose caveat gives the reason."""
    blank = {name: np.array(nan) for name in Prediction.quantities()}
    point = FixedPoint.of(blank).replace(converged=False, competing_minima=False, strong_modes=0)
    return Prediction(
        errors=Errors.of(blank),
        minimiser=Minimiser.of(blank),
        matrix_error_uncertainty=nan,
        spectrum=Spectrum(
            eigenvalues=np.array([nan]), bulk=Bulk.of(dict.fromkeys(blank, np.array([nan])))
        ),
        point=point,
        caveat=Caveat.because([why_no_theory(problem)]),
        weight_decay_used=decay(problem),
        interpolation_threshold=nan,
    )
