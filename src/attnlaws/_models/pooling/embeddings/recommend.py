"""Estimates poolings on one half of the sequences, and compares them on the other."""

from collections import defaultdict
from typing import Any

import numpy as np

from attnlaws._models.pooling.embeddings import rules
from attnlaws._models.pooling.embeddings.choice import Scores, choose
from attnlaws._models.pooling.embeddings.frequency import best_smoothing, counted, gain_by_token
from attnlaws._models.pooling.embeddings.positions import Estimate
from attnlaws._models.pooling.embeddings.query import learn_query
from attnlaws._models.pooling.embeddings.results import Recommendation
from attnlaws._models.pooling.embeddings.scores import Score, accuracy, gain, precision
from attnlaws._models.pooling.embeddings.sequences import Sequences


class _Comparison:
    """The held-out scores of each pooling, by measure."""

    def __init__(self, count: int, classes: Any) -> None:
        self.everything, self._classes = np.arange(count), classes
        self.shuffled = np.random.default_rng(0).permutation(count)
        self.train, self.test = np.array_split(self.shuffled, 2)
        self.scores: dict[str, Scores] = defaultdict(dict)

    def add_by_position(self, name: str, data: Sequences, rule: rules.Rule, half: Estimate) -> None:
        w = rule.weights(data.tokens(self.test))
        w /= np.linalg.norm(w, axis=1, keepdims=True)
        self._add(name, data, rule, gain(data, self.test, w, half.centre, half.project))

    def add_by_token(self, name: str, data: Sequences, rule: rules.Rule, half: Estimate) -> None:
        self._add(name, data, rule, gain_by_token(data, rule, half, self.train, self.test))

    def _add(self, name: str, data: Sequences, rule: rules.Rule, its_gain: Score) -> None:
        self.scores["gain"][name] = its_gain
        if (classes := self._classes) is not None:
            # The vectors as a user would pool them: with unequal lengths, their centre tells too.
            weights = rule.weights(data.tokens(self.everything))
            features = data.pooled(self.everything, weights[:, None])[:, 0]
            self.scores["accuracy"][name] = accuracy(features, classes, self.train, self.test)
            self.scores["precision"][name] = precision(features[self.test], classes[self.test])

    def variables(self) -> dict[str, Any]:
        found: dict[str, Any] = {"pooling": tuple(self.scores["gain"])}
        for measure, scores in self.scores.items():
            found[f"held_out_{measure}"] = np.array([score.value for score in scores.values()])
            errors = [score.error_against(scores["mean"]) for score in scores.values()]
            found[f"{measure}_uncertainty"] = np.array(errors)
        found["recommended"], found["recommended_for"] = choose(self.scores)
        return found


def recommend(array: Any, mask: Any, classes: Any, token_ids: Any) -> Recommendation:
    """Return the comparison, and each pooling estimated again on all the sequences."""
    data, trial = Sequences(array, mask, token_ids), _Comparison(len(array), classes)
    back, uneven = data.backwards(), bool(np.ptp(data.lengths))
    half, whole = Estimate(data, trial.train), Estimate(data, trial.everything)
    if not any(x.any() for _, x in data.chunks(trial.test, half.centre)):
        raise ValueError("all sequences are the same, so there is nothing to pool")
    back_half = Estimate(back, trial.train) if uneven else half.backwards()
    trial.add_by_position("estimated", data, rules.ByPosition(half.weights), half)
    trial.add_by_position("mean", data, rules.Mean(), half)
    trial.add_by_position("harmonic", data, rules.Harmonic(), half)
    trial.add_by_position("first", data, rules.First(), half)
    trial.add_by_position("last", back, rules.First(), back_half)
    found: dict[str, Any] = {}
    if uneven:
        trial.add_by_position("from_end", back, rules.ByPosition(back_half.weights), back_half)
        found["weights_from_end"] = Estimate(back, trial.everything).weights
    if token_ids is not None:
        rule = best_smoothing(data, trial.train, classes, half)
        trial.add_by_token("inverse_frequency", data, rule, half)
        rule = counted(data, trial.everything, rule.smoothing)
        found.update(token_id=rule.ids, token_frequency=rule.frequencies, smoothing=rule.smoothing)
    if classes is not None:
        query = learn_query(data, trial.train, classes)
        trial.add_by_token("query", data, query, half)
        query = learn_query(data, trial.shuffled, classes, start=query)
        found.update(query=query.query, query_offset=query.offset)
    return Recommendation(
        weights=whole.weights,
        correlation=whole.correlation,
        shared_directions=whole.directions,
        **found,
        **trial.variables(),
    )
