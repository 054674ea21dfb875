"""The forecast of one curve: by the law with rates if they are known, or else by its shape alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from attnlaws._analyses.curves.arguments import (
    check_same_length,
    measured_values,
    one_or_more,
    run_numbers,
)
from attnlaws._analyses.curves.forecast_readings import (
    NO_DECAY,
    forecast_reading,
    schedule_reading,
)
from attnlaws._analyses.curves.plan_rates import plan_rates
from attnlaws._analyses.curves.results import ForecastAnalysis
from attnlaws._core.arrays import Real
from attnlaws._scaling.dependence import Labels
from attnlaws._scaling.fit import positive_values, trend
from attnlaws._scaling.forecast import LEAST_POINTS, forecast
from attnlaws._scaling.schedules.forecast import choose_target, forecast_target, prepared
from attnlaws._scaling.schedules.points import Run
from attnlaws._scaling.schedules.rates import Rates

MAX_RUNS = 200
_CURVE_POINTS = 100


class Training(NamedTuple):
    """Measurements, the run of each, and the rates of each run."""

    x: Real
    y: Real
    labels: Labels
    #: It is empty if no rates were logged.
    rates: Sequence[Rates]
    names: Sequence[str]
    #: Whether y is a perplexity.
    exponential: bool = False

    def rate_of_rows(self) -> tuple[Real, Real]:
        """Return the rate at each measurement, and the same over its run's peak."""
        found = np.empty((2, self.x.size))
        for label, rates in enumerate(self.rates):
            own = rates(self.x[self.labels == label])
            found[:, self.labels == label] = own, own / rates.peak
        return found[0], found[1]


def one_schedule(x: Real, rates: Real) -> Rates | None:
    """Return the rates of rows, or None if they jump about as those of several runs would."""
    ordered = rates[np.argsort(x, kind="stable")]
    moves, same_x = np.diff(ordered) / rates.max(), np.diff(np.sort(x)) == 0
    large = moves[np.abs(moves) > 0.02]
    turns = np.sum(large[1:] * large[:-1] < 0)
    mixed = np.any(np.diff(x) <= 0) and turns > 3 + 0.1 * np.sum(~same_x)
    clashes = np.sum(same_x & (np.abs(moves) > 0.02)) > 2 + 0.1 * np.sum(~same_x)
    return None if mixed or clashes else Rates(x, rates)


def _rises(run: Run) -> bool:
    """Tell whether y rises over the whole run, or clearly over its last third while no rate does."""
    late = run.x >= 2 * run.x[-1] / 3
    x, y = run.x[late], run.y[late]
    warming = np.any(np.diff(run.rates(np.linspace(x[0] / 1.5, x[-1], 20))) > 0.02 * run.rates.peak)
    turned = y.size > 5 and not warming and trend(x, y) * np.log(x[-1] / x[0]) > 0.005
    return bool(trend(run.x, run.y) > 0 or turned)


def plain_forecast(x: Real, y: Real, at: Real, caveat: str = NO_DECAY) -> ForecastAnalysis:
    """Forecast from the curve's shape alone."""
    ahead = forecast(x, y, at)
    return ForecastAnalysis(
        x=x, y=y, forecast=ahead, reading=f"{forecast_reading(ahead, x, y)}\n{caveat}"
    )


