"""Takes the most direct evidence on the best size that a table holds."""

import numpy as np

from attnlaws._core.arrays import Mask, Real
from attnlaws._scaling.allocation.envelope import envelope
from attnlaws._scaling.allocation.frontier import WIDEST_INTERVAL, Frontier
from attnlaws._scaling.allocation.joint_law import joint_law
from attnlaws._scaling.allocation.parabolas import parabolas
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.results import Allocation

#: A law that misses systematically, and some row by this share, gives no exponent.
_USELESS_MISS = 0.1


def _named(size: Real, compute: Real, rows: Mask, why: str) -> str:
    gone = [f"size {size[i]:.3g} at {compute[i]:.3g}" for i in np.flatnonzero(rows)[:5]]
    names = ", ".join([*gone[:4], "…"] if len(gone) > 4 else gone)
    return f" ({rows.sum()} left out as {why}: {names})" if gone else ""


def _allocation(found: Frontier | None, method: str, compute: Real, at: Real) -> Allocation:
    if found is None:
        budgets = np.union1d(np.geomspace(compute.min(), compute.max(), 8), at)
        best = low = high = loss = budgets * np.nan
    else:
        best, low, high, loss = found.at(budgets := np.union1d(found.budgets, at))
    result = Allocation(
        method=method,
        budget=budgets,
        best_size=best,
        best_size_low=low,
        best_size_high=high,
        best_loss=loss,
    )
    if found is None:
        return result
    return result.replace(
        identified=True,
        size_exponent=found.exponent,
        size_exponent_low=found.exponent - found.below,
        size_exponent_high=found.exponent + found.above,
        size_factor=found.factor,
    )


def allocate(
    size: Real, compute: Real, loss: Real, runs: Labels | None, at: Real
) -> tuple[Allocation, Mask]:
    """Return the best sizes, also at the budgets `at`, and which rows are outliers.

    Minima at shared budgets come first. The two-variable law is next, unless it misses the curves
    of the sizes systematically and they have a lower envelope.
    """
    shared, outliers, open_ended = parabolas(size, compute, loss)
    listed = ", ".join(f"{budget:.3g}" for budget in open_ended[:8])
    # Checkpoints share a compute by chance.
    notes = (
        f" (no minimum within the sizes at {listed})" if listed and (shared or runs is None) else ""
    )
    notes, kept = notes + _named(size, compute, outliers, "diverged"), ~outliers
    if shared:
        # Budgets that are cut from the same runs share their errors, which the envelope allows for.
        if runs is not None and (lowest := envelope(size[kept], compute[kept], loss[kept])):
            reach = max(shared.above, lowest.above)
            shared = shared._replace(below=reach, above=reach)
        method = f"parabolas at {shared.budgets.size} budgets{notes}"
        return _allocation(shared, method, compute, at), outliers
    far = np.zeros(size.size, bool)
    law = joint_law(size[kept], compute[kept], loss[kept], None if runs is None else runs[kept])
    far[kept] = law.outliers
    notes, kept = notes + _named(size, compute, far, "far from the law"), kept & ~far
    lowest = envelope(size[kept], compute[kept], loss[kept])
    method = f"the two-variable law with compute = 6·N·D{notes}"
    if law.systematic and lowest and 2 * lowest.above <= WIDEST_INTERVAL:
        found = _allocation(lowest, f"the lower envelope of the sizes' curves{notes}", compute, at)
    elif law.frontier and law.systematic and law.worst_miss > _USELESS_MISS:
        found = _allocation(None, method, compute, at).replace(reason="the misses are too large")
    else:
        found = _allocation(law.frontier, method, compute, at).replace(reason=law.reason)
    checked = found.replace(
        law_exponent=law.frontier.exponent if law.frontier else np.nan,
        law_miss=law.worst_miss,
        law_rejected=law.systematic,
        envelope_exponent=lowest.exponent if lowest else np.nan,
        envelope_exponent_low=lowest.exponent - lowest.below if lowest else np.nan,
        envelope_exponent_high=lowest.exponent + lowest.above if lowest else np.nan,
    )
    return checked, ~kept
