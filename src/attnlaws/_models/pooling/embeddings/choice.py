"""Which pooling to recommend. It is the mean, unless another is better beyond chance."""

from scipy.special import stdtrit

from attnlaws._models.pooling.embeddings.scores import Score

#: By measure, the chance that any pooling passes although none is better than the mean.
_FALSE_ALARMS = {"gain": 0.015, "accuracy": 0.015, "precision": 0.005}
#: A smaller advantage in gain is not worth a change of pooling, however significant.
_WORTHWHILE = {"gain": 0.02}
#: To win by its precision, a pooling must lead in accuracy by so many standard errors too.
#: Weights by token serve retrieval above all, so they only must not lose.
_SUPPORT, _SUPPORT_FOR = 2.0, {"inverse_frequency": -2.0, "query": -2.0}
#: In standard errors, the lead by which a pooling with more to estimate displaces a simpler one.
_LEAD = 2.5

Scores = dict[str, Score]


def _better(scores: Scores, measure: str) -> list[str]:
    """Return the poolings that beat the mean, the best first."""
    mean = scores["mean"]
    errors = -stdtrit(mean.influence.size - 1, _FALSE_ALARMS[measure] / (len(scores) - 1))
    least = _WORTHWHILE.get(measure, 1e-9) * mean.value
    passed = [
        name
        for name, score in scores.items()
        if score.value - mean.value > max(errors * score.error_against(mean), least)
    ]
    return sorted(passed, key=lambda name: -scores[name].value)


def _simplest(passed: list[str], scores: Scores) -> str:
    """Prefer a single token to the best pooling, and any other to a query, if it does as well."""
    best = scores[passed[0]]
    close = [
        n for n in passed if best.value - scores[n].value <= _LEAD * best.error_against(scores[n])
    ]
    return min(close, key=lambda name: (name not in ("first", "last"), name == "query"))


def choose(scores: dict[str, Scores]) -> tuple[str, str]:
    """Return the pooling, and the measure that decided."""
    if "accuracy" not in scores:
        # A gain's error is skewed, so the mean's can look clearly too low. Independent tokens have 1.
        gain = scores["gain"]
        above_one = _better(gain | {"mean": Score(1, 0 * gain["mean"].influence)}, "gain")
        return next((name for name in _better(gain, "gain") if name in above_one), "mean"), "gain"
    accuracy, mean = scores["accuracy"], scores["accuracy"]["mean"]
    if passed := _better(accuracy, "accuracy"):
        return _simplest(passed, accuracy), "accuracy"
    passed = [
        name
        for name in _better(scores["precision"], "precision")
        if accuracy[name].value - mean.value
        >= _SUPPORT_FOR.get(name, _SUPPORT) * mean.error_against(accuracy[name])
    ]
    return (_simplest(passed, scores["precision"]), "precision") if passed else ("mean", "accuracy")
