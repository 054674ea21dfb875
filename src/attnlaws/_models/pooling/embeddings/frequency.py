"""Inverse-frequency weights from token ids."""

from typing import Any

import numpy as np

from attnlaws._models.pooling.embeddings.positions import Estimate
from attnlaws._models.pooling.embeddings.rules import ByFrequency, Rule
from attnlaws._models.pooling.embeddings.scores import MOST_CANDIDATES, Score, gain, precision
from attnlaws._models.pooling.embeddings.sequences import Sequences

SMOOTHINGS = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5)


def counted(data: Sequences, rows: Any, smoothing: float) -> ByFrequency:
    """Return the rule with the frequencies of the given sequences."""
    tokens = data.tokens(rows)
    ids, counts = np.unique(tokens.ids[tokens.present], return_counts=True)
    return ByFrequency(ids, counts / counts.sum(), smoothing)


def gain_by_token(data: Sequences, rule: Rule, estimate: Estimate, train: Any, test: Any) -> Score:
    """Return the gain of weights that depend on the tokens.

    They shift the mean of what they pool, which must not count as something that positions share.
    So each position is centred on its weighted mean.
    """
    fitted, tested = (
        rule.raw(tokens) * tokens.present / np.sqrt(tokens.lengths())
        for tokens in map(data.tokens, (train, test))
    )
    sums = sum(
        np.einsum("nt,ntd->td", w, x) for w, x in data.weighed(train, fitted, estimate.centre)
    )
    centre = estimate.centre + sums / np.maximum(fitted.sum(axis=0), 1e-100)[:, None]
    return gain(data, test, tested, centre, estimate.project)


def best_smoothing(data: Sequences, rows: Any, classes: Any, estimate: Estimate) -> ByFrequency:
    """Return the rule with the best precision on these sequences, or without labels the best gain."""
    known, some = counted(data, rows, 1), rows[:MOST_CANDIDATES]
    rules = [ByFrequency(known.ids, known.frequencies, a) for a in SMOOTHINGS]
    if classes is None:
        scores = [gain_by_token(data, rule, estimate, some, some) for rule in rules]
    else:
        weights = np.stack([rule.weights(data.tokens(some)) for rule in rules], axis=1)
        scores = [precision(x, classes[some]) for x in data.pooled(some, weights).swapaxes(0, 1)]
    return rules[int(np.argmax([score.value for score in scores]))]
