"""What a cool-down would give: one that starts now, and the best one for a budget."""

from typing import Annotated

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result
from attnlaws._scaling.schedules.posterior import NEW_RUN, Posterior
from attnlaws._scaling.schedules.rates import Rates

#: A cool-down that starts now takes this share of the whole run, unless the budget ends sooner.
_USUAL_SHARE = 0.2
_SHARES = np.linspace(0.025, 1, 40)
_BY_SHARE = ("cooldown_point",)


class Cooldowns(Result):
    """All of them are linear, down to zero."""

    loss_if_cooled_now: Annotated[float, Quantity("y after a cool-down that starts at the last y")]
    loss_if_cooled_now_low: Annotated[float, Quantity("lower end of its 95% band")]
    loss_if_cooled_now_high: Annotated[float, Quantity("upper end of its 95% band")]
    cooled_now_at: Annotated[float, Quantity("x at which that cool-down ends")]
    best_cooldown: Annotated[float, Quantity("best length of a cool-down, over the last `at`")]
    loss_at_best_cooldown: Annotated[float, Quantity("y at the last `at` after it")]
    cooldown_in_new_run: Annotated[bool, Quantity("whether that needs a run from the start")]
    cooldown: Annotated[Real, Quantity("length of a cool-down, over the last `at`", _BY_SHARE)]
    loss_after_cooldown: Annotated[Real, Quantity("y at the last `at` after it", _BY_SHARE)]


def _cooled(past: Rates, start: float, end: float) -> Rates:
    return past.then(np.array([start, end]), np.array([past.last, 0.0]))


def cooldowns(
    posterior: Posterior, past: Rates, run: int, budget: float, fresh: Rates | None
) -> Cooldowns:
    """Cool down the run whose rates so far are `past`. The best is for a `fresh` one, if given."""
    now, end = past.end, past.end / (1 - _USUAL_SHARE)
    end = min(end, budget) if budget > now else end
    value, low, high = posterior.band(_cooled(past, now, end), np.array([end]), run)[:, 0]
    if fresh is not None:
        past, run = fresh.until(min(max(fresh.warm_up, 1e-6 * budget), budget / 2)), NEW_RUN
    longest = 1 - past.end / budget
    shares = np.append(_SHARES[longest - 1e-3 > _SHARES], longest)
    plans = (_cooled(past, budget * (1 - share), budget) for share in shares)
    losses = np.array([posterior.band(plan, np.array([budget]), run)[0, 0] for plan in plans])
    return Cooldowns(
        loss_if_cooled_now=value,
        loss_if_cooled_now_low=low,
        loss_if_cooled_now_high=high,
        cooled_now_at=end,
        best_cooldown=shares[losses.argmin()],
        loss_at_best_cooldown=losses.min(),
        cooldown_in_new_run=fresh is not None,
        cooldown=shares,
        loss_after_cooldown=losses,
    )
