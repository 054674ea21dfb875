"""The claims of arXiv 2605.06826."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from attnlaws._report.claims.checks import Check, below, jackknife, near
from attnlaws._report.claims.claim import Claim, Tolerance
from attnlaws._report.claims.evidence import Found, Point, alike
from attnlaws._report.claims.scope import Scope, any_value, one_of
from attnlaws._rmt.product import ProductLaw

PAPER, DERIVED = "arXiv 2605.06826", "arXiv 2605.06826; formula derived here"
_AWAY = "finite-size bias at d = 600, for ℓ below 0.6 or above 1.5 times its critical value"
_STRICT = {"kind": "causal_attention", "mask": "strict"}
_SIDES = ("below the transition", "above the transition")
_RANKS = {("optimal", "causal"): "optimal beats causal", ("causal", "mean"): "causal beats mean"}
_NAMED = ("mean", "optimal", "optimal_nonnegative", "harmonic")
_FREE = (
    *("vocabulary", "samples", "length", "signal", "subtract_mean", "ridge"),
    *("positions.length", "positions.start", "positions.correlation", "positions.values"),
    *("pooling.scale", "pooling.mask", "training.test_samples"),
)
_PAPERS_MODEL = Scope(
    "pooling",
    600,
    dict.fromkeys(_FREE, any_value)
    | {
        "positions.kind": one_of("prefix", "markov", "equicorrelated", "matrix"),
        "pooling": lambda weights: not isinstance(weights, str) or weights in _NAMED,
        "pooling.kind": one_of(None, "causal_attention"),
        "table": one_of("centred", "iid"),
    },
)


def _distance_from_threshold(point: Point, level: str) -> float:
    """Return ℓ over its critical value."""
    dim = point.problem["dim"]
    law = ProductLaw(dim / point.problem["vocabulary"], dim / point.problem["samples"])
    return float(point.theory("spike_strength")) / (
        law.first**0.5 if level == "population" else law.critical_strength
    )


def _bulk(found: Found) -> Iterator[Check]:
    for point in found.points:
        predicted = point.theory("eigenvalues")
        misses = (point.runs("eigenvalues")[:, : predicted.size] - predicted) / predicted.mean()
        yield below(point.place, jackknife(lambda m: np.abs(m.mean(axis=0)).mean(), misses), 0.02)


def _transition(found: Found, level: str, name: str) -> Iterator[Check]:
    for point in found.points:
        if not 0.6 < (side := _distance_from_threshold(point, level)) < 1.5:
            check = near(point.place, point.theory(name), point.runs(name), 0.02)
            yield check._replace(part=_SIDES[0] if side < 1 else _SIDES[1])


def _outlier(found: Found) -> Iterator[Check]:
    for point in found.points:
        if _distance_from_threshold(point, "sample") >= 1.5:
            value = point.theory("top_eigenvalue")
            yield near(point.place, value, point.runs("top_eigenvalue"), 0.02 * value)


def _is_strict(point: Point) -> bool:
    pooling = point.problem["pooling"]
    return isinstance(pooling, dict) and _STRICT.items() <= pooling.items()


def _optimal(found: Found) -> Iterator[Check]:
    for group in alike(found.points, "pooling"):
        for best, other in itertools.permutations(group, 2):
            if (
                best.problem["pooling"] == "optimal" != other.problem["pooling"]
                and _distance_from_threshold(best, "sample") >= 1.5
            ):
                yield below(
                    other.place,
                    jackknife(np.mean, other.runs("alignment")),
                    float(best.runs("alignment").mean()),
                )


def _harmonic(found: Found) -> Iterator[Check]:
    for point in filter(_is_strict, found.points):
        limit = point.theory("weights")
        misses = (point.runs("weights")[:, : limit.size] - limit) / np.linalg.norm(limit)
        yield below(point.place, jackknife(lambda m: np.linalg.norm(m.mean(axis=0)), misses), 0.01)


def _ranking(found: Found) -> Iterator[Check]:
    for group in alike(found.points, "pooling"):
        problem = group[0].problem
        named = {"causal" if _is_strict(p) else str(p.problem["pooling"]): p for p in group}
        early = problem["signal"] and not problem["positions"].get("start")
        if early and 1 < problem["positions"].get("length", 0) <= problem["length"] / 2:
            for pair, part in _RANKS.items():
                if set(pair) <= set(named):
                    better, worse = (
                        jackknife(np.mean, named[name].runs("classification_error"))
                        for name in pair
                    )
                    yield below(named[pair[0]].place, better, worse.value, part)


def _classification(found: Found) -> Iterator[Check]:
    name = "classification_error"
    for point in found.points:
        if np.isfinite(point.values.get(f"theory_{name}", np.nan)):
            yield near(point.place, point.theory(name), point.runs(name), 0.005)


CLAIMS = (
    Claim(
        statement="The bulk is the product of two Marchenko–Pastur laws",
        source=PAPER,
        about=_PAPERS_MODEL,
        checks=_bulk,
        tolerance=Tolerance(
            "mean distance of quantiles under 2% of the mean eigenvalue",
            "eigenvalues are rigid to a few parts in d",
        ),
        compares="mean distance of the eigenvalues from the predicted ones, relative",
        quantity="eigenvalues",
    ),
    Claim(
        statement="First transition: the population covariance aligns with the signal",
        source=DERIVED,
        about=_PAPERS_MODEL,
        checks=partial(_transition, level="population", name="population_alignment"),
        tolerance=Tolerance("3 s.e. + 0.02", _AWAY),
        compares="alignment in the population Σ",
        quantity="population_alignment",
        parts=_SIDES,
    ),
    Claim(
        statement="Second transition: the sample covariance does, with the predicted alignment",
        source=DERIVED,
        about=_PAPERS_MODEL,
        checks=partial(_transition, level="sample", name="alignment"),
        tolerance=Tolerance("3 s.e. + 0.02", _AWAY),
        compares="alignment |ûᵀu|²",
        quantity="alignment",
        parts=_SIDES,
    ),
    Claim(
        statement="The outlier lies where predicted",
        source=DERIVED,
        about=_PAPERS_MODEL,
        checks=_outlier,
        tolerance=Tolerance("3 s.e. + 2%", _AWAY),
        compares="top eigenvalue of S",
        quantity="top_eigenvalue",
    ),
    Claim(
        statement="R's top eigenvector aligns better than the other weights that were run",
        source=PAPER,
        about=_PAPERS_MODEL,
        checks=_optimal,
        tolerance=Tolerance("none", "the claim itself"),
        compares="alignment, with that of the optimal weights as the limit",
        quantity="alignment",
    ),
    Claim(
        statement="Strict causal attention pools with harmonic weights",
        source=PAPER,
        about=_PAPERS_MODEL,
        checks=_harmonic,
        tolerance=Tolerance(
            "mean weights within 1% in norm", "corrections are of order 1/d and T/V"
        ),
        compares="relative distance of the mean weights from harmonic ones",
        quantity="weights",
    ),
    Claim(
        statement="For early signal, optimal beats causal beats mean in classification",
        source=PAPER,
        about=_PAPERS_MODEL,
        checks=_ranking,
        tolerance=Tolerance("none", "the claim itself"),
        compares="classification error, with that of the next pooling as the limit",
        quantity="classification_error",
        parts=tuple(_RANKS.values()),
    ),
    Claim(
        statement="The classification error is the predicted one",
        source="derived here",
        about=_PAPERS_MODEL,
        checks=_classification,
        tolerance=Tolerance("3 s.e. + 0.005", "token sequences are not quite Gaussian"),
        compares="classification error",
        quantity="classification_error",
    ),
)
