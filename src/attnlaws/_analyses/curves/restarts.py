"""What it means that a log's step counter goes back: a restart, or another curve."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from attnlaws._analyses.curves.repeats import Labels
from attnlaws._core.arrays import Mask, Real

_COUNTER = re.compile(r"step|iter|epoch|update|seen|consumed", re.IGNORECASE)
# These may also be settings of finished runs. A log's rows are evenly spaced.
_MAY_COUNT = re.compile(r"batch|token", re.IGNORECASE)
_SETTING = re.compile(r"size|(?<![a-z])(per|len|max|warm)", re.IGNORECASE)
_SIZE = re.compile(r"param|width|depth|dim|layer|^n$", re.IGNORECASE)
# Fewer rows at the end are more likely added by hand than a run that was rolled back.
_LEAST_RESUMED = 3


class Return(NamedTuple):
    """The first row at which the counter goes back, and what to make of it."""

    row: int
    #: The rows of attempts that a restart has given up. There may be none.
    abandoned: Mask
    #: A column that tells the stretches apart, which are then curves of their own.
    column: str


def evenly_spaced(steps: Real) -> bool:
    """Tell whether most rows follow each other at one distance, as those of a log do."""
    gaps = np.diff(steps)
    return bool(gaps.size and np.mean(np.isclose(gaps, np.median(gaps), rtol=0.1, atol=0)) >= 0.7)


def counts_steps(name: str, steps: Real) -> bool:
    """Tell a log's clock from a setting of finished runs, such as their size."""
    if _SETTING.search(name):
        return False
    distinct = np.unique(steps)
    logged = distinct.size >= 30 or (distinct.size >= 5 and evenly_spaced(distinct))
    return bool(_COUNTER.search(name) or (logged and not _SIZE.search(name)))


def goes_back(
    name: str, steps: Real, after_zero: Mask, others: Mapping[str, Labels]
) -> Return | None:
    """Judge a column in the file's order; `after_zero` marks the rows that followed a step 0.

    A restart logs steps again, but not from the first: that would be another run.
    """
    starts = np.flatnonzero(np.diff(steps) <= 0) + 1
    if _SETTING.search(name) or not 0 < starts.size <= steps.size / 5:
        return None
    if not (_COUNTER.search(name) or (evenly_spaced(steps) and _MAY_COUNT.search(name))):
        return None
    order, nothing = np.argsort(steps, kind="stable"), np.zeros(steps.size, bool)
    for column, labels in others.items():
        changes = starts[labels[starts] != labels[starts - 1]]
        # An epoch or a learning rate changes there too, but only because it follows the step.
        follows = np.ptp(np.sign(np.diff(labels[order]))) < 2
        if changes.size and np.unique(labels).size <= starts.size + 1 and not follows:
            return Return(changes[0], nothing, column)
    anew = steps[starts].min() <= steps[0] or after_zero[starts].any()
    if anew or np.unique(steps).size == steps.size:
        return Return(starts[0], nothing, "")
    # The least step that any later stretch starts at.
    resumed = np.minimum.accumulate(np.append(steps[starts], np.inf)[::-1])[::-1]
    abandoned = steps >= np.repeat(resumed, np.diff([0, *starts, steps.size]))
    passed = steps[abandoned & (steps <= steps[-1])]
    if (
        np.isin(passed, steps[~abandoned]).sum() < 0.8 * passed.size
    ):  # Only some were measured again.
        return Return(starts[0], nothing, "")
    if steps.size - starts[-1] < _LEAST_RESUMED:
        abandoned &= steps <= steps[-1]
    return Return(starts[0], abandoned, "")
