"""A forecast in plain words, with all that it assumes."""

from collections.abc import Sequence

from attnlaws._core.arrays import Real
from attnlaws._scaling.results import Forecast
from attnlaws._scaling.schedules.cooldowns import Cooldowns
from attnlaws._scaling.schedules.forecast import Schedule, Target
from attnlaws._scaling.schedules.points import Run

NO_DECAY = "Without a learning rate, the forecast assumes no decay."


def _value(ahead: Forecast, x: Real) -> str:
    last = ahead.at.argmax()
    low, high, reach = ahead.forecast_low[last], ahead.forecast_high[last], ahead.at[last] / x.max()
    band = f"95% band {low:.4g} to {high:.4g}"
    text = f"The forecast at x = {ahead.at[last]:.3g} is {ahead.forecast[last]:.4g} ({band})."
    far = f" That is {reach:.3g} times the largest x; the band is tested to 10 times."
    return text + far if reach > 10.001 else text


def forecast_reading(ahead: Forecast, x: Real, y: Real) -> str:
    """Describe a forecast without rates."""
    passed = [whole for whole in (1, 100) if y.max() <= whole < ahead.forecast[ahead.at.argmax()]]
    shares = (
        f" It does not know that a share cannot pass {n}; for one, fit {n} − y." for n in passed
    )
    return _value(ahead, x) + "".join(shares)


def _cooldown_lines(found: Cooldowns, run: Run, name: str | None, budget: float) -> list[str]:
    band = f"95% band {found.loss_if_cooled_now_low:.4g} to {found.loss_if_cooled_now_high:.4g}"
    whose = "" if name is None else f" of the run {name[:40]!r}"
    now = (
        f"A cool-down{whose} now, linear from x = {run.x[-1]:.6g} to zero at "
        f"{found.cooled_now_at:.6g}, would give {found.loss_if_cooled_now:.4g} ({band})."
    )
    gain = found.loss_after_cooldown - found.loss_at_best_cooldown
    close = found.cooldown[gain <= 1e-3 * found.loss_at_best_cooldown]
    which = "In a new run" if found.cooldown_in_new_run else "In this run"
    best = (
        f"{which}, the best linear cool-down to x = {budget:.6g} takes the last "
        f"{found.best_cooldown:.0%} of the steps, and gives {found.loss_at_best_cooldown:.4g}."
    )
    if close.size > 1:
        best += f" From {close.min():.0%} to {close.max():.0%}, the loss is within 0.1% of that."
    return (
        [best]
        if run.rates(run.x[-1]) < 0.11 * run.rates.peak and found.cooldown_in_new_run
        else [now, best]
    )


def schedule_reading(
    ahead: Forecast,
    schedule: Schedule,
    runs: Sequence[Run],
    target: Target,
    name: str | None,
    plan: str,
) -> str:
    """Describe a forecast with rates. `name` is that of the nearest run, if there are several."""
    nearest = runs[target.nearest]
    lines = [_value(ahead, max((run.x for run in runs), key=lambda x: x[-1])), plan]
    if not target.continues:
        lines.append("The plan's rates are not those of the data, so this is for a new run.")
    elif name is not None:
        lines.append(f"It continues the run {name[:40]!r}, by a law fitted to {len(runs)} runs.")
    if schedule.assumed:
        lines.append(
            f"{schedule.assumed[0].upper()}{schedule.assumed[1:]}. For other rates, give a plan."
        )
    elif not plan:
        lines.append("It follows the given learning rates.")
    peaks = [target.rates.peak, *(run.rates.peak for run in runs)]
    if max(peaks) > 1.2 * min(peaks):
        lines.append(
            f"The peak rates range from {min(peaks):.3g} to {max(peaks):.3g}. The law is tested "
            "with one peak only, and knows nothing of a rate that is too high."
        )
    if schedule.law_from > 1.5 * min(run.x[0] for run in runs):
        lines.append(f"The law with rates holds from about x = {schedule.law_from:.3g}.")
    lines += _cooldown_lines(schedule.cooldowns, nearest, name, ahead.at.max())
    return "\n".join(filter(None, lines))
