"""The compute-optimal size, from a table of runs or of their checkpoints."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from attnlaws._analyses.curves.arguments import one_or_more, run_numbers
from attnlaws._analyses.curves.finished_runs import finished_rows, guess_runs
from attnlaws._core.arrays import Mask, Real
from attnlaws._core.results import Quantity, Reading, Result
from attnlaws._core.sizes import check_size
from attnlaws._scaling.allocation.choice import allocate
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.fit import positive_values
from attnlaws._scaling.results import Allocation

MAX_BUDGETS = 1000
_ROW = ("observation",)


class AllocationAnalysis(Result):
    """The runs, and the best size for each budget."""

    size: Annotated[Real, Quantity("each run's size", _ROW)]
    compute: Annotated[Real, Quantity("each run's compute", _ROW)]
    loss: Annotated[Real, Quantity("each run's loss", _ROW)]
    finished: Annotated[Mask, Quantity("whether the row stands for a finished run", _ROW)]
    outlier: Annotated[Mask, Quantity("whether it was left out as far from the others", _ROW)]
    found: Allocation
    best_tokens: Annotated[Real | None, Quantity("tokens for the best size", ("budget",))] = None
    reading: Reading


def _law_check(found: Allocation) -> str:
    if found.law_miss is None or np.isnan(found.law_miss):
        return ""
    how = "systematically, " if found.law_rejected else ""
    words = f"The two-variable law misses the rows {how}by up to {found.law_miss:.1%}."
    law, lowest, low, high = np.array(
        [
            found.law_exponent,
            found.envelope_exponent,
            found.envelope_exponent_low,
            found.envelope_exponent_high,
        ],
        float,
    )
    if found.size_exponent == lowest:
        words += "" if np.isnan(law) else f" It would give {law:.3g}."
        return f"{words} The envelope carries each size's curve on, by up to 10 times."
    if found.law_rejected and found.identified:
        words += " Its interval may be too narrow."
    if np.isnan(lowest):
        return words
    if high - low > 1:
        return f"{words} The lower envelope of the sizes' curves is too uncertain to check it."
    words += (
        f" The lower envelope of the sizes' curves gives {lowest:.3g} ({low:.2g} to {high:.2g})"
    )
    if not found.identified:
        return f"{words}."
    apart = high < found.size_exponent_low or low > found.size_exponent_high
    return f"{words}, which {'contradicts' if apart else 'is compatible with'} the law."


def _budget_line(found: Allocation, index: int, lead: str, largest: float, tokens: bool) -> str:
    budget, best = found.budget[index], found.best_size[index]
    interval = f"95% interval {found.best_size_low[index]:.3g} to {found.best_size_high[index]:.3g}"
    data = f" on {budget / (6 * best):.3g} tokens" if tokens else ""
    far = (
        f" That is {budget / largest:.3g} times the largest run." if budget > 1.5 * largest else ""
    )
    return (
        f"At {lead}{budget:.3g}{',' if lead else ''} it is {best:.3g} ({interval}){data}, "
        f"with the loss {found.best_loss[index]:.4g}.{far}"
    )


def _reading(found: Allocation, rows: Real, at: Real, tokens: bool) -> list[str]:
    """`rows` has the size, compute and loss of those that were used."""
    size, compute, loss = rows[:, rows[2].argmin()]
    own_best = f"The table's own best is the size {size:.3g}, with {loss:.4g} at {compute:.3g}."
    if not found.identified:
        why = "Not identified: fewer than three budgets have a minimum, and for "
        return [f"{why}{found.method}, {found.reason}.", _law_check(found), own_best]
    interval = f"95% interval {found.size_exponent_low:.3g} to {found.size_exponent_high:.3g}"
    largest = int(np.flatnonzero(found.budget <= 1.01 * rows[1].max())[-1])
    further = np.searchsorted(found.budget, np.unique(at)[-10:])
    return [
        f"The best size is {found.size_factor:.3g}·compute^p, with the size exponent "
        f"p = {found.size_exponent:.4g} ({interval}), from {found.method}.",
        _budget_line(found, largest, "the largest budget, ", rows[1].max(), tokens),
        *(_budget_line(found, i, "", rows[1].max(), tokens) for i in further if i != largest),
        _law_check(found),
        own_best,
    ]


def allocate_arrays(
    size: Any,
    compute: Any,
    loss: Any,
    runs: Any = None,
    at: Any = None,
    *,
    rates: Real | None = None,
    others: Mapping[str, Labels] | None = None,
    tokens: bool = False,
    exponential: bool = False,
) -> AllocationAnalysis:
    """Analyse rows of runs. Those of a table, which has `others` columns, are also sorted.

    A perplexity is `exponential` in the loss, for which the laws are made.
    """
    given = {"size": size, "compute": compute, "loss": loss}
    size, compute, loss = (positive_values(values, name) for name, values in given.items())
    if not size.size == compute.size == loss.size or not size.size:
        raise ValueError(
            f"size, compute and loss need a value for each run, "
            f"but have {size.size}, {compute.size} and {loss.size}"
        )
    check_size(at, MAX_BUDGETS, "at")
    at = np.zeros(0) if at is None else one_or_more(at, "at")
    labels, seen = (
        guess_runs(size, compute, others or {})
        if runs is None
        else (run_numbers(runs, size.size), "")
    )
    finished, note = np.ones(size.size, bool), ""
    if labels is not None:
        finished, note = finished_rows(size, compute, labels, rates)
    order = np.arange(size.size) if others is None else np.lexsort((loss, compute, size))
    rows, finished = np.array([size, compute, loss])[:, order], finished[order]
    if labels is not None:
        labels = np.unique(labels[order][finished], return_inverse=True)[1]
        labels = labels if labels.max() + 1 < labels.size else None
    outlier = np.zeros(size.size, bool)
    size, compute, loss = rows[:, finished]
    exponential = exponential and loss.min() > 1
    found, outlier[finished] = allocate(
        size, compute, np.log(loss) if exponential else loss, labels, at
    )
    found = found.replace(best_loss=np.exp(found.best_loss)) if exponential else found
    lines = _reading(found, rows[:, finished & ~outlier], at, tokens)
    return AllocationAnalysis(
        size=rows[0],
        compute=rows[1],
        loss=rows[2],
        finished=finished,
        outlier=outlier,
        found=found,
        best_tokens=found.budget / (6 * found.best_size) if tokens else None,
        reading="\n".join([*filter(None, lines), *(f"Note: {n}." for n in (seen, note) if n)]),
    )
