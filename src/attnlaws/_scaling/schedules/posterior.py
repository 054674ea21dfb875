"""Fits the law to runs of one model, and predicts the loss under any schedule with its doubt.

The parameters have normal priors. What the law misses is a Gaussian process of several parts, whose
sizes are estimated with it. So a forecast starts from where the data are, early points count little,
and the band grows with the distance from anything that was measured.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import least_squares, minimize

from attnlaws._core.arrays import Real
from attnlaws._scaling.schedules import law
from attnlaws._scaling.schedules.points import Run, scatter, shortened
from attnlaws._scaling.schedules.rates import Rates

_MOST_POINTS, _MOST_PER_RUN, _LEAST_PER_RUN = 300, 60, 6
#: The usual size of each part of the misses, as a share of the loss, and the doubt in its logarithm.
SIZES = {
    "the first steps": (1e-5, 2.0),
    "the shape in S": (1e-3, 1.0),
    "the answer to a decay": (7e-3, 0.5),
    "a run's offset": (5e-4, 1.0),
    "a run's start": (5e-5, 1.5),
    "a run's wandering": (3e-4, 1.0),
}
#: The fit is surer than real runs allow. Its doubt is stretched by the first number. The second is
#: added for each factor e of progress beyond the data, and the third beyond a run's own data.
_STRETCH, _DRIFT, _OTHER_RUN = 1.1, 2e-3, 1e-3
#: A steep curve drifts by this share of its slope instead.
_BEND = 0.07
#: The law holds where the misses of the first steps have fallen to this share of the loss.
_HOLDS = 0.01
_AT_ONCE = 2048
#: The label of a run that has no measurements.
NEW_RUN = -1


class _Places(NamedTuple):
    """Where losses were measured or are asked for, in the terms that their misses depend on."""

    past: law.History
    #: How far the noise term lies below that at the peak rate, under the prior.
    drop: Real
    run: np.ndarray
    log_x: Real


def _smooth(distance: Real) -> Real:
    return (1 + 3**0.5 * distance) * np.exp(-(3**0.5) * distance)


def _parts(a: _Places, b: _Places, outer: bool = True) -> list[Real]:
    """Return the covariance of each part of `SIZES`, at size 1: of all pairs, or place by place."""
    (s, drop, run, log_x), (t, other_drop, other_run, other_log_x) = (
        (places.past.progress, *places[1:]) for places in (a, b)
    )
    if outer:
        s, drop, run, log_x = (values[:, None] for values in (s, drop, run, log_x))
    apart, same = np.abs(np.log(s) - np.log(t)), 1.0 * (run == other_run)
    return [
        _smooth(apart / 0.5) / (s * t) ** 2,
        _smooth(apart) * (1 + s**-0.5) * (1 + t**-0.5) / 4,
        _smooth(np.hypot(apart / 2, (drop - other_drop) / 0.5)) * drop * other_drop,
        same,
        same / (s * t),
        same * np.exp(-np.abs(log_x - other_log_x) / 0.2),
    ]


class Posterior:
    """What some runs say about all runs of their model."""

    def __init__(self, runs: Sequence[Run], exponential: bool = False) -> None:
        """With `exponential`, y is a perplexity, and the law is for its logarithm."""
        self._exponential = exponential
        runs = [run._replace(y=np.log(run.y)) for run in runs] if exponential else runs
        if not all(run.rates.progress(run.x[-1]) > 0 for run in runs):
            raise ValueError("the learning rate is 0 up to the last measured y")
        self.peak = max(run.rates.until(run.x[-1]).peak for run in runs)
        longest = max(runs, key=lambda run: float(run.rates.progress(run.x[-1])))
        self._unit = float(longest.rates.progress(longest.x[-1]))
        most = int(np.clip(_MOST_POINTS // len(runs), _LEAST_PER_RUN, _MOST_PER_RUN))
        points = [shortened(run, most) for run in runs]
        self._level = float(shortened(longest, most).y[-1])
        self._y = np.concatenate([own.y for own in points]) / self._level
        self._counts = np.concatenate([own.counts for own in points])

        def places(side: int) -> _Places:
            each = [
                self._places(run.rates, own.x + side * own.width, label)
                for label, (run, own) in enumerate(zip(runs, points, strict=True))
            ]
            pasts, *rest = zip(*each, strict=True)
            past = law.History(*map(np.concatenate, zip(*pasts, strict=True)))
            return _Places(past, *map(np.concatenate, rest))

        # The law's mean over a stretch is that of two places, one standard deviation to each side.
        self._at, self._sides = places(0), [places(side).past for side in (-1, 1)]
        self._measured = max(np.median([scatter(run.y) for run in runs]) / self._level, 2e-5)
        self._parts = [*_parts(self._at, self._at), np.diag(1 / self._counts)]
        usual, self._doubts = np.transpose([*SIZES.values(), (self._measured, 0.3)])
        self._usual = np.log(usual)
        self.theta, self._log_sizes = law.MEANS.copy(), self._usual.copy()
        self._log_sizes[:2] += 1
        for _ in range(2):
            self._fit_parameters()
            self._fit_sizes()
        self._fit_parameters()
        fitted, slopes = self._law(self.theta)
        self._slopes = slopes * law.SPREADS
        self._factor = np.linalg.cholesky(
            self._covariance(self._log_sizes) + self._slopes @ self._slopes.T
        )
        self._pulls = cho_solve(cho_factor(self._covariance(self._log_sizes)), self._y - fitted)
        self._reached = np.array([run.rates.progress(run.x[-1]) / self._unit for run in runs])
        start = self._unit * min(np.exp(self._log_sizes[0]) / _HOLDS, 1) ** 0.5
        #: The x from which the law describes the longest run.
        self.holds_from = float(
            longest.x[np.searchsorted(longest.rates.progress(longest.x), start * 0.999)]
        )

    def _places(self, rates: Rates, x: Real, run: int) -> _Places:
        past = law.history(rates, x, self.peak, self._unit)
        log_x = np.log(np.clip(x, 1e-300, rates.end))
        return _Places(past, law.drop(past), np.full(x.size, run), log_x)

    def _law(self, theta: Real) -> tuple[Real, Real]:
        (left, left_slopes), (right, right_slopes) = (law.loss(theta, p) for p in self._sides)
        return (left + right) / 2, (left_slopes + right_slopes) / 2

    def _covariance(self, log_sizes: Real) -> Real:
        total = np.tensordot(np.exp(2 * log_sizes), self._parts, 1)
        return total + 1e-9 * np.diag(np.diag(total)) + 1e-12 * np.eye(len(total))

    def _fit_parameters(self) -> None:
        size = self._y.size
        whiten = solve_triangular(
            np.linalg.cholesky(self._covariance(self._log_sizes)), np.eye(size), lower=True
        )

        def misses(z: Real) -> Real:
            return np.append(whiten @ (self._law(law.MEANS + law.SPREADS * z)[0] - self._y), z)

        def slopes(z: Real) -> Real:
            own = whiten @ self._law(law.MEANS + law.SPREADS * z)[1] * law.SPREADS
            return np.vstack([own, np.eye(z.size)])

        start = (self.theta - law.MEANS) / law.SPREADS
        found = least_squares(misses, start, slopes, (-8, 8), ftol=1e-6, max_nfev=100)
        self.theta = law.MEANS + law.SPREADS * found.x

    def _fit_sizes(self) -> None:
        """Maximise their posterior, with the law made linear and its parameters integrated out."""
        fitted, slopes = self._law(self.theta)
        misses = self._y - fitted + slopes @ (self.theta - law.MEANS)
        of_law = (slopes * law.SPREADS**2) @ slopes.T

        def surprise(log_sizes: Real) -> tuple[float, Real]:
            factor = cho_factor(self._covariance(log_sizes) + of_law)
            inverse = cho_solve(factor, np.eye(misses.size))
            pulls, z = inverse @ misses, (log_sizes - self._usual) / self._doubts
            by_part = np.tensordot(self._parts, inverse - np.outer(pulls, pulls), 2)
            value = np.log(np.diag(factor[0])).sum() + (misses @ pulls + z @ z) / 2
            return value, by_part * np.exp(2 * log_sizes) + z / self._doubts

        bounds = [(usual - 4, 0) for usual in np.minimum(self._usual, 0)]
        options = {"ftol": 1e-5, "maxiter": 30}
        self._log_sizes = minimize(
            surprise, self._log_sizes, jac=True, bounds=bounds, options=options
        ).x

    def band(self, rates: Rates, x: Real, run: int = NEW_RUN) -> Real:
        """Return a new measurement at each x and the ends of its 95% band, as three rows."""
        parts = np.split(x, range(_AT_ONCE, x.size, _AT_ONCE))
        mean, doubt = np.hstack([self._predict(self._places(rates, part, run)) for part in parts])
        rows = self._level * np.maximum([mean, mean - 1.96 * doubt, mean + 1.96 * doubt], 1e-9)
        return np.exp(np.minimum(rows, 700)) if self._exponential else rows

    def _predict(self, places: _Places) -> Real:
        """Return the mean and the standard deviation, in units of the last loss."""
        *variances, noise = np.exp(2 * self._log_sizes)
        value, slopes = law.loss(self.theta, places.past)
        shared, slopes = np.tensordot(variances, _parts(places, self._at), 1), slopes * law.SPREADS
        own = np.tensordot(variances, _parts(places, places, outer=False), 1)
        known = solve_triangular(self._factor, (shared + slopes @ self._slopes.T).T, lower=True)
        left = own + np.sum(slopes**2, axis=1) - np.sum(known**2, axis=0)
        beyond = max(_DRIFT, _BEND * abs(self.theta[1])) * np.log(
            np.maximum(places.past.progress, 1)
        )
        reached = np.append(self._reached, 0)[places.run]
        other = _OTHER_RUN * np.clip(2 * (1 - reached / places.past.progress), 0, 1)
        variance = _STRETCH**2 * np.maximum(left, 0) + beyond**2 + other**2 + noise
        return np.array([value + shared @ self._pulls, np.sqrt(variance)])
