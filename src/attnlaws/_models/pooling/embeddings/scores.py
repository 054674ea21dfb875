"""How well pooled sequences do, one value for each held-out sequence, so that poolings pair up."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.embeddings.sequences import Sequences

NEIGHBOURS = 10
#: Neighbours are sought among this many sequences, so that the cost is linear in their number.
MOST_CANDIDATES = 2000


class Score(NamedTuple):
    """A mean over sequences, and how much each of them moves it."""

    value: float
    influence: Real

    @classmethod
    def mean_of(cls, values: Real) -> "Score":
        return cls(float(values.mean()), values)

    def error_against(self, other: "Score") -> float:
        """Return the standard error of the difference."""
        return float(np.std(self.influence - other.influence, ddof=1) / self.influence.size**0.5)


def gain(
    data: Sequences, rows: Any, weights: Real, centre: Real, project: Callable[[Real], Real]
) -> Score:
    """Return the pooled variance over what independent tokens would give."""
    parts = []
    for w, tokens in data.weighed(rows, weights, centre):
        x = project(tokens)
        pooled, norms = (w[:, None] @ x)[:, 0], np.einsum("ntd,ntd->nt", x, x)
        parts.append([np.sum(pooled**2, axis=1), np.sum(w**2 * norms, axis=1)])
    together, apart = np.concatenate(parts, axis=1)
    scale = max(float(apart.mean()), 1e-100)
    ratio = float(together.mean() / scale)
    return Score(ratio, (together - ratio * apart) / scale)  # The ratio to first order.


def ridge(x: Real, targets: Real) -> Real:
    """Return the coefficients for centred features. The penalty is the mean eigenvalue of xᵀx."""
    count, dim = x.shape
    penalty = np.sum(x * x) / dim + 1e-100
    if count < dim:
        centred = targets - targets.mean(axis=0)
        return x.T @ np.linalg.solve(x @ x.T + penalty * np.eye(count), centred)
    return np.linalg.solve(x.T @ x + penalty * np.eye(dim), x.T @ targets)


def accuracy(features: Real, classes: Any, train: Any, test: Any) -> Score:
    """Return the share of the test sequences that a ridge classifier gets right."""
    x, targets = features - features[train].mean(axis=0), np.eye(classes.max() + 1)[classes[train]]
    scores = x[test] @ ridge(x[train], targets) + targets.mean(axis=0)
    return Score.mean_of((scores.argmax(axis=1) == classes[test]).astype(float))


def precision(features: Real, classes: Any) -> Score:
    """Return the share of each sequence's nearest others that have its class.

    Nearness is the cosine about the mean, as real embeddings share a large offset. The sequences
    must come in random order. Each counts twice in the error: as a query, and as a neighbour.
    """
    centred = features - features.mean(axis=0)
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = (centred / np.maximum(norms, 1e-100)).astype(np.float32)
    candidates, count = unit[:MOST_CANDIDATES], len(unit)
    wanted, found = min(NEIGHBOURS, len(candidates) - 1), []
    for rows in np.array_split(np.arange(count), -(-count // 512)):
        distances, among = -unit[rows] @ candidates.T, np.flatnonzero(rows < len(candidates))
        distances[among, rows[among]] = np.inf
        found.append(np.argpartition(distances, wanted - 1, axis=1)[:, :wanted].copy())
    nearest = np.concatenate(found)
    same = classes[nearest] == classes[:, None]
    shares = same.mean(axis=1)
    as_neighbour = np.bincount(nearest.ravel(), (same - shares[:, None]).ravel(), count) / wanted
    return Score(float(shares.mean()), shares + as_neighbour)
