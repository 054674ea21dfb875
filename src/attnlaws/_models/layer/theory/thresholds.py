"""The sample ratios at which a layer's minimiser specialises, and finds each target head."""

import math
from collections.abc import Callable

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.sizes import coordinates
from attnlaws._models.layer.matching import SPECIALISED
from attnlaws._models.layer.problem import LayerProblem, one_head
from attnlaws._models.layer.results import Thresholds
from attnlaws._models.layer.theory.branches import TOLERANCE, Branches, FixedPoint

# The logits for each d² between which a change is sought, and how often a step of 4 is halved.
_LADDER, _HALVINGS = 4.0 ** np.arange(-7, 5), 4
_RECOVERED = 0.5
# Ends that differ by less than this factor locate a change, even if the theory fails between them.
_CLOSE = 1.5


def _crossing(margin: Callable[[float], float], ladder: Real) -> float:
    """Return the α from which a margin stays positive, or NaN where the theory does not converge."""
    high = math.inf
    for low in ladder[::-1].tolist():
        if margin(low) < 0:
            break
        high = low if margin(low) >= 0 else high
    else:
        return 0.0 if high == low else math.nan
    if math.isinf(high):
        return high if low == ladder[-1] else math.nan
    for _ in range(_HALVINGS + round(math.log(high / low, 4)) - 1):
        middle = math.sqrt(low * high)
        if math.isnan(margin(middle)):
            if high > _CLOSE * low:
                return math.nan
            break
        low, high = (middle, high) if margin(middle) < 0 else (low, middle)
    return float(low * (high / low) ** (margin(low) / (margin(low) - margin(high))))


def _margins(point: FixedPoint) -> Real:
    found = point.overlaps
    return np.append(found.specialisation - SPECIALISED, found.recovery - _RECOVERED)


def thresholds(problem: LayerProblem) -> Thresholds:
    """Search on few nodes. All searches share their solutions."""
    known: dict[float, Real] = {}

    def margins(ratio: float) -> Real:
        if ratio not in known:
            points = Branches(problem.model_copy(update={"sample_ratio": ratio}), TOLERANCE).rough
            each = np.array([_margins(point) for point in points])
            # Without convergence, a margin still counts if every start ends on the same side.
            agreed = ((each >= 0) == (each[0] >= 0)).all(axis=0) & (len(each) > 1)
            known[ratio] = np.where(points[0].converged | agreed, each[0], math.nan)
        return known[ratio]

    def crossing(index: int) -> float:
        return _crossing(lambda ratio: margins(ratio)[index], ladder)

    ladder = _LADDER / coordinates(one_head(problem))
    first, *others = map(crossing, range(1 + len(problem.targets)))
    return Thresholds(specialisation=first, emergence=np.array(others))
