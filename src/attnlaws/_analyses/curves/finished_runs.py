"""Tells the runs in a table of checkpoints apart, and keeps the rows that stand for a finished one."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from attnlaws._analyses.curves.restarts import evenly_spaced
from attnlaws._core.arrays import Mask, Real
from attnlaws._scaling.dependence import Labels

_RUN = re.compile(r"(?<![a-z])(run|trial|job|experiment)s?(?![a-z])", re.IGNORECASE)
_LEAST_ROWS, _MANY_ROWS = 5, 15
#: The last rate of a finished run, and of one that has begun to decay, over its peak.
_FINISHED, _DECAYS = 0.15, 0.9
#: Runs of one size that differ by this factor in compute were planned for different lengths.
_OTHER_LENGTH = 1.3


def _each_run(compute: Real, labels: Labels) -> list[np.ndarray]:
    order = np.lexsort((compute, labels))
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _are_runs(size: Real, compute: Real, labels: Labels, named: bool) -> bool:
    """A run has one size, and passes each compute once. Its checkpoints are many, or evenly spaced."""
    if size.size < _LEAST_ROWS * np.unique(labels).size and not named:
        return False
    runs = _each_run(compute, labels)
    if any(np.ptp(size[rows]) or not np.diff(compute[rows]).all() for rows in runs):
        return False
    logged = [
        r.size >= _MANY_ROWS or (r.size >= _LEAST_ROWS and evenly_spaced(compute[r])) for r in runs
    ]
    return named or bool(np.mean(logged) > 0.5)


def guess_runs(
    size: Real, compute: Real, others: Mapping[str, Labels]
) -> tuple[Labels | None, str]:
    """Return a label for each row if the rows are checkpoints, and a note on how that was seen."""

    def candidates() -> Iterator[tuple[Labels, bool, str]]:
        for name in sorted(others, key=lambda name: (not _RUN.search(name), others[name].max())):
            yield others[name], bool(_RUN.search(name)), f"each value of {name!r}"
        starts = (np.diff(size) != 0) | (np.diff(compute) <= 0)
        yield np.append(0, np.cumsum(starts)), False, "each stretch of rows with one size"
        yield np.unique(size, return_inverse=True)[1], False, "each size"

    for labels, named, words in candidates():
        if _are_runs(size, compute, labels, named):
            return labels, f"{words} is taken for one run, whose rows share their errors"
    return None, ""


def finished_rows(
    size: Real, compute: Real, labels: Labels, rates: Real | None
) -> tuple[Mask, str]:
    """A row from the middle of a decay is worse than a run that was planned to end there."""
    runs, everything = _each_run(compute, labels), np.ones(size.size, bool)
    last, kept = np.array([rows[-1] for rows in runs]), ~everything
    if last.size == size.size:
        return everything, ""
    if rates is not None:
        own = [rates[rows][~np.isnan(rates[rows])] for rows in runs]
        ends = np.array([r[-1] / r.max() if r.size > 1 and r.any() else np.nan for r in own])
        if not np.any(ends <= _FINISHED):
            unfinished = (
                "no run has finished its decay, so all rows are used; finished runs do better"
            )
            return everything, unfinished if np.any(ends < _DECAYS) else ""
        kept[last[~(ends > _FINISHED)]] = True
        gone = int(np.sum(ends > _FINISHED))
        why = f" Runs whose rate has not fallen to its end ({gone}) are left out." if gone else ""
    else:
        lengths = _each_run(compute[last], np.unique(size[last], return_inverse=True)[1])
        several = [
            compute[last[own[-1]]] > _OTHER_LENGTH * compute[last[own[0]]] for own in lengths
        ]
        if np.mean(several) < 0.5:
            return (
                everything,
                "no rates are known. If they decay, rows within a run bias the result",
            )
        kept[last], why = True, ""
    note = (
        f"only the last rows of the {kept.sum()} finished runs are used, as the others lie within"
    )
    return kept, f"{note} a schedule.{why}".rstrip(".")
