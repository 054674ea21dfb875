"""Joins a log's rates to its losses, and fits a curve whose rates are known."""

from typing import Any

import numpy as np

from attnlaws._analyses.curves.fit_readings import GOES_ON
from attnlaws._analyses.curves.fitting import fit_shape, joined, why_no_forecast
from attnlaws._analyses.curves.forecasting import MAX_RUNS, Training, one_schedule, rate_forecast
from attnlaws._analyses.curves.restarts import counts_steps, goes_back
from attnlaws._analyses.curves.results import CurveAnalysis
from attnlaws._analyses.curves.settings import CurveSettings
from attnlaws._core.arrays import Mask, Real
from attnlaws._readers.tables import Columns
from attnlaws._scaling.fit import LEAST_RANGE
from attnlaws._scaling.schedules.rates import SAME_RATE, Rates


def _schedule(name: str, x: Real, rates: Real) -> Rates | None:
    """The rates of an attempt that a restart has given up do not count."""
    if back := goes_back(name, x, np.zeros(x.size, bool), {}):
        x, rates = x[~back.abandoned], rates[~back.abandoned]
    return one_schedule(x, rates) if rates.any() and x.any() else None


def training(s: CurveSettings, found: Columns, rows: np.ndarray) -> tuple[Training, list[str]]:
    """Return some rows with the rates of their runs, or without them and with the reason."""
    used, labels = np.unique(found.runs[rows], return_inverse=True)
    (x, y), names = found.values[rows].T, [found.run_names[run] for run in used]
    data = Training(x, y, labels, [], names, s.y_is_perplexity())
    if (logged := found.rates) is None:
        return data, []
    unused = f"{logged.column} is not used as the learning rate, because"
    if not (s.rate or s.plan or counts_steps(s.x[0], x)):
        return data, [
            f"{unused} {s.x[0]} does not seem to count the steps of a run; --rate insists"
        ]
    if used.size > MAX_RUNS:
        return data, [f"{unused} there are over {MAX_RUNS} runs"]
    group = logged.rows_of(found.groups[rows[0]])
    # TensorBoard's folders often keep the rate in a run of its own.
    owners = [group[logged.runs[group] == run] for run in used]
    owners = [own if own.size else group[logged.runs[group] < 0] for own in owners]
    schedules = [_schedule(s.x[0], logged.x[own, 0], logged.values[own]) for own in owners]
    if all(schedules):
        return data._replace(rates=list(filter(None, schedules))), []
    reason = "it is missing for a run, or differs at one x; tell the runs apart with --runs or --by"
    if s.rate or s.plan:
        raise ValueError(f"{logged.column} is no schedule of rates: {reason}")
    return data, [f"{unused} {reason}"]


def _before_decay(data: Training) -> Mask:
    if not data.rates:
        return np.ones(data.x.size, bool)
    starts = np.array([rates.decay_start for rates in data.rates])[data.labels]
    return (data.x <= starts) | (data.rate_of_rows()[1] >= 1 - SAME_RATE)


def fit_with_rates(s: CurveSettings, shape: str, data: Training, plan: Any) -> CurveAnalysis:
    """Fit the shape where the rate has not begun to fall, and forecast by the law with rates."""
    order = np.lexsort((data.y, data.x))
    data = data._replace(x=data.x[order], y=data.y[order], labels=data.labels[order])
    end = s.extrapolate_to[0] if s.extrapolate_to else None
    lacking = why_no_forecast(data.x, np.inf if plan is not None or end is None else end)
    asked = plan is not None or end is not None
    ahead = rate_forecast(data, plan, end) if asked and not lacking else None
    end = float(ahead.forecast.at[-1]) if ahead else end
    used, outlook, note = _before_decay(data), GOES_ON, ""
    if not used.all():
        x = data.x[used]
        if x.size >= max(data.x.size / 3, 6) and x.max() >= LEAST_RANGE * x.min():
            outlook = "Had the rate stayed at its peak"
            note = (
                f"The fit leaves out the {np.sum(~used):,} rows in which the learning rate decays."
            )
        else:
            used[:], outlook, end = True, "", float(data.x.max())
            note = "The learning rate decays, so the fit describes this schedule only."
    labels = np.unique(data.labels[used], return_inverse=True)[1] if s.runs else None
    found = fit_shape(data.x[used], data.y[used], shape, end, labels, s.x[0], outlook)
    reading = "\n".join(filter(None, [found.reading, note, lacking if asked else ""]))
    rate = data.rate_of_rows()[0] if data.rates else None
    found = found.replace(x=data.x, y=data.y, rate=rate, run=data.labels, reading=reading)
    if ahead is None:
        return found
    level = ahead.schedule is None or ahead.schedule.plan_rate[
        -1
    ] >= ahead.schedule.plan_rate.max() * (1 - SAME_RATE)
    return joined(found, ahead, comparable=level and not note)