def rate_forecast(data: Training, plan: Any, at: Real | float | None) -> ForecastAnalysis:
    """Forecast at each of an array `at`; or along the way to one x, by default the plan's end."""
    if (distinct := np.unique(data.x).size) < LEAST_POINTS:
        raise ValueError(f"a forecast needs {LEAST_POINTS} different x, but there are {distinct}")
    if len(data.names) > MAX_RUNS:
        raise ValueError(f"there are {len(data.names):,} runs; the limit with rates is {MAX_RUNS}")
    end = None if at is None else float(np.max(at))
    planned, words = (None, "") if plan is None else plan_rates(plan, data.rates, end)
    if planned and not data.rates:
        if planned.end < 0.98 * data.x.max() or planned.known_from > data.x.max() / 2:
            raise ValueError("without logged rates, the plan must cover the data, from their start")
        data = data._replace(
            rates=[planned.until(data.x[data.labels == i].max()) for i in range(len(data.names))]
        )
        words += " No rates are logged, so the data are taken to have followed the plan."
    order = np.lexsort((data.x, data.labels))
    each = np.split(order, np.flatnonzero(np.diff(data.labels[order])) + 1)
    runs = prepared(
        [Run(data.x[i], data.y[i], r) for i, r in zip(each, data.rates, strict=True)], planned
    )
    end = end or (planned or runs[0].rates).end
    target = choose_target(runs, planned, end)
    nearest = runs[target.nearest]
    if not isinstance(at, np.ndarray):
        start = nearest.x[-1] if target.continues and nearest.x[-1] < end else nearest.x[0]
        at = np.linspace(min(start, end), end, _CURVE_POINTS)
    if _rises(nearest):
        why = (
            "The curve rises, which the law with rates does not describe, so this assumes no decay."
        )
        found = plain_forecast(nearest.x, nearest.y, np.minimum(at, target.rates.end), why)
        ends = f" The run ends at x = {target.rates.end:.6g}." if target.rates.end < end else ""
        ahead = found.forecast.replace(at=at)
        return found.replace(x=data.x, y=data.y, forecast=ahead, reading=found.reading + ends)
    exponential = data.exponential and data.y.min() > 1
    ahead, schedule = forecast_target(runs, target, at, exponential)
    name = data.names[target.nearest] if len(runs) > 1 else None
    reading = schedule_reading(ahead, schedule, runs, target, name, words.strip())
    return ForecastAnalysis(
        x=data.x,
        y=data.y,
        rate=data.rate_of_rows()[0],
        run=data.labels,
        forecast=ahead,
        schedule=schedule,
        reading=reading,
    )


def _training(x: Any, y: Any, rates: Any, runs: Any) -> Training:
    x, y = measured_values(x, "x", gaps=False), measured_values(y, "y")
    check_same_length(x, y)
    positive_values(np.where(np.isnan(y), 1, y), "y")
    labels = np.zeros(x.size, np.intp) if runs is None else run_numbers(runs, x.size)
    measured = ~np.isnan(y) & (x > 0)
    used, first, numbers = np.unique(labels[measured], return_index=True, return_inverse=True)
    if used.size > MAX_RUNS:
        raise ValueError(f"there are {used.size:,} runs; the limit with rates is {MAX_RUNS}")
    names = [""] if runs is None else list(map(str, np.asarray(runs)[measured][first]))
    if rates is None:
        return Training(x[measured], y[measured], numbers, [], names)
    if (rates := measured_values(rates, "rates")).size != x.size:
        raise ValueError(f"x has {x.size} values but rates has {rates.size}")
    schedules = []
    for label, name in zip(used, names, strict=False):
        own, of_run = (
            (labels == label) & ~np.isnan(rates),
            f" of the run {name[:40]!r}" if name else "",
        )
        if not rates[own].any():
            raise ValueError(f"none of the rates{of_run} is above 0")
        if (found := one_schedule(x[own], rates[own])) is None:
            raise ValueError(f"the rates{of_run} differ at one x; tell the runs apart with `runs`")
        schedules.append(found)
    return Training(x[measured], y[measured], numbers, schedules, names)


def forecast_arrays(
    x: Any, y: Any, at: Any, rates: Any = None, runs: Any = None, plan: Any = None
) -> ForecastAnalysis:
    """Forecast one curve, or one run from several."""
    if not (at := one_or_more(at, "at")).size:
        raise ValueError("at needs a value")
    if rates is not None or plan is not None:
        return rate_forecast(_training(x, y, rates, runs), plan, at)
    x, y = positive_values(x, "x"), positive_values(y, "y")
    check_same_length(x, y)
    if runs is not None:
        run_numbers(runs, x.size)
    return plain_forecast(x, y, at)
