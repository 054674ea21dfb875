"""The claims of arXiv 2605.06826."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from attnlaws._report.claims.evidence import (
    Check,
    Claim,
    Evidence,
    Point,
    alike,
    below,
    jackknife,
    near,
)
from attnlaws._rmt.product import ProductLaw

PAPER, DERIVED = "arXiv 2605.06826", "arXiv 2605.06826; formula derived here"
AWAY = "finite-size bias at d = 600, for ℓ below 0.6 or above 1.5 times its critical value"
_STRICT = {"kind": "causal_attention", "mask": "strict"}


def _distance_from_threshold(point: Point, level: str) -> float:
    """Return ℓ over its critical value."""
    dim = point.problem["dim"]
    law = ProductLaw(dim / point.problem["vocabulary"], dim / point.problem["samples"])
    return float(point.theory("spike_strength")) / (
        law.first**0.5 if level == "population" else law.critical_strength
    )


def _bulk(evidence: Evidence) -> Iterator[Check]:
    for point in evidence.points("pooling"):
        predicted = point.theory("eigenvalues")
        misses = (point.runs("eigenvalues")[:, : predicted.size] - predicted) / predicted.mean()
        yield below(point.place, jackknife(lambda m: np.abs(m.mean(axis=0)).mean(), misses), 0.02)


def _transition(evidence: Evidence, level: str, name: str) -> Iterator[Check]:
    for point in evidence.points("pooling"):
        if not 0.6 < _distance_from_threshold(point, level) < 1.5:
            yield near(point.place, point.theory(name), point.runs(name), 0.02)


def _outlier(evidence: Evidence) -> Iterator[Check]:
    for point in evidence.points("pooling"):
        if _distance_from_threshold(point, "sample") >= 1.5:
            value = point.theory("top_eigenvalue")
            yield near(point.place, value, point.runs("top_eigenvalue"), 0.02 * value)


def _is_strict(point: Point) -> bool:
    pooling = point.problem["pooling"]
    return isinstance(pooling, dict) and _STRICT.items() <= pooling.items()


def _optimal(evidence: Evidence) -> Iterator[Check]:
    for group in alike(evidence.points("pooling"), "pooling"):
        for best, other in itertools.permutations(group, 2):
            if (
                best.problem["pooling"] == "optimal"
                and _distance_from_threshold(best, "sample") >= 1.5
            ):
                yield below(
                    other.place,
                    jackknife(np.mean, other.runs("alignment")),
                    float(best.runs("alignment").mean()),
                )


def _harmonic(evidence: Evidence) -> Iterator[Check]:
    for point in filter(_is_strict, evidence.points("pooling")):
        limit = point.theory("weights")
        misses = (point.runs("weights")[:, : limit.size] - limit) / np.linalg.norm(limit)
        yield below(point.place, jackknife(lambda m: np.linalg.norm(m.mean(axis=0)), misses), 0.01)


def _ranking(evidence: Evidence) -> Iterator[Check]:
    for group in alike(evidence.points("pooling"), "pooling"):
        problem = group[0].problem
        named = {"causal" if _is_strict(p) else str(p.problem["pooling"]): p for p in group}
        early = problem["signal"] and not problem["positions"].get("start")
        if early and 1 < problem["positions"].get("length", 0) <= problem["length"] / 2:
            for pair in itertools.pairwise(("optimal", "causal", "mean")):
                if set(pair) <= set(named):
                    better, worse = (
                        jackknife(np.mean, named[name].runs("classification_error"))
                        for name in pair
                    )
                    yield below(named[pair[0]].place, better, worse.value)


def _classification(evidence: Evidence) -> Iterator[Check]:
    name = "classification_error"
    for point in evidence.points("pooling"):
        if np.isfinite(point.values.get(f"theory_{name}", np.nan)):
            yield near(point.place, point.theory(name), point.runs(name), 0.005)


CLAIMS = (
    Claim(
        "The bulk is the product of two Marchenko–Pastur laws",
        PAPER,
        "mean distance of quantiles under 2% of the mean eigenvalue",
        "eigenvalues are rigid to a few parts in d",
        _bulk,
        figures=("spectra",),
    ),
    Claim(
        "First transition: the population covariance aligns with the signal",
        DERIVED,
        "3 s.e. + 0.02",
        AWAY,
        partial(_transition, level="population", name="population_alignment"),
        figures=("alignment",),
    ),
    Claim(
        "Second transition: the sample covariance does, with the predicted alignment",
        DERIVED,
        "3 s.e. + 0.02",
        AWAY,
        partial(_transition, level="sample", name="alignment"),
        figures=("alignment", "classification"),
    ),
    Claim(
        "The outlier lies where predicted",
        DERIVED,
        "3 s.e. + 2%",
        AWAY,
        _outlier,
        figures=("alignment", "spectra"),
    ),
    Claim(
        "No other weights align better than R's top eigenvector",
        PAPER,
        "none",
        "the claim itself",
        _optimal,
        figures=("classification", "alignment"),
    ),
    Claim(
        "Strict causal attention pools with harmonic weights",
        PAPER,
        "mean weights within 1% in norm",
        "corrections are of order 1/d and T/V",
        _harmonic,
        figures=("weights",),
    ),
    Claim(
        "For early signal, optimal beats causal beats mean in classification",
        PAPER,
        "none",
        "the claim itself",
        _ranking,
        figures=("classification",),
    ),
    Claim(
        "The classification error is the predicted one",
        "derived here",
        "3 s.e. + 0.005",
        "token sequences are not quite Gaussian",
        _classification,
        figures=("classification",),
    ),
)
