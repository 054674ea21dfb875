"""The usual ways in which a rate falls, and how a logged rate is taken to go on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from attnlaws._core.arrays import Real
from attnlaws._scaling.schedules.rates import Rates

#: Each falls from 1 to 0 as its argument goes from 0 to 1.
FALLS: dict[str, Callable[[Real], Real]] = {
    "linear": lambda u: 1 - u,
    "cosine": lambda u: (1 + np.cos(np.pi * u)) / 2,
    "1 − square root": lambda u: 1 - np.sqrt(u),
    "exponential": lambda u: (0.1**u - 0.1) / 0.9,
}
# In the order of preference, each with its last rate over the peak. None is fitted.
_USUAL = (
    *(("linear", 0.0), ("cosine", 0.1), ("cosine", 0.0), ("cosine", None)),
    *(("1 − square root", 0.0), ("exponential", 0.1)),
)
#: Decays often end at a tenth of the peak.
_TENTH = (0.097, 0.107)
_KNOTS = 200


class Decay(NamedTuple):
    """A rate that stays at its peak up to `start`, and falls to `final` times that at `end`."""

    fall: str
    peak: float
    start: float
    end: float
    final: float

    def __call__(self, x: Real) -> Real:
        gone = np.clip((x - self.start) / (self.end - self.start), 0, 1)
        return self.peak * (self.final + (1 - self.final) * FALLS[self.fall](gone))

    def knots(self, start: float) -> tuple[Real, Real]:
        """Return x from `start` to the end, and the rates there."""
        x = start + (self.end - start) * np.linspace(0, 1, _KNOTS) ** 1.5
        return x, self(x)


class Continuation(NamedTuple):
    """A whole schedule, and what was assumed of its rest."""

    rates: Rates
    assumed: str


def _falling_rows(rates: Rates) -> tuple[Real, Real]:
    """Rounded rates hide the start of a decay, so some rows before it are taken too."""
    first = rates.x[(rates.rates >= (1 - 1e-4) * rates.peak) & (rates.x >= rates.known_from)][0]
    rows = np.flatnonzero(rates.x >= max(first, 1.5 * rates.decay_start - 0.5 * rates.end))
    rows = rows[np.unique(np.linspace(0, rows.size - 1, _KNOTS).astype(int))]
    return rates.x[rows], rates.rates[rows]


def fitted_decay(rates: Rates, fall: str, final: float | None) -> tuple[Decay, float]:
    """Return the decay of one kind that fits the logged rates best, and its r.m.s. miss."""
    (x, values), span = _falling_rows(rates), rates.end - rates.decay_start

    def decay(p: Real) -> Decay:
        start, end = rates.decay_start + span * p[1], rates.end + span * np.expm1(p[2])
        return Decay(fall, rates.peak * p[0], start, end, p[3] if final is None else final)

    earliest = -rates.decay_start / span - 1e-9
    bounds = [0.9, earliest, -0.1, 0], [1.5, 0.8, 6, 0.9]
    found = least_squares(
        lambda p: (decay(p)(x) - values) / rates.peak, [1, 0, 0.5, 0.1], bounds=bounds, gtol=1e-13
    )
    return decay(found.x), float(np.sqrt(np.mean(found.fun**2)))


def _rounding(rates: Rates) -> float:
    """Return the r.m.s. error of rates that are printed with two digits, over the peak."""
    two_digits = all(float(f"{rate:.1e}") == rate for rate in _falling_rows(rates)[1])
    return 0.03 * 10 ** np.floor(np.log10(rates.peak)) / rates.peak if two_digits else 0.0


def _held(rates: Rates, end: float, why: str) -> Continuation:
    held = rates.then(np.array([end]), np.array([rates.last]))
    return Continuation(held, f"{why}, and is assumed to stay at {rates.last:.3g}, with no decay")


def _finished(rates: Rates) -> Continuation:
    words = f"the rate has fallen to {rates.last / rates.peak:.0%} of its peak, so the run is taken"
    return Continuation(
        rates, f"{words} to have ended at x = {rates.end:.6g}, and to learn no more"
    )


def _inverse_root(rates: Rates, end: float) -> tuple[Continuation, float]:
    x, values = _falling_rows(rates)
    x, values = x[x > rates.decay_start], values[x > rates.decay_start]
    miss = np.sqrt(np.mean((rates.last * np.sqrt(rates.end / x) - values) ** 2)) / rates.peak
    later = np.geomspace(rates.end, end, _KNOTS)
    whole = rates.then(later, rates.last * np.sqrt(rates.end / later))
    return Continuation(whole, "the rate is assumed to go on falling like 1/√x"), float(miss)


def carry_on(rates: Rates, end: float) -> Continuation:
    """Extend a logged schedule to `end` by its plain trend, unless that ends the run earlier."""
    if rates.end >= end:
        return Continuation(rates, "")
    share = rates.last / rates.peak
    if share < 0.003:
        return _finished(rates)
    changed = rates.x[np.abs(rates.rates - rates.last) > 1e-4 * rates.peak]
    level = rates.x[rates.x > changed.max(initial=-1)]
    if level.size > 1 and level[0] < 0.95 * rates.end:
        return _held(rates, end, "the rate is constant")
    if rates.decay_start >= rates.end:
        return _held(rates, end, "the rate is at its highest so far")
    if np.sum(rates.x > rates.decay_start) > 1 or rates.rates.size < 5:
        fits = [fitted_decay(rates, *usual) for usual in _USUAL]
        (root, root_miss), least = _inverse_root(rates, end), min(miss for _, miss in fits)
        if root_miss < min(least, 0.01):
            return root
        decay = next(decay for decay, miss in fits if miss <= 1.3 * least + 1e-6)
        at_a_tenth = _TENTH[0] < share < _TENTH[1] and decay.fall != "cosine"
        if least < 0.004 + 0.01 * (1 - share) + _rounding(rates):
            if at_a_tenth or decay.end <= 1.005 * rates.end:
                return _finished(rates)
            words = (
                f"the rate is assumed to follow its {decay.fall} decay, down to {decay.final:.0%} "
                f"of its peak at x = {decay.end:.4g}"
            )
            ends = ", where the run ends" if decay.end < 0.999 * end else ""
            return Continuation(rates.then(*decay.knots(rates.end)), words + ends)
    if share < _TENTH[1]:
        return _finished(rates)
    return _held(rates, end, "the rate has no plain trend")
