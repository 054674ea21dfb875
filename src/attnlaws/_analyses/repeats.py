"""What it means that a log has one x several times: a restart, a sweep, or just repeats."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from attnlaws._core.arrays import Mask, Real

Labels = NDArray[np.intp]
_COUNTS_STEPS = re.compile(r"step|iter|epoch|update|batch|seen|consumed", re.IGNORECASE)


def superseded(name: str, steps: Real) -> Mask:
    """Mark the rows of a step counter, in the file's order, that a restart has logged again.

    A restart goes back to an earlier step, but not to the first: that would be another run.
    """
    starts = np.flatnonzero(np.diff(steps) <= 0) + 1
    replaced = np.zeros(steps.size, bool)
    if not _COUNTS_STEPS.search(name) or not 0 < starts.size <= steps.size / 5:
        return replaced
    # The least step that any later stretch starts at.
    resumed = np.minimum.accumulate(np.append(steps[starts], np.inf)[::-1])[::-1]
    later = np.repeat(resumed, np.diff([0, *starts, steps.size]))
    again = np.unique(steps).size < steps.size
    return (steps >= later) & (steps <= steps[-1]) if again and resumed[0] > steps[0] else replaced


def _places(x: Real) -> Labels:
    return np.unique(x, axis=0 if x.ndim > 1 else None, return_inverse=True)[1].ravel()


def best_rows(x: Real, y: Real, rising: bool) -> NDArray[np.intp]:
    """Return the row with the best y at each x."""
    places = _places(x)
    order = np.lexsort((-y if rising else y, places))
    return order[np.diff(places[order], prepend=-1) > 0]


def _ranks(places: Labels, labels: Labels) -> Labels:
    order, ranks = np.lexsort((labels, places)), np.empty_like(places)
    sizes = np.bincount(places)
    ranks[order] = np.arange(places.size) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def _by_value(misses: Real, labels: Labels) -> tuple[float, int]:
    """Return the squares that a level for each label explains, and its degrees of freedom."""
    sizes = np.bincount(labels)
    explained = np.sum(np.bincount(labels, misses) ** 2 / np.maximum(sizes, 1))
    return float(explained), int(np.count_nonzero(sizes)) - 1


def _by_parabolas(misses: Real, places: Labels, labels: Labels) -> tuple[float, int]:
    """The same for a parabola in the labels' order at each x, since the best rate moves with size."""
    sizes = np.bincount(places)[places]
    line = _ranks(places, labels) - (sizes - 1) / 2
    explained, freedom = 0.0, 0
    for term in (line * (sizes > 2), (line**2 - (sizes**2 - 1) / 12) * (sizes > 3)):
        norms = np.bincount(places, term**2)
        explained += float(
            np.sum(np.bincount(places, term * misses) ** 2 / np.maximum(norms, 1e-9))
        )
        freedom += int(np.count_nonzero(norms))
    return explained, freedom


def spread_note(x: Real, y: Real, others: Mapping[str, Labels]) -> str:
    """Say so if the points at one x differ in step with another column, or with their order."""
    places = _places(x)
    if (count := places.max(initial=0) + 1) < 3 or places.size < 2 * count:
        return ""
    misses = np.log(y) - (np.bincount(places, np.log(y)) / np.bincount(places))[places]
    causes = {f"the column {name!r}": labels for name, labels in others.items()}
    # A column that is the same for all rows at one x explains nothing.
    causes = {k: v for k, v in causes.items() if np.unique(places * (v.max() + 1) + v).size > count}
    for cause, labels in (causes | {"the order of the rows": _ranks(places, 0 * places)}).items():
        for explained, used in (_by_value(misses, labels), _by_parabolas(misses, places, labels)):
            left, freedom = (
                max(float(misses @ misses) - explained, 1e-300),
                places.size - count - used,
            )
            testable = min(used, freedom) > 0 and explained > 1e-12 * places.size
            if testable and fdtrc(used, freedom, explained * freedom / (used * left)) < 1e-3:
                return (
                    f"x repeats with a systematic spread, which follows {cause}. For a sweep, --best "
                    "keeps the best y at each x; for seeds, name them with --runs; --by fits each apart"
                )
    return ""
