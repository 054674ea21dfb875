"""Learns from labels the query q and the offset b of the weights sigmoid(q·X_t + b).

It minimises the loss of the ridge classifier on the pooled sequences. A query has d numbers and soon
fits noise, so a quarter of the sequences is set aside, and the best step on those is kept.
"""

from typing import Any

import numpy as np
import scipy.linalg
from scipy.optimize import minimize

from attnlaws._core.arrays import Mask, Real
from attnlaws._models.pooling.embeddings.rules import ByQuery, gates
from attnlaws._models.pooling.embeddings.scores import ridge
from attnlaws._models.pooling.embeddings.sequences import Sequences

#: Learning holds its tokens in memory. It takes sequences up to this many values, and at least 10.
MOST_VALUES = 2**27
_MOST_STEPS, _PATIENCE = 50, 6
#: Starts lie along so many principal axes. Each is tried as a soft and as a steep gate, given by
#: its slope and its middle in standard deviations of the tokens.
_AXES, _GATES = 3, ((2.0, 2.0), (5.0, 1.5))


class _Sample:
    """Some sequences in single precision, in blocks of similar length, with their classes."""

    def __init__(
        self, data: Sequences, rows: Any, classes: Any, centre: Real, scale: float
    ) -> None:
        rows = rows[np.argsort(data.lengths[rows], kind="stable")]
        self.targets = np.eye(classes.max() + 1)[classes[rows]]
        self.blocks: list[tuple[Real, Mask]] = []
        for part, x in data.chunks(rows, centre):
            used = slice(data.lengths[part[-1]])
            self.blocks.append(
                ((x[:, used] / scale).astype(np.float32), data.present(part)[:, used])
            )

    def pooled(self, query: Real) -> tuple[Real, list[tuple[Real, Real]]]:
        """Return the pooled sequences, and each block's weights and scores. The offset comes last."""
        features, weighed, single = [], [], query.astype(np.float32)
        for x, present in self.blocks:
            scores = x @ single[:-1] + single[-1]
            w = gates(scores, present) * present
            w /= w.sum(axis=1, keepdims=True)
            features.append((w[:, None] @ x)[:, 0])
            weighed.append((w, scores))
        return np.concatenate(features, dtype=float), weighed

    def pulled_back(self, slopes: Real, weighed: list[tuple[Real, Real]]) -> Real:
        """Return the gradient in the query, given that in the pooled sequences."""
        total, first = np.zeros(slopes.shape[1] + 1), 0
        for (x, _), (w, scores) in zip(self.blocks, weighed, strict=True):
            own = slopes[first : (first := first + len(x)), :, None].astype(np.float32)
            pulls = (x @ own)[..., 0]
            pulls -= np.sum(w * pulls, axis=1, keepdims=True)
            pulls *= w / (1 + np.exp(np.clip(scores, -20, 20)))
            total += np.append(pulls.ravel() @ x.reshape(pulls.size, -1), pulls.sum())
        return total

    def tokens(self) -> list[Real]:
        return [x.reshape(-1, x.shape[2]) for x, _ in self.blocks]


class _Search:
    """The best query on the sequences that are set aside, of all that have been tried."""

    def __init__(self, fit: _Sample, aside: _Sample) -> None:
        self._fit, self._aside = fit, aside
        self._count = sum(int(present.sum()) for _, present in fit.blocks)
        spread = np.sqrt(
            sum(np.sum(x * x, axis=0, dtype=float) for x in fit.tokens()) / self._count
        )
        self._units = np.append(1 / np.maximum(spread, 0.1 * np.median(spread) + 1e-6), 1)
        self.best, self._least = np.zeros(spread.size + 1), np.inf

    def _try(self, query: Real) -> tuple[float, Real, float]:
        """Return the loss, its gradient, and the error on the sequences that are set aside."""
        features, weighed = self._fit.pooled(query)
        centre, shares = features.mean(axis=0), self._fit.targets.mean(axis=0)
        x, targets = features - centre, self._fit.targets - shares
        coefficients = ridge(x, targets)
        misses = targets - x @ coefficients
        # The coefficients are optimal, so only x and the penalty, which grows with it, matter.
        slopes = 2 * (np.sum(coefficients**2) / x.shape[1] * x - misses @ coefficients.T)
        guesses = (self._aside.pooled(query)[0] - centre) @ coefficients + shares
        if (error := float(np.sum((guesses - self._aside.targets) ** 2))) < self._least:
            self.best, self._least = query, error
        gradient = self._fit.pulled_back(slopes, weighed)
        return float(np.sum(targets * misses)) / len(x), gradient / len(x), error

    def descend(self, start: Real) -> None:
        """Go down the loss until the error aside has stopped falling."""
        errors: list[float] = []

        def objective(scaled: Real) -> tuple[float, Real]:
            loss, gradient, error = self._try(scaled * self._units)
            errors.append(error)
            return loss, gradient * self._units

        def stop_early(_: Real) -> None:
            if len(errors) - np.argmin(errors) > _PATIENCE:
                raise StopIteration

        limits = {"maxfun": _MOST_STEPS, "maxls": 5, "ftol": 1e-5}
        minimize(
            objective,
            start / self._units,
            jac=True,
            method="L-BFGS-B",
            callback=stop_early,
            options=limits,
        )

    def marked_start(self) -> Real:
        """Return the best of the directions in which a few tokens may stand out from the rest.

        Those are the tokens' principal axes, and the direction of their skew. Under the mean, a
        signal in a few tokens can be too faint to lead the gradient to them.
        """
        tokens, dim = self._fit.tokens(), self._units.size - 1
        moments = sum((x.T @ x).astype(float) for x in tokens) / self._count
        axes = scipy.linalg.eigh(moments, subset_by_index=(max(dim - _AXES, 0), dim - 1))[1].T
        skew: Any = sum((np.sum(x * x, axis=1) - np.trace(moments)) @ x for x in tokens)
        units = [v / np.sqrt(max(v @ moments @ v, 1e-12)) for v in (*axes, *-axes, skew)]
        starts = [steep * np.append(unit, -middle) for unit in units for steep, middle in _GATES]
        return min(starts, key=lambda start: self._try(start)[0])


def learn_query(data: Sequences, rows: Any, classes: Any, start: ByQuery | None = None) -> ByQuery:
    """Return a query from the given sequences, which come in random order.

    The last quarter is set aside. `start` is a query to improve, which those must not have shaped.
    """
    fitting = np.cumsum(data.lengths[rows[::-1]]) * data.dim <= MOST_VALUES
    rows = rows[-max(int(fitting.sum()), 10) :]
    count = data.lengths[rows].sum()
    centre = sum(x.sum(axis=(0, 1)) for _, x in data.chunks(rows)) / count
    squares = sum(np.vdot(x, x) for _, x in data.chunks(rows, centre))
    scale = max(float(np.sqrt(squares / count / data.dim)), 1e-100)
    parts = np.split(rows, [len(rows) - len(rows) // 4])
    search = _Search(*(_Sample(data, part, classes, centre, scale) for part in parts))
    if start is None:
        search.descend(np.append(np.zeros(data.dim), -2))
        search.descend(search.marked_start())
    else:
        search.descend(np.append(start.query * scale, start.offset + start.query @ centre))
    query = search.best[:-1] / scale
    return ByQuery(query, float(search.best[-1] - query @ centre))
