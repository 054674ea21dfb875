"""Forecasts the rest of a run, or a run under a new schedule, from runs of the same model."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result
from attnlaws._scaling.results import Forecast
from attnlaws._scaling.schedules.cooldowns import Cooldowns, cooldowns
from attnlaws._scaling.schedules.decays import carry_on
from attnlaws._scaling.schedules.points import Run, lawful
from attnlaws._scaling.schedules.posterior import NEW_RUN, Posterior
from attnlaws._scaling.schedules.rates import Rates

_PLAN_POINTS = 200
#: A plan whose peak differs from the runs' by more than this factor is in other units.
_MOST_PEAK_RATIO = 5


class Schedule(Result):
    """The rates that a forecast is for, and what else they could be."""

    assumed: Annotated[str, Quantity("what was assumed about the rates that were not given")]
    continues_run: Annotated[bool, Quantity("whether the forecast goes on from measured losses")]
    law_from: Annotated[float, Quantity("x from which the law with rates describes the data")]
    plan_x: Annotated[Real, Quantity("x along the schedule", ("plan_point",))]
    plan_rate: Annotated[Real, Quantity("learning rate there", ("plan_point",))]
    cooldowns: Cooldowns


class Target(NamedTuple):
    """The run to forecast."""

    rates: Rates
    #: The run that it is or that comes closest to it, and whether it goes on from there.
    nearest: int
    continues: bool
    assumed: str = ""


def _is_over(run: Run) -> bool:
    return carry_on(run.rates, 2 * run.rates.end).rates.end <= run.x[-1]


def choose_target(runs: Sequence[Run], plan: Rates | None, end: float) -> Target:
    """A plan continues a run if it has all of its rates. Without one, an unfinished run goes on."""
    if plan is None:
        ranks = [
            (run.rates.end > run.x[-1], len(runs) == 1 or not _is_over(run), run.x[-1])
            for run in runs
        ]
        index = max(range(len(runs)), key=ranks.__getitem__)
        rates, assumed = carry_on(runs[index].rates, end)
        return Target(rates, index, True, assumed)
    peak = max(run.rates.peak for run in runs)
    if not 1 / _MOST_PEAK_RATIO < plan.peak / peak < _MOST_PEAK_RATIO:
        raise ValueError(
            f"the plan's highest rate is {plan.peak:.3g}, but that of the runs is {peak:.3g}; "
            "give both in one unit, as nothing can be said of so different a rate"
        )
    if end > 1.02 * plan.end and plan.last > 0.11 * plan.peak:
        raise ValueError(f"the plan ends at x = {plan.end:.6g}; give its rates up to {end:.6g}")
    over = f"the run ends with its plan, at x = {plan.end:.6g}" if end > 1.02 * plan.end else ""
    if plan.end < end and not over:
        plan = plan.then(np.array([end]), np.array([plan.last]))
    shared = [min(run.rates.agrees_until(plan), run.x[-1]) for run in runs]
    whole = [x >= min(run.x[-1], plan.end) for x, run in zip(shared, runs, strict=True)]
    index = max(range(len(runs)), key=lambda i: (whole[i], shared[i]))
    own = runs[index].rates.until(runs[index].x[-1])
    if whole[index]:
        return Target(own.until(min(own.end, plan.end)).then(plan.x, plan.rates), index, True, over)
    if plan.known_from > own.warm_up and shared[index] >= plan.known_from:
        plan = own.until(plan.known_from).then(plan.x, plan.rates)
    return Target(plan, index, False, over)


def _with_warm_up(run: Run, plan: Rates | None) -> Run:
    """A log that starts late takes its first rates from a plan that meets it there."""
    start = run.rates.known_from
    if (
        plan is None
        or plan.known_from >= start
        or abs(plan(start) - run.rates(start)) > 0.05 * plan.peak
    ):
        return run
    return run._replace(rates=plan.until(start).then(run.rates.x, run.rates.rates))


def prepared(runs: Sequence[Run], plan: Rates | None) -> list[Run]:
    """Return the runs with rates from their start up to their last loss."""
    return [
        _with_warm_up(run._replace(rates=carry_on(run.rates, run.x[-1]).rates), plan)
        for run in runs
    ]


def forecast_target(
    runs: Sequence[Run], target: Target, at: Real, exponential: bool = False
) -> tuple[Forecast, Schedule]:
    """Forecast one new measurement at each of `at`. A perplexity is `exponential` in the loss."""
    posterior = Posterior([lawful(run) for run in runs], exponential)
    value, low, high = posterior.band(
        target.rates, at, target.nearest if target.continues else NEW_RUN
    )
    nearest, budget = runs[target.nearest], float(at.max())
    past = nearest.rates.until(nearest.x[-1])
    over = _is_over(nearest) and not (target.continues and target.rates.end > past.end)
    goes_on = len(runs) == 1 and target.continues and budget > past.end and not over
    fresh = None if goes_on else target.rates
    plan_x = np.linspace(0, min(budget, target.rates.end), _PLAN_POINTS)
    schedule = Schedule(
        assumed=target.assumed,
        continues_run=target.continues,
        law_from=posterior.holds_from,
        plan_x=plan_x,
        plan_rate=target.rates(plan_x),
        cooldowns=cooldowns(
            posterior, past.stopped() if over else past, target.nearest, budget, fresh
        ),
    )
    return Forecast(at=at, forecast=value, forecast_low=low, forecast_high=high), schedule
