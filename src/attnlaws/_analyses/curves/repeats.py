"""What it means that a log has one x several times: a sweep, copies, or just repeats."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from attnlaws._core.arrays import Mask, Real

Labels = NDArray[np.intp]
_TUNED = re.compile(
    r"(?<![a-z])lr(?![a-z])|learning.?rate|weight.?decay|batch.?size", re.IGNORECASE
)
_ADVICE = "For a sweep, --best keeps the best y at each x"


def copies(values: Real) -> Mask:
    """Mark all but the first of each row, if every row is there equally often, as ranks log them."""
    extra = np.zeros(len(values), bool)
    if 2 * np.unique(values[:, 0]).size <= len(values):
        _, first, counts = np.unique(values, axis=0, return_index=True, return_counts=True)
        extra[:] = counts.min() == counts.max()
        extra[first] = False
    return extra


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


def spread_note(x: Real, y: Real, others: Mapping[str, Labels], *remedies: str) -> str:
    """Say so if the points at one x differ in step with another column, or with their order."""
    places, advice = _places(x), "; ".join([_ADVICE, *remedies])
    if (count := places.max(initial=0) + 1) < 3 or places.size < count + 3:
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
                return f"x repeats with a systematic spread, which follows {cause}. {advice}"
    # Too few rows for a test can still be a sweep.
    swept = next(filter(_TUNED.search, causes), "")
    return swept and f"x repeats at several values of {swept}. {advice}"
