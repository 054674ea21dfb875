"""Estimates the best pooling weights from real embeddings, and tests them on held-out sequences."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Annotated, Any

import numpy as np

from attnlaws._core.arrays import Mask, Real
from attnlaws._core.results import Quantity, Result
from attnlaws._models.pooling.weights import harmonic, optimal

METHODS = ("estimated", "mean", "harmonic", "first", "last")
#: The estimate with positions counted from the end. It is another only if the lengths differ.
FROM_END = "from_end"
LIMITS = {"positions": 2048, "dimensions": 8192, "classes": 1000}
LEAST_SEQUENCES = 20
_CHUNK_VALUES = 2**22
#: A smaller advantage in gain is not worth a change of pooling, however significant.
_WORTHWHILE = 0.02
_AGAINST_MEAN = Quantity("standard error of the difference from mean pooling", ("pooling",))


class Recommendation(Result):
    """Estimated weights, and how they compare with others on held-out sequences."""

    weights: Annotated[
        Real, Quantity("estimated pooling weights; their sizes sum to 1", ("position",))
    ]
    correlation: Annotated[
        Real, Quantity("between positions, in the shared directions", ("position", "other"))
    ]
    weights_from_end: Annotated[
        Real | None, Quantity("the same, with position 1 as each sequence's last", ("position",))
    ] = None
    shared_directions: Annotated[int, Quantity("directions that positions share above the noise")]
    pooling: Annotated[tuple[str, ...], Quantity("the poolings that are compared", ("pooling",))]
    held_out_gain: Annotated[
        Real, Quantity("pooled variance over that of independent positions", ("pooling",))
    ]
    gain_uncertainty: Annotated[Real, _AGAINST_MEAN]
    held_out_accuracy: Annotated[Real | None, Quantity("of a ridge classifier", ("pooling",))] = (
        None
    )
    accuracy_uncertainty: Annotated[Real | None, _AGAINST_MEAN] = None
    recommended: Annotated[str, Quantity("mean, unless another pooling beats it clearly")]


class Sequences:
    """Checked embeddings, read in chunks with the real tokens first and zeros after them."""

    def __init__(self, array: Any, mask: Any) -> None:
        if array.ndim != 3 or array.dtype.kind not in "fiu":
            raise ValueError(
                f"embeddings must be numbers of shape (sequences, positions, d), "
                f"not {array.dtype} {array.shape}"
            )
        count, length, self.dim = array.shape
        if count < LEAST_SEQUENCES or length < 2 or self.dim < 1:
            raise ValueError(
                f"embeddings of shape {array.shape}: "
                f"at least {LEAST_SEQUENCES} sequences of 2 positions are needed"
            )
        for name, size in (("positions", length), ("dimensions", self.dim)):
            if size > LIMITS[name]:
                raise ValueError(f"embeddings have {size:,} {name}; the limit is {LIMITS[name]:,}")
        mask = np.ones((count, length), bool) if mask is None else mask
        if (
            mask.shape != (count, length)
            or mask.dtype.kind not in "bfiu"
            or not np.isin(mask, (0, 1)).all()
        ):
            raise ValueError(
                f"mask must have shape {(count, length)} and hold 1 for a token, 0 for padding"
            )
        self.lengths = np.count_nonzero(mask, axis=1)
        if not self.lengths.all():
            raise ValueError(f"mask leaves sequence {self.lengths.argmin()} without a token")
        self.length = int(self.lengths.max())
        self._array, self._order = (
            array,
            np.argsort(mask == 0, axis=1, kind="stable")[:, : self.length],
        )

    def backwards(self) -> "Sequences":
        """Return the same sequences, each from its last token to its first."""
        turned, places = (
            copy(self),
            np.maximum(self.lengths[:, None] - 1 - np.arange(self.length), 0),
        )
        turned._order = np.take_along_axis(self._order, places, axis=1)
        return turned

    def present(self, rows: Any) -> Mask:
        """Return which positions the given sequences have."""
        return np.arange(self.length) < self.lengths[rows, None]

    def chunks(self, rows: Any, centre: Real | float = 0.0) -> Iterator[tuple[Any, Real]]:
        """Yield some of the rows at a time, with their centred tokens."""
        for part in np.array_split(
            rows, min(1 + len(rows) * self.length * self.dim // _CHUNK_VALUES, len(rows))
        ):
            x = self._array[part[:, None], self._order[part]]
            x = np.where(self.present(part)[..., None], x, 0).astype(float)
            if not (np.abs(x) < 1e30).all():
                row, position, _ = np.argwhere(~(np.abs(x) < 1e30))[0]
                place = f"sequence {part[row]}, position {self._order[part[row], position]}"
                raise ValueError(f"embeddings are not finite at {place}")
            yield part, (x - centre) * self.present(part)[..., None]

    def pooled(self, rows: Any, weights: Real, centre: Real) -> Real:
        """Return Σ w_t X_t, given a row of weights for every sequence."""
        return np.concatenate([(weights[p, None] @ x)[:, 0] for p, x in self.chunks(rows, centre)])


class Estimate:
    """The weights that some sequences suggest."""

    def __init__(self, data: Sequences, rows: Any) -> None:
        counts = np.maximum(data.present(rows).sum(axis=0), 1)
        # Without centring each position, an attention sink takes all the weight.
        self.centre = sum(x.sum(axis=0) for _, x in data.chunks(rows)) / counts[:, None]
        self.project: Callable[[Real], Real] = lambda x: x
        self._fit(data, rows, counts)
        # Directions that positions do not share add only noise, so leave them out and fit again.
        halves = np.zeros((2, len(data.lengths), data.length))
        for half, positions in enumerate(
            np.argsort(-np.abs(self.weights), kind="stable")[i::2] for i in (0, 1)
        ):
            halves[half][:, positions] = self.weights[positions]
        first, second = (data.pooled(rows, half, self.centre) for half in halves)
        values, vectors = np.linalg.eigh(first.T @ second + second.T @ first)
        # Noise makes these eigenvalues symmetric about zero, so the lowest one shows its size.
        shared = vectors[:, values > -1.3 * values[0] + 1e-9 * abs(values[-1])]
        self.directions = shared.shape[1]
        if self.directions:
            self.project = lambda x: x @ shared
            self._fit(data, rows, counts)

    def backwards(self) -> "Estimate":
        """Return this estimate for the same sequences read backwards, if they have one length."""
        turned = copy(self)
        turned.centre, turned.weights = self.centre[::-1], self.weights[::-1]
        return turned

    def _fit(self, data: Sequences, rows: Any, counts: Real) -> None:
        sums = np.zeros((data.length, data.length))
        for _, x in data.chunks(rows, self.centre):
            by_position = self.project(x).swapaxes(0, 1).reshape(data.length, -1)
            sums += by_position @ by_position.T
        products = sums / np.minimum.outer(counts, counts)
        spread = np.sqrt(np.diag(products)) + 1e-150
        self.correlation = products / np.outer(spread, spread)
        # The diagonal holds the noise. The rest is weighed by how often both positions occur.
        shared = (sums - np.diag(np.diag(sums))) / np.sqrt(np.outer(counts, counts))
        weights = optimal(shared) / np.sqrt(counts)
        self.weights = weights / np.abs(weights).sum()


def estimate_pooling(array: Any, mask: Any, labels: Any) -> Recommendation:
    """Return weights from all sequences, and a comparison of weights from one half on the other."""
    data = Sequences(array, mask)
    everything = np.arange(len(data.lengths))
    classes = None if labels is None else _classes(labels, everything.size)
    train, test = map(np.sort, np.array_split(np.random.default_rng(0).permutation(everything), 2))
    half, whole = Estimate(data, train), Estimate(data, everything)
    present = data.present(everything)
    by_length = np.zeros((data.length + 1, data.length))
    for length in np.unique(data.lengths):
        by_length[length, :length] = harmonic(length) if length > 1 else 1
    first, uneven = present * (np.arange(data.length) == 0), bool(np.ptp(data.lengths))
    back = data.backwards()
    back_half = Estimate(back, train) if uneven else half.backwards()
    forwards = [half.weights * present, present * 1.0, by_length[data.lengths], first * 1.0]
    backwards = [first * 1.0, back_half.weights * present][: 1 + uneven]
    gains, right, names = [], [], (*METHODS, FROM_END)[: len(forwards) + len(backwards)]
    for sequences, estimate, rules in ((data, half, forwards), (back, back_half, backwards)):
        for features, gain in _pool(sequences, estimate, rules, test):
            gains.append(gain)
            if classes is not None:
                right.append(_classify(features, classes, train, test))
    by_gain = _paired(gains)
    score, error = _paired(right) if right else by_gain
    clear = score - score[1] > np.maximum(2.5 * error, 0 if right else _WORTHWHILE * score[1])
    best = int(np.argmax(np.where(clear, score, -np.inf))) if clear.any() else 1
    for single in map(names.index, ("first", "last") if right else ()):
        # One token is the simpler choice, unless estimated weights clearly beat it.
        if (
            clear[single]
            and score[best] - score[single] <= 2.5 * _paired([right[best], right[single]])[1][0]
        ):
            best = single
    return Recommendation(
        weights_from_end=Estimate(back, everything).weights if uneven else None,
        weights=whole.weights,
        correlation=whole.correlation,
        shared_directions=whole.directions,
        pooling=names,
        held_out_gain=by_gain[0],
        gain_uncertainty=by_gain[1],
        held_out_accuracy=score if right else None,
        accuracy_uncertainty=error if right else None,
        recommended=names[best],
    )


def _pool(
    data: Sequences, estimate: Estimate, rules: list[Real], test: Any
) -> Iterator[tuple[Real, Real]]:
    """Yield each rule's pooled sequences, and each test sequence's share in its gain."""
    chunks = data.chunks(test, estimate.centre)
    norms = np.concatenate([np.sum(estimate.project(x) ** 2, axis=2) for _, x in chunks])
    if not norms.any():
        raise ValueError("all sequences are the same, so there is nothing to pool")
    for rule in rules:
        w = rule / np.maximum(np.abs(rule).sum(axis=1, keepdims=True), 1e-100)
        features = data.pooled(np.arange(len(w)), w, estimate.centre)
        size = np.maximum(np.sum(w[test] ** 2, axis=1), 1e-100)
        together = np.sum(estimate.project(features[test]) ** 2, axis=1) / size
        apart = np.sum(w[test] ** 2 * norms, axis=1) / size
        gain = together.mean() / max(apart.mean(), 1e-100)
        # The ratio to first order, so that methods compare in pairs.
        # A user pools the vectors as they are, and with unequal lengths their centre tells too.
        yield (
            features + w @ estimate.centre,
            gain + (together - gain * apart) / max(apart.mean(), 1e-100),
        )


def _paired(scores: list[Real]) -> tuple[Real, Real]:
    """Return each method's mean score, and the standard error of its difference from the mean's."""
    spread = np.std(np.subtract(scores, scores[1]), axis=1, ddof=1)
    return np.mean(scores, axis=1), spread / scores[0].size ** 0.5


def _classes(labels: Any, count: int) -> Any:
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"labels must have one entry for each of the {count} sequences, not shape {labels.shape}"
        )
    if (
        labels.dtype.kind == "f"
        and (bad := np.flatnonzero(~np.isfinite(labels) | (labels != labels.round()))).size
    ):
        raise ValueError(f"labels must be classes, but labels[{bad[0]}] is {labels.flat[bad[0]]}")
    names, classes = np.unique(labels.ravel().astype(str), return_inverse=True)
    most = min(LIMITS["classes"], count // 4)
    if not 2 <= names.size <= most:
        raise ValueError(f"labels have {names.size} classes; here there may be 2 to {most}")
    return classes


def _classify(features: Real, classes: Any, train: Any, test: Any) -> Real:
    """Return which test sequences a ridge classifier gets right; its penalty is the mean eigenvalue."""
    x, targets = features - features[train].mean(axis=0), np.eye(classes.max() + 1)[classes[train]]
    moments = x[train].T @ x[train]
    moments += (np.trace(moments) / len(moments) + 1e-100) * np.eye(len(moments))
    scores = x[test] @ np.linalg.solve(moments, x[train].T @ targets) + targets.mean(axis=0)
    return (scores.argmax(axis=1) == classes[test]).astype(float)
