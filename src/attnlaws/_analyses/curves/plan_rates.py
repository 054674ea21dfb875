"""Turns a plan, as a name, a file or two arrays, into rates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._analyses.curves.arguments import measured_values
from attnlaws._analyses.curves.plans import COOLDOWNS, DECAYS, NamedPlan, named_plan
from attnlaws._core.sizes import check_size
from attnlaws._core.validation import Document, validate
from attnlaws._readers.rates import read_plan
from attnlaws._scaling.fit import MAX_POINTS
from attnlaws._scaling.schedules.decays import Decay, fitted_decay
from attnlaws._scaling.schedules.rates import Rates

_USUAL_COOLDOWN, _USUAL_COSINE_END = 0.2, 0.1


def _final(plan: NamedPlan, logged: Sequence[Rates], peak: float, steps: float) -> float:
    """A cosine that is under way shows its end. Others end at a tenth, and a line at zero."""
    if plan.final is not None or plan.min_lr is not None:
        return plan.final or (plan.min_lr or 0) / peak
    if plan.kind != "cosine":
        return float(plan.kind == "constant")
    for rates in (rates for rates in logged if rates.decay_start < rates.end <= steps):
        decay, miss = fitted_decay(rates, "cosine", None)
        if miss < 0.003 and abs(decay.end / steps - 1) < 0.02:
            return round(decay.final, 2)
    return _USUAL_COSINE_END


def _named(plan: NamedPlan, logged: Sequence[Rates], end: float | None) -> tuple[Rates, str]:
    if not (steps := plan.steps or end):
        raise ValueError(f"the plan needs its length, as in '{plan.kind} steps=20000'")
    highest = max(logged, key=lambda rates: rates.peak, default=None)
    peak, warm_up = plan.peak or (highest.peak if highest else 1.0), plan.warmup
    if plan.min_lr and not (highest or plan.peak):
        raise ValueError("min_lr needs the plan's peak, as no rates are logged")
    if warm_up is None:
        warm_up = highest.warm_up if highest else 0.0
    elif warm_up <= 1:
        warm_up *= steps
    length = plan.cooldown or _USUAL_COOLDOWN
    start = steps - length * (steps if length <= 1 else 1) if plan.kind in COOLDOWNS else warm_up
    final = _final(plan, logged, peak, steps)
    if warm_up >= steps or start < 0 or final > 1:
        raise ValueError(
            "the plan's warmup and cooldown must fit in its steps, and its rate must fall"
        )
    start = max(start, warm_up)
    x, rates = Decay((DECAYS | COOLDOWNS)[plan.kind], peak, start, steps, final).knots(start)
    whole = Rates(np.append([0, warm_up], x), np.append([0 if warm_up else peak, peak], rates))
    parts = [f"warms up until x = {warm_up:.6g}"] if warm_up else []
    parts += [f"falls from x = {start:.6g} to {final:.0%} of its peak"] if final < 1 else []
    return whole, f"The {plan.kind} plan {' and '.join([*parts, f'ends at x = {steps:.6g}'])}."


def _pair(x: Any, rates: Any) -> Rates:
    x, rates = (
        measured_values(x, "the plan's x", gaps=False),
        measured_values(rates, "the plan's rates"),
    )
    if x.size != rates.size:
        raise ValueError(f"the plan has {x.size} values of x but {rates.size} rates")
    known = ~np.isnan(rates)
    if not (rates[known].any() and x[known].any()):
        raise ValueError("the plan needs a rate above 0, and an x above 0")
    if np.any(np.diff(x) < 0) and np.unique(x).size < 0.9 * x.size:
        raise ValueError("the plan goes over its x more than once; it must be that of one run")
    return Rates(x[known], rates[known])


def plan_rates(plan: Any, logged: Sequence[Rates], end: float | None) -> tuple[Rates, str]:
    """Return the rates, and for a named plan a sentence on what they are."""
    check_size(plan, 2 * MAX_POINTS, "plan")
    if isinstance(plan := named_plan(plan), Mapping):
        plan = validate(NamedPlan, dict(plan), Document("plan", dict(plan)))
    if isinstance(plan, NamedPlan):
        return _named(plan, logged, end)
    if isinstance(plan, str) or not hasattr(plan, "__len__") or len(plan) != 2:
        names = ", ".join(DECAYS | COOLDOWNS)
        raise ValueError(f"plan must be the pair (x, rates), or one of {names} with its settings")
    return _pair(*plan), ""


def plan_from_file(path: str, x: str, rate: str | None, decimal: str | None) -> tuple[Any, Any]:
    """Return the pair (x, rates) in a file."""
    if not (file := Path(path).expanduser()).exists():
        names = ", ".join(DECAYS | COOLDOWNS)
        raise ValueError(
            f"the plan {path[:80]!r} is neither a file, nor one of {names} with settings"
        )
    return read_plan(file, x, rate, decimal)
