"""The loss under any schedule, from the sum S of the rates and from the rates of the recent past.

    L = L₀ + A·(S + S₀)^(−α) + B·S^(−ν) ∫ r(S − u)^ρ dG(u),    G(u) = 1 − (1 + C·u)^(−β)

r is the rate over its peak. The last term is the excess that gradient noise holds up, which follows
the rate with a delay. The integral equals the sum over all changes of r^ρ, each times G of its age,
but its cost does not grow with their number. S and L are in units of their last measured values.
"""

from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from attnlaws._core.arrays import Real
from attnlaws._scaling.schedules.rates import Rates

_AGES = np.append(0, np.geomspace(1e-4, 1e4, 81))
#: r is averaged over each span of ages at this power. It is close to ρ, so that little is lost.
_POWER = 0.65
_LEAST_PROGRESS = 1e-4
#: G is divided by its value at this age. B is then the gain of a usual cool-down, whatever the delay.
_USUAL_AGE = 0.2

#: The mean and the standard deviation of each parameter before any data. The level and the slope in
#: log S, both at S = 1, stand for L₀ and A. docs/forecasts.md says where the values come from.
PRIOR = {
    "level": (1.0, 1.0),
    "slope": (0.05, 1.0),
    "log α": (np.log(0.5), 0.25),
    "S₀": (0.0, 0.02),
    "log B": (np.log(0.055), 0.3),
    "log C": (np.log(300), 2.0),
    "log β": (np.log(0.4), 0.7),
    "ρ": (0.75, 0.15),
    "ν": (0.13, 0.15),
}
MEANS, SPREADS = np.transpose(list(PRIOR.values()))


class History(NamedTuple):
    """All that the law needs of the schedule, at each of some places."""

    progress: Real
    #: The logarithm of the mean rate in each span of ages, with shape (places, spans).
    log_rates: Real


def history(rates: Rates, x: Real, peak: float, unit: float) -> History:
    """Return it at each x, with rates in units of `peak` and their sum in those of `unit`."""
    _, fine, sums = rates.fine
    sums, progress = sums / unit, rates.progress(x) / unit
    gathered = cumulative_trapezoid((fine / peak) ** _POWER, sums, initial=0)
    means = -np.diff(np.interp(progress[:, None] - _AGES, sums, gathered)) / np.diff(_AGES)
    return History(np.maximum(progress, _LEAST_PROGRESS), np.log(np.maximum(means, 1e-30)) / _POWER)


def _kernels(log_c: float, log_beta: float) -> Real:
    """Return the growth of G over each span of ages, and its derivatives by both arguments."""
    aged, beta = 1 + np.exp(log_c) * np.append(_AGES, _USUAL_AGE), np.exp(log_beta)
    delay = aged**-beta
    rows = np.array([1 - delay, beta * delay * (1 - 1 / aged), beta * delay * np.log(aged)])
    rows /= rows[0, -1]
    rows[1:] -= rows[1:, -1:] * rows[0]
    return np.diff(rows[:, :-1])


def drop(past: History) -> Real:
    """Return how far the integral lies below its value at the peak rate, under the prior."""
    kernel, lived = _kernels(*MEANS[5:7])[0], _AGES[1:] <= past.progress[:, None]
    return (lived * -np.expm1(MEANS[7] * past.log_rates)) @ kernel


def loss(theta: Real, past: History) -> tuple[Real, Real]:
    """Return the loss at each place, and its derivatives by the parameters of `PRIOR`."""
    level, slope, log_alpha, shift, log_b, log_c, log_beta, rho, nu = theta
    alpha, s = np.exp(log_alpha), past.progress
    # A negative shift must not take early places below zero.
    root = np.hypot(s + shift, s / 2)
    shifted = (s + shift + root) / (1 + 1.25**0.5)
    power = shifted**-alpha
    fall = (power - 1) / alpha
    kernels = _kernels(log_c, log_beta)
    rates, size = np.exp(max(rho, 0.05) * past.log_rates), np.exp(log_b) * s**-nu
    noise, by_c, by_beta = size * (kernels @ rates.T)
    slopes = [
        np.ones_like(s),
        fall,
        -slope * (power * np.log(shifted) + fall),
        -slope * power / root,
        noise,
        by_c,
        by_beta,
        size * ((rates * past.log_rates) @ kernels[0]),
        -noise * np.log(s),
    ]
    return level + slope * fall + noise, np.transpose(slopes)
