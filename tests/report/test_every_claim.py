"""Each attention claim holds on runs that equal the theory, and fails when one thing is wrong."""

import warnings
from functools import cache

import numpy as np
import pytest
from problems import attention, power_law, wishart

from attnlaws import predict
from attnlaws._report.claims.attention import CLAIMS
from attnlaws._report.claims.evidence import Evidence, Point

MODES = attention(0.3, 0.5, target=power_law(1))
TUNED = attention(0.15, "optimal", target=wishart(0.2), noise=0.05)
#: The problem, the solver and the theory's options.
POINTS = {
    "plain": (attention(0.2, 0.01), "adam", {}),
    "lbfgs": (attention(0.2, 0.01), "lbfgs", {}),
    "seq2seq": (attention(0.2, 0.01, task="seq2seq"), "lbfgs", {}),
    "competing": (attention(0.298, 1e-5), "lbfgs", {}),
    "interpolating": (attention(0.07, 1e-5), "lbfgs", {}),
    "split bulk": (attention(40, 0.01), "lbfgs", {}),
    "recovered": (attention(0.4, 1e-4, noise=0), "lbfgs", {}),
    "tuned": (TUNED, "lbfgs", {}),
    "direct": (TUNED.replace(parametrization="direct"), "lbfgs", {}),
    "modes": (MODES, "lbfgs", {}),
    "gaussian": (MODES, "lbfgs", {"strong_modes": 0}),
    **{f"d = {d}": (attention(0.05, 0.01, dim=d), "lbfgs", {}) for d in (100, 200, 400)},
}
#: The window, the decay's exponent, d and the law.
FITS = {
    "emerging": (0.5, 300, 0.5),
    "balanced": (0.5, 10**6, 0.5),
    "overregularised": (0, 10**6, 1.0),
    "variance": (0, 10**6, 1.0),
}
#: By the start of a claim: where a measurement is wrong, which one, and by what factor.
FAULTS = {
    "The test error is the predicted one (W": ("plain", "test_error", 1.07),
    "The test error is the predicted one where": ("competing", "test_error", 1.07),
    "The Gaussian theory": ("gaussian", "test_error", 1.07),
    "The test error is the predicted one (p": ("modes", "test_error", 1.07),
    "The excess error is": ("modes", "excess_error", 1.07),
    "The matrix error is": ("modes", "matrix_error", 0.93),
    "The train loss is": ("plain", "train_loss", 1.07),
    "The singular values": ("plain", "eigenvalues", 1.08),
    "The rank collapses": ("plain", "rank_fraction", 0.93),
    "The bulk splits": ("split bulk", "eigenvalues", 0.5),
    "The top three outliers": ("modes", "eigenvalues", 1.07),
    "Labels are fitted": ("interpolating", "train_loss", 3),
    "Without noise": ("recovered", "matrix_error", 1e5),
    "Adam's solution": ("plain", "second_moment", 1.07),
    "Adam, L-BFGS": ("lbfgs", "train_loss", 1.002),
    "Tuned, factorized": ("tuned", "test_error", 10),
    "seq2seq has": ("seq2seq", "test_error", 1.07),
    "The excess error splits": ("modes", "underfitting", 1.2),
    "Modes are recovered": ("modes", "rank_fraction", 1.4),
    "Trained along": ("emerging", "exponent", 1.09),
    "Along λ": ("balanced", "theory_exponent", 1.07),
    "At a large fixed λ": ("overregularised", "theory_exponent", 1.08),
    "For n ≫ d²": ("variance", "theory_exponent", 1.08),
}


@cache
def theory_at(place):
    problem, _, options = POINTS[place]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {name: v.values for name, v in predict(problem, **options).data_vars.items()}


def evidence_with(factors):
    """Return runs within 0.1% of the theory, but for the factors given by (place, quantity)."""
    evidence, scatter = Evidence(), np.linspace(0.999, 1.001, 8)
    for place, (problem, solver, options) in POINTS.items():
        values = {"status": np.full(8, "converged"), "key": np.full(8, place)}
        for name, value in theory_at(place).items():
            values[f"theory_{name}"] = value
            if value.dtype.kind == "f":
                values[name] = np.multiply.outer(scatter, value) * factors.get((place, name), 1)
        dump = problem.model_dump(mode="json")
        evidence.take("attention", Point(place, dump, {"solver": solver}, values, 0, options))
    for window, (power, dim, law) in FITS.items():
        problem = MODES.replace(dim=dim, weight_decay_exponent=power).model_dump(mode="json")
        result = {
            name: law * factors.get((window, name), 1) for name in ("exponent", "theory_exponent")
        }
        result |= {"law_exponent": law, "points": 5, "theory_points": 5}
        fit = {"quantity": "excess_error", "shape": "plain", "window": window}
        evidence.fits.append((window, problem, fit, result))
    return evidence


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.statement[:45])
def test_a_claim_can_hold_and_can_fail(claim):
    place, name, factor = next(v for k, v in FAULTS.items() if claim.statement.startswith(k))
    assert claim.judge(evidence_with({})).verdict == "holds"
    row = claim.judge(evidence_with({(place, name): factor}))
    assert row.verdict == "fails"
    assert row.worst.place.startswith(place)


@pytest.mark.parametrize(("offset", "verdict"), [(0, "holds"), (0.03, "fails")])
def test_three_sizes_are_judged_by_their_limit(offset, verdict):
    factors = {(f"d = {d}", "test_error"): 1 + offset + 20 / d for d in (100, 200, 400)}
    assert CLAIMS[0].judge(evidence_with(factors)).verdict == verdict
